*** Settings ***
Documentation       Faces in range images (Moridani et al. 2020). Their 150 Bosphorus scans cannot be had, so
...                 ours are synthetic: drawn from ICT-FaceKit with expression, pose, noise and holes. The
...                 front end learnt from other draws of the same model, so real scans will be harder.
Resource            ../facehil.resource
Suite Setup         Measure 150 scans


*** Test Cases ***
The nose tip and inner eye corners are found
    [Template]    The ${landmark} is found
    nose
    left_eye
    right_eye

The pose is found
    [Template]    Each turn is within ${limit} degrees
    10
    6
    3

The time a face is set beside the paper's
    ${time}=    Get Time A Scan    ${ERRORS}
    Check Figure    range.cpu_ms    ${time}

Other shapes are not faces
    ${share}=    Get Share Of False Faces
    Check Figure    range.false_faces    ${share}

The device recognises the frontal binary frames
    ${cast}=    Cast Synthetic People    people=40    strangers=10
    FOR    ${name}    IN    paper    robust
        Start Recogniser On Scans    ${name}    ${cast}
        ${trial}=    Identify Probes    paced=False
        Check Figure    range.${name}_rank1    ${trial.rank1}
        Check Figure    range.${name}_eer    ${trial.eer}
    END

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Measure ${count} scans
    ${errors}=    Find Faces In Synthetic Scans    faces=${count}
    VAR    ${ERRORS}    ${errors}    scope=SUITE

The ${landmark} is found
    ${share}=    Get Share Of Landmarks Found    ${ERRORS}    ${landmark}    within_mm=10
    Check Figure    range.${landmark}    ${share}

Each turn is within ${limit} degrees
    FOR    ${axis}    IN    x    y    z
        ${share}=    Get Share Of Poses Found    ${ERRORS}    ${axis}    ${limit}
        Check Figure    range.${axis}_within_${limit}    ${share}
    END
