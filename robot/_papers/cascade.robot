*** Settings ***
Documentation       A cascade from cheap to costly (Wang and Sitjongsataporn 2026), on Extended Yale B. Its
...                 strangers came from LFW; ours are Yale B's other people and ORL's.
Resource            ../facehil.resource
Suite Setup         Run all three stages


*** Variables ***
${SEED}     20260302


*** Test Cases ***
The device alone names people and turns strangers away
    Check the rates    device    ${ALL_THREE}

Each stage settles its share
    FOR    ${stage}    IN    lbph    eigen    fisher    nothing
        Check Figure    cascade.settled_by_${stage}    ${ALL_THREE.settled_by}[${stage}]
    END
    Check Figure    cascade.stressed    ${ALL_THREE.stressed}

The image stays within its budget
    ${size}=    Measure Recogniser Size
    Check Figure    cascade.flash_bytes    ${size.flash}
    Check Figure    cascade.sram_bytes    ${size.sram}

An early answer costs less than a late one
    ${run}=    Run Decision Settled By    ${ALL_THREE}    lbph
    ${early}=    Count Cycles    ${run}
    Check Figure    cascade.cycles_lbph    ${early.worst}
    ${run}=    Run Decision Settled By    ${ALL_THREE}    nothing
    ${late}=    Count Cycles    ${run}    page=cascade
    Check Figure    cascade.cycles_worst    ${late.worst}
    Should Be True    ${early.worst.value} < ${late.worst.value}
    ${share}=    Get Share Of Plain C Cycles    ${run}
    Check Figure    cascade.share_of_plain_c    ${share}

Each stage is tried alone
    FOR    ${stage}    IN    lbph    eigen    fisher
        ${case}=    Run One Stage Of The Cascade    ${stage}
        Check Figure    cascade.${stage}_accuracy    ${case.accuracy}
        ${ONE_STAGE}[${stage}]=    Set Variable    ${case}
    END

The four cases are set against the network alone
    ${network}=    Enrol The Network
    ${alone}=    Run Network Alone    ${network}
    Check Figure    cascade.network_accuracy    ${alone.accuracy}
    FOR    ${stage}    ${case}    IN    &{ONE_STAGE}
        ${case}=    Ask The Network Last    ${case}    ${network}
        Check Figure    cascade.${stage}_network_accuracy    ${case.accuracy}
    END
    ${case}=    Ask The Network Last    ${ALL_THREE}    ${network}
    Check Figure    cascade.settled_by_network    ${case.settled_by}[network]
    Check the rates    whole    ${case}

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Run all three stages
    Start Cascade On Yale B    ${SEED}
    ${case}=    Run Cascade
    VAR    ${ALL_THREE}    ${case}    scope=SUITE
    VAR    &{ONE_STAGE}    scope=SUITE

Check the rates
    [Arguments]    ${name}    ${case}
    Check Figure    cascade.${name}_accuracy    ${case.accuracy}
    FOR    ${light}    ${accuracy}    IN    &{case.accuracy_by_light}
        Check Figure    cascade.${name}_${light}    ${accuracy}
    END
    Check Figure    cascade.${name}_macro_f1    ${case.macro_f1}
    Check Figure    cascade.${name}_far    ${case.far}
    Check Figure    cascade.${name}_frr    ${case.frr}
    Check Figure    cascade.${name}_auc    ${case.auc}
    Check Figure    cascade.${name}_eer    ${case.eer}
