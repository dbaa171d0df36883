*** Settings ***
Documentation       Gates an emlearn classifier. Build it first with build.sh.
Library             FaceHil

*** Variables ***
${BUILD}            build

*** Test Cases ***
Digits are read rightly, quickly and in little memory
    Boot Firmware    ${BUILD}/digits.elf
    ${result}=    Infer    ${BUILD}/digits.npz    function=classify    input=pixels    output=scores
    Inference Should Meet    ${result}    accuracy=0.95    cycles=40000    stack_bytes=256
    Flash Should Be At Most    16384
