*** Settings ***
Documentation       The memory that the paper's image takes on the STM32F401RE.
Resource            facehil.resource
Suite Setup         Start Recogniser    paper    people=12    photos=5


*** Test Cases ***
The patterns fit their budget
    ${size}=    Measure Recogniser Size
    Check Figure    paper.pattern_bytes    ${size.patterns}

The image fits its flash budget
    ${size}=    Measure Recogniser Size
    Check Figure    paper.flash_bytes    ${size.flash}

The image fits its SRAM budget
    ${size}=    Measure Recogniser Size
    Check Figure    paper.sram_bytes    ${size.sram}

Every thread has stack to spare
    [Setup]    Take every path through the firmware
    [Template]    The ${thread} thread has stack to spare
    main
    front
    left
    right

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Take every path through the firmware
    FOR    ${size}    IN    60x60    65x35    128x128
        Run Decisions    three threads    size=${size}    frames=4
        Run Decisions    one thread    size=${size}    frames=4
    END

The ${thread} thread has stack to spare
    ${used}=    Get Stack High Water Mark    ${thread}
    Check Figure    paper.${thread}_stack_bytes    ${used}
