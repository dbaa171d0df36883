*** Settings ***
Documentation       Several faces a frame, by retrieval (Fachrurrozi et al. 2018). Their webcam frames of five
...                 people cannot be had, so five photos of each of ORL's 40 people are enrolled, and frames
...                 are composed from the other photos.
Resource            ../facehil.resource
Suite Setup         Start Recogniser    cbir    people=40    photos=5


*** Test Cases ***
Frames of two and three known faces are named
    [Template]    Frames of ${faces} faces are named
    2
    3

The image stays within its budget
    ${size}=    Measure Recogniser Size
    Check Figure    cbir.flash_bytes    ${size.flash}
    Check Figure    cbir.sram_bytes    ${size.sram}

A decision takes at most half the cycles of plain C
    ${run}=    Run Decisions
    ${cycles}=    Count Cycles    ${run}    page=cbir
    Check Figure    cbir.cycles_worst    ${cycles.worst}
    Check Figure    cbir.frame_ms    ${cycles.worst_ms.value * 3}
    ${share}=    Get Share Of Plain C Cycles    ${run}
    Check Figure    cbir.share_of_plain_c    ${share}

Each linkage is set beside a full search
    ${full_rank1}    ${full_cycles}=    Measure the full search
    FOR    ${linkage}    IN    single    complete    average
        ${rank1}    ${cycles}=    Measure the ${linkage} search
        Check Figure    cbir.${linkage}_rank1_lost    ${{$full_rank1 - $rank1}}
        Check Figure    cbir.${linkage}_cycles_saved    ${{1 - $cycles / $full_cycles}}
    END

The dendrograms are drawn
    ${faces}=    Draw Dendrograms
    Check Figure    cbir.dendrograms    ${faces}

The faces of real group photos are found
    ${detections}=    Detect Faces In Scenes    blazeface
    Check Figure    cbir.scene_faces_found    ${detections.found}
    Check Figure    cbir.scene_strays    ${detections.strays}

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
Frames of ${faces} faces are named
    ${trial}=    Identify Composed Frames    faces=${faces}
    Check Figure    cbir.named_of_${faces}    ${trial.named}
    Check Figure    cbir.accepted_of_${faces}    ${trial.accepted}

Measure the ${method} search
    Search Gallery By    ${method}
    ${trial}=    Identify Probes    paced=False
    Check Figure    cbir.${method}_rank1    ${trial.rank1}
    ${run}=    Run Decisions
    ${cycles}=    Count Cycles    ${run}
    Check Figure    cbir.${method}_cycles    ${cycles.mean}
    RETURN    ${trial.rank1.value}    ${cycles.mean.value}
