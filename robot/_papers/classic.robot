*** Settings ***
Documentation       LBPH, Eigenfaces and Fisherfaces, the classic stages of Wang and Sitjongsataporn (2026).
...                 They ran OpenCV's on a PC and give accuracy only with a network behind them, so the
...                 yardstick here is OpenCV itself, on the same faces in the same run. ORL enrols five
...                 photos of each of 40 people. Yale B enrols the lights within 12° and probes with the rest.
Resource            ../facehil.resource


*** Test Cases ***
LBPH holds 200 faces and keeps up with OpenCV
    Start Recogniser    lbph    people=40    photos=5
    lbph keeps up with OpenCV
    lbph fits the chip
    lbph takes at most half the cycles of plain C

Eigenfaces holds 200 faces and keeps up with OpenCV
    Start Recogniser    eigen    people=40    photos=5
    eigen keeps up with OpenCV
    eigen fits the chip
    eigen takes at most half the cycles of plain C

Fisherfaces holds 200 faces and keeps up with OpenCV
    Start Recogniser    fisher    people=40    photos=5
    fisher keeps up with OpenCV
    fisher fits the chip
    fisher takes at most half the cycles of plain C

LBPH keeps up with OpenCV under Yale B's lights
    Start Recogniser On Yale B    lbph
    lbph keeps up with OpenCV

Eigenfaces keeps up with OpenCV under Yale B's lights
    Start Recogniser On Yale B    eigen
    eigen keeps up with OpenCV

Fisherfaces keeps up with OpenCV under Yale B's lights
    Start Recogniser On Yale B    fisher
    fisher keeps up with OpenCV

Nothing is worse than the baseline
    Nothing Should Be Worse Than The Baseline


*** Keywords ***
${name} keeps up with OpenCV
    ${trial}=    Identify Probes    paced=False
    ${opencv}=    Get Rank1 Of Peer    opencv
    Check Figure    classic.${name}_rank1    ${trial.rank1}    at_least=${opencv.value - 0.02}
    Check Figure    classic.${name}_opencv_rank1    ${opencv}
    Check Figure    classic.${name}_eer    ${trial.eer}

${name} fits the chip
    ${size}=    Measure Recogniser Size
    Check Figure    classic.${name}_flash_bytes    ${size.flash}
    Check Figure    classic.${name}_sram_bytes    ${size.sram}

${name} takes at most half the cycles of plain C
    ${run}=    Run Decisions    frames=10
    ${cycles}=    Count Cycles    ${run}    page=${name}
    Check Figure    classic.${name}_cycles_worst    ${cycles.worst}
    ${share}=    Get Share Of Plain C Cycles    ${run}
    Check Figure    classic.${name}_share_of_plain_c    ${share}
