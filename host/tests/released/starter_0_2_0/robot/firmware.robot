*** Settings ***
Documentation       Gates the firmware's size and speed. Each budget began a tenth above its figure.
Library             FaceHil
Test Setup          Boot Firmware    ${IMAGE}


*** Variables ***
${TARGET}           renode
${REPORTS}          ${CURDIR}/../reports
${IMAGE}            ${CURDIR}/../checksum.elf


*** Test Cases ***
The firmware starts
    Run Firmware For    20 ms
    Expect Line    ready

The image fits in flash
    Flash Should Be At Most    1300

The variables fit in SRAM
    SRAM Should Be At Most    2500

The stack has room to spare
    # Give the firmware its hardest work here: the mark shows only what has run.
    Run Firmware For    20 ms
    Stack Should Be At Most    64

The longest call of start-up is quick
    ${cost}=    Measure First Call    fill_crc_table
    Cycles Should Be At Most    ${cost}    7300

# A request is answered in time
#     Run Firmware For    20 ms
#     ${cost}=    Measure Reply To Line    ping
#     Expect Line    pong
#     Cycles Should Be At Most    ${cost}    10000

Nothing is worse than the baseline
    [Setup]    NONE
    Nothing Should Be Worse Than The Baseline
