*** Settings ***
Documentation       Gates a recogniser that facehil does not come with.
Library             FaceHil
Suite Setup         Start Recogniser    ${CURDIR}/thumbnail.py:Thumbnail    people=12    photos=5


*** Test Cases ***
Photos that were not enrolled are identified
    ${trial}=    Identify Probes    paced=False
    Check Figure    Rank-1    ${trial.rank1}    at_least=0.8    unit=share    better=higher

A decision stays within its budget
    ${run}=    Run Decisions    three threads    frames=5
    ${cycles}=    Count Cycles    ${run}    page=thumbnail
    Check Figure    Worst decision    ${cycles.worst}    at_most=200000    better=lower    tolerance=0.01

The image stays within its budget
    ${size}=    Measure Recogniser Size
    Check Figure    Flash    ${size.flash}    at_most=24000    unit=bytes    better=lower    tolerance=0.01

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline
