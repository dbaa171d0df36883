*** Settings ***
Documentation       Frames a second through Renode's own UART keywords. They cannot send every byte value, so
...                 the frames are letters, which the firmware refuses without scoring them.
Library             Remote    http://127.0.0.1:${PORT}
Library             OperatingSystem


*** Test Cases ***
Frames of letters
    Execute Command    mach create
    Execute Command    machine LoadPlatformDescription "${PLATFORM}"
    Execute Command    sysbus LoadELF "${ELF}"
    Execute Command    cpu VectorTableOffset 0x08000000
    Execute Command    logLevel 3
    Execute Command    emulation RunFor "0.01"
    Create Terminal Tester    sysbus.usart2    binaryMode=true    defaultPauseEmulation=true
    Send frames    10
    ${start}=    Evaluate    time.perf_counter()
    Send frames    ${FRAMES}
    ${rate}=    Evaluate    ${FRAMES} / (time.perf_counter() - ${start})
    Create File    ${OUTPUT DIR}/frames_per_s    ${{ str($rate) }}


*** Keywords ***
Send frames
    [Arguments]    ${count}
    FOR    ${_}    IN RANGE    ${count}
        Write To Uart    ${LETTERS}
        Send Key To Uart    ${0}
        Wait For Bytes On Uart    00
    END
