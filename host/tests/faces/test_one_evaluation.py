"""The suites and `evaluate` split, run and count alike, whatever is wrong with the photos."""

import shutil

import cv2
import numpy as np
import pytest

from facehil.errors import FacehilError
from facehil.evaluation import evaluate
from facehil.evaluation.calibration import calibrated_gallery
from facehil.evaluation.matching import Matcher
from facehil.evaluation.split import suite_split
from facehil.evaluation.trial import Trial
from facehil.recognisers import load_recogniser


def test_faceless_crowded_and_unreadable_files_count_alike(photos, save, group_photo):
    def replace(name, pixels):
        (photos / f"{name}.pgm").unlink()
        save(photos / f"{name}.png", pixels)

    for name in ("s1/1", "s2/4", "s4/1", "s4/2"):  # s4 is left with nothing to enrol
        replace(name, np.full((112, 92), 90, np.uint8))
    replace("s3/1", group_photo(3, 5))
    (photos / "s3/4.pgm").write_bytes(b"P5 92 112 255 cut short")

    method, split = load_recogniser("lbph"), suite_split(photos, "haar", people=4, photos=2)
    gallery = calibrated_gallery(method, split.enrolled.faces, split.enrolled.names)
    trial = Trial.run(split, Matcher(method, gallery))
    result = evaluate(photos, "lbph", enrol=2, target="reference")

    assert split.enrolled.names == ["s1", "s2", "s2", "s3"]
    assert (trial.outcomes.rank1.total, trial.strangers_let_in) == (7, None)
    assert trial.rank1.answers["s2/4.png"] == "no face"
    assert split.skipped.lines() == result.skipped.lines()
    assert [trial.rank1.value, trial.eer.value, trial.named_and_accepted.value] == pytest.approx(
        [result.figures[key].value for key in ("rank1", "eer", "recall")]
    )


def test_a_videos_frames_stay_on_one_side_of_a_suites_split(tmp_path, portrait):
    (tmp_path / "ada").mkdir()

    def film(photo):
        writer = cv2.VideoWriter(
            f"{tmp_path}/ada/{photo}.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (92, 112)
        )
        for _ in range(10):
            writer.write(cv2.merge([portrait(1, photo)] * 3))
        writer.release()

    film(1)
    with pytest.raises(FacehilError, match="none to probe with"):
        suite_split(tmp_path, "haar", 12, 5)
    film(3)
    split = suite_split(tmp_path, "haar", 12, 5)
    assert [path.name for path in split.enrolled.paths + split.probes.paths] == ["1.avi"] * 5 + ["3.avi"] * 10


def test_an_added_photo_changes_a_data_sets_version_and_not_its_name(photos):
    before = suite_split(photos, "haar", 2, 1).data
    shutil.copy(photos / "s1/1.pgm", photos / "s1/5.pgm")
    after = suite_split(photos, "haar", 2, 1).data
    assert before.name == after.name == "photos"
    assert before.version != after.version
    assert suite_split(None, "haar", 2, 1).data == ("orl", "")
