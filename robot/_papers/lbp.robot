*** Settings ***
Documentation       One photo a person (Nastiti et al. 2026). Their 48 people cannot be had, so 36 of ORL's
...                 are enrolled and the other four are strangers. BlazeFace stands in for YOLOv5.
Resource            ../facehil.resource
Suite Setup         Enrol one photo a person


*** Test Cases ***
People are identified in normal light
    Check Figure    lbp.rank1    ${TRIAL.rank1}

People are identified in dim light
    ${dim}=    Identify Probes In Dim Light    stops=2
    Check Figure    lbp.rank1_dim    ${dim.rank1}

A claimed name is verified
    ${auc}=    Get Verification AUC    ${TRIAL}
    Check Figure    lbp.auc    ${auc}
    Check Figure    lbp.eer    ${TRIAL.eer}

The paper's threshold gives these rates
    ${counts}=    Count Outcomes    ${TRIAL}    threshold=0.30
    Check the rates    ${counts}    suffix=_at_0_30

Our threshold gives these rates
    ${counts}=    Count Outcomes    ${TRIAL}
    Check the rates    ${counts}
    Check Figure    lbp.strangers_let_in    ${TRIAL.strangers_let_in}

LBP names more people than ORB
    ${orb}=    Get Rank1 Of Peer    orb
    Check Figure    lbp.ablation_lbp    ${TRIAL.rank1.value}    at_least=${orb.value}
    Check Figure    lbp.ablation_orb    ${orb}

A network embedding is set beside it
    ${network}=    Get Rank1 Of Peer    network
    Check Figure    lbp.ablation_network    ${network}

The image stays within its budget
    ${size}=    Measure Recogniser Size
    Check Figure    lbp.flash_bytes    ${size.flash}
    Check Figure    lbp.sram_bytes    ${size.sram}

A decision takes at most half the cycles of plain C
    ${run}=    Run Decisions    frames=40
    ${cycles}=    Count Cycles    ${run}    page=lbp
    Check Figure    lbp.cycles_worst    ${cycles.worst}
    ${share}=    Get Share Of Plain C Cycles    ${run}
    Check Figure    lbp.share_of_plain_c    ${share}

Our threshold keeps strangers out
    Start Recogniser    lbp    people=20    photos=1
    ${trial}=    Identify Probes    paced=False
    Check Figure    lbp.strangers_of_20_let_in    ${trial.strangers_let_in}

People are identified as a real light moves away
    Start Recogniser On Yale B    lbp    enrolled_degrees=0
    Check the light    front    0    20
    Check the light    side    20    50
    Check the light    far    50    180

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Enrol one photo a person
    Start Recogniser    lbp    people=36    photos=1
    ${trial}=    Identify Probes    paced=False
    VAR    ${TRIAL}    ${trial}    scope=SUITE

Check the rates
    [Arguments]    ${counts}    ${suffix}=
    Check Figure    lbp.precision${suffix}    ${counts.precision}
    Check Figure    lbp.recall${suffix}    ${counts.recall}
    Check Figure    lbp.f1${suffix}    ${counts.f1}
    Check Figure    lbp.accuracy${suffix}    ${counts.accuracy}

Check the light
    [Arguments]    ${place}    ${above_degrees}    ${up_to_degrees}
    ${lit}=    Identify Probes Lit Between    ${above_degrees}    ${up_to_degrees}
    Check Figure    lbp.rank1_${place}_light    ${lit.rank1}
