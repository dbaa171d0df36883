*** Settings ***
Documentation       The other reading of Zarkasi et al. (2026): discriminators of n-tuple RAM nodes.
Resource            facehil.resource
Suite Setup         Start Recogniser    wisard    people=12    photos=5


*** Test Cases ***
Each trained face scores 100%
    ${score}=    Get Lowest Score Of An Enrolled Face
    Check Figure    wisard.self_score    ${score}

Photos that were not enrolled are identified
    ${trial}=    Identify Probes    paced=False
    Check Figure    wisard.rank1    ${trial.rank1}
    Check Figure    wisard.eer    ${trial.eer}

The three variants agree
    Variants Should Agree

Centre-scan takes smaller and larger inputs
    [Template]    Frames of ${size} are identified
    65x35
    72x72

A decision stays within its budget
    ${run}=    Run Decisions    three threads
    ${cycles}=    Count Cycles    ${run}    page=wisard
    Check Figure    wisard.cycles_worst    ${cycles.worst}

The image stays within its budget
    ${size}=    Measure Recogniser Size
    Check Figure    wisard.flash_bytes    ${size.flash}
    Check Figure    wisard.sram_bytes    ${size.sram}

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Frames of ${size} are identified
    ${trial}=    Identify Probes    size=${size}    paced=False
    Check Figure    wisard.rank1_${size}    ${trial.rank1}
