*** Settings ***
Documentation       The protocol of Zarkasi et al. (2026): one person in three real poses, against strangers.
...                 Their own faces are not public, so each person of the CMU Face Images takes a turn.
Resource            ../facehil.resource
Suite Setup         Enrol each person alone


*** Test Cases ***
The detector finds most of the faces
    Check Figure    one_person.faces_found    ${RESULT.faces_found}
    Check Figure    one_person.people    ${RESULT.people}
    Check Figure    one_person.probes    ${RESULT.probes}

The best scores stand beside the paper's
    Check Figure    one_person.best_genuine_score    ${RESULT.best_genuine_score}
    Check Figure    one_person.stranger_front_score    ${RESULT.stranger_front_score}
    Check Figure    one_person.stranger_side_score    ${RESULT.stranger_side_score}

The winning thread tells the pose
    Check Figure    one_person.pose_told    ${RESULT.pose_told}

The person is told from strangers
    Check Figure    one_person.eer    ${RESULT.eer}
    Check Figure    one_person.frr    ${RESULT.frr}
    Check Figure    one_person.far    ${RESULT.far}

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Enrol each person alone
    ${result}=    Run The Papers Protocol
    VAR    ${RESULT}    ${result}    scope=SUITE
