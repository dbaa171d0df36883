*** Settings ***
Documentation       Gates firmware that knows nothing of facehil. Build it first with build.sh.
Library             FaceHil
Test Setup          Start


*** Variables ***
${IMAGE}            checksum.elf


*** Test Cases ***
A line is answered with its CRC-32
    Send Line    123456789
    Expect Line    cbf43926
    Symbol Should Be    lines_answered    1

Start-up is quick
    ${cost}=    Measure First Call    fill_crc_table
    Cycles Should Be At Most    ${cost}    12000

The answer comes in time
    ${cost}=    Measure Reply To Line    123456789
    Expect Line    cbf43926
    Cycles Should Be At Most    ${cost}    300

The checksum is cheap for long lines too
    Start Measuring    checksum
    Send Line    The quick brown fox jumps over the lazy dog
    Expect Line    414fa339
    ${cost}=    Stop Measuring
    Cycles Should Be At Most    ${cost}    600

The image fits
    Flash Should Be At Most    1536
    SRAM Should Be At Most    2560

The stack has room to spare
    Send Line    123456789
    Expect Line    cbf43926
    Stack Should Be At Most    256

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Start
    Boot Firmware    ${IMAGE}
    Expect Line    ready
