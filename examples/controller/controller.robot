*** Settings ***
Documentation       Gates a periodic controller's timing and stacks. Build it first with build.sh.
Library             FaceHil
Suite Setup         Start


*** Variables ***
${IMAGE}            controller.elf


*** Test Cases ***
The control loop meets its deadline
    Response Time Should Be At Most    control    250 us
    Deadlines Should Be Met    control    250 us

The control loop is steady
    Period Should Be At Most    control    1020 us
    Jitter Should Be At Most    control    20 us

The slower threads end within their periods
    Deadlines Should Be Met    filter    2 ms
    Deadlines Should Be Met    planner    10 ms
    Deadlines Should Be Met    logger    20 ms

Interrupts are never held up for long
    Masked Time Should Be At Most    5 us
    Latency Should Be At Most    SysTick    5 us

The core has time to spare
    CPU Load Should Be At Most    40%
    CPU Load Should Be At Most    10%    thread=control

Every stack has room to spare
    FOR    ${thread}    IN    control    filter    planner    monitor    logger
        Stack Should Be At Most    288    thread=${thread}
    END

The stop button is served at once, whenever it is pressed
    Sweep Across Period    20 ms    Raise Interrupt    EXTI0    prepare=Let It Start    runs=8
    Latency Should Be At Most    EXTI0    5 us
    Symbol Should Be    stopped    1


*** Keywords ***
Start
    Boot Firmware    ${IMAGE}
    Let It Start
    Measure Firmware For    200 ms

Let It Start
    Run Firmware For    5 ms
