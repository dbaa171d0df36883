*** Settings ***
Documentation       The 30-minute soak of Wang and Sitjongsataporn (2026). It runs only when named:
...                 robot robot/_papers/_soak.robot
Resource            ../facehil.resource


*** Variables ***
${MINUTES}      30


*** Test Cases ***
The cascade neither slows down nor grows
    Start Recogniser    cascade    people=20    photos=5
    ${soak}=    Soak    ${MINUTES}
    Check Figure    cascade.soak_frames    ${soak.frames}
    Check Figure    cascade.soak_host_slowdown    ${soak.host_slowdown}
    Check Figure    cascade.soak_memory_growth    ${soak.memory_growth_mib}
    Check Figure    cascade.soak_device_slowdown    ${soak.device_slowdown}
