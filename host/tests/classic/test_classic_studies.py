"""The protocols and yardsticks behind the lbp, cbir and classic suites."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facehil.errors import FacehilError, NotMeasurableError
from facehil.evaluation.cast import cast_faces
from facehil.evaluation.trial import Trial
from facehil.frontends.face import Box
from facehil.frontends.inputs.research import light_degrees, research_folder
from facehil.papers import peers
from facehil.papers.attendance_counts import Counts, verification_auc
from facehil.papers.dendrograms import write_dendrograms
from facehil.papers.group_photos import composed_photos, labelled_photos, search
from facehil.papers.lighting import in_dim_light, lit_between, yale_cast
from facehil.recognisers import load_recogniser
from facehil.recognisers.reference import Reference


@pytest.fixture(scope="module")
def cast():
    return cast_faces(None, "blazeface", people=6, photos=5)


def trial_of(name, cast):
    recogniser = load_recogniser(name)
    gallery = recogniser.enrol(cast.enrolled.faces, cast.enrolled.names)
    frames = [recogniser.encode(face, gallery) for face in cast.probes.faces]
    verdicts = Reference(recogniser, gallery).identify(frames, all_scores=True)
    return Trial(cast, gallery, recogniser.full_score, verdicts)


@pytest.mark.parametrize("name", ["lbph", "eigen", "fisher"])
def test_rank1_on_orl_is_within_two_points_of_opencv(name):
    cast = cast_faces(None, "haar", people=40, photos=5)
    opencv = peers.opencv_rank1(name, cast).value
    assert opencv > 0.8
    assert trial_of(name, cast).rank1.value >= opencv - 0.02


@pytest.mark.parametrize("name", ["lbph", "eigen", "fisher"])
def test_rank1_on_yale_b_is_within_two_points_of_opencv(data_dir, name):
    cast = yale_cast(12)
    opencv = peers.opencv_rank1(name, cast).value
    assert opencv > 0.2
    assert trial_of(name, cast).rank1.value >= opencv - 0.02


def test_the_papers_counts_give_its_rates():
    counts = Counts(41, 2, 4, 1)
    rates = [rate.value for rate in (counts.precision, counts.recall, counts.f1, counts.accuracy)]
    assert rates == pytest.approx([0.953, 0.911, 0.932, 0.875], abs=5e-4)


def test_counts_at_the_two_extreme_thresholds(cast):
    trial = trial_of("lbp", cast)
    strangers, right = len(cast.probes.faces) - 30, round(30 * trial.rank1.value)
    assert Counts.of(trial, 0) == Counts(right, 30 - right + strangers, 0, 0)
    assert Counts.of(trial, 2**20) == Counts(0, 0, 30, strangers)
    with pytest.raises(NotMeasurableError):
        _ = Counts.of(trial, 2**20).precision
    assert verification_auc(trial).value > 0.9


def test_orb_beats_chance_and_a_missing_network_is_skipped(cast, monkeypatch):
    assert peers.orb_rank1(cast).value > 0.6
    monkeypatch.setenv("FACEHIL_NETWORK", "none")
    with pytest.raises(NotMeasurableError, match="turned off"):
        peers.network_rank1(cast)


def test_a_face_lost_in_the_dark_is_a_miss(cast):
    probes = cast.probes
    few = replace(cast, probes=type(probes)(probes.faces[:4], probes.names[:4], probes.paths[:4]))
    dim = in_dim_light(few, 2, "blazeface")
    assert [face.grey.max() < 80 for face in dim.probes.faces] == [True] * 4
    assert [path for path, _ in in_dim_light(few, 12, "blazeface").missed] == few.probes.paths


@pytest.mark.parametrize("faces", [2, 3])
def test_the_faces_of_composed_frames_are_found_and_mostly_named(cast, faces):
    recogniser = load_recogniser("cbir")
    gallery = recogniser.enrol(cast.enrolled.faces, cast.enrolled.names)
    right = []
    for photo in composed_photos(cast, faces, 5):
        frames = [recogniser.encode(face, gallery) for face in search(photo, "blazeface").faces]
        verdicts = Reference(recogniser, gallery).identify(frames)
        right += [gallery.person(v.winner.pattern) == n for v, n in zip(verdicts, photo.names, strict=True)]
    assert np.mean(right) >= 0.7
    missed = search(photo._replace(boxes=[Box(0, 0, 10, 10)]), "blazeface")
    assert missed.faces == [None]
    assert missed.strays >= faces


def test_the_labelled_scenes_are_read(data_dir):
    assert sum(len(photo.boxes) for photo in labelled_photos(data_dir / "scenes")) == 43


def test_light_levels_share_out_the_probes(data_dir):
    cast = yale_cast(0)
    assert len(cast.enrolled.names) == len(set(cast.probes.names))
    levels = [lit_between(cast, *angles).probes.paths for angles in ((0, 20), (20, 50), (50, 180))]
    assert sorted(np.concatenate(levels)) == sorted(cast.probes.paths)


def test_lights_are_read_from_names_and_a_missing_set_is_skipped(monkeypatch, tmp_path):
    assert light_degrees(Path("yaleB01_P00A+020E-40.png")) == 40
    with pytest.raises(FacehilError, match="does not name its light"):
        light_degrees(Path("me.png"))
    monkeypatch.setenv("FACEHIL_DATA", str(tmp_path))
    with pytest.raises(NotMeasurableError, match="yaleb"):
        research_folder("yaleb")


@pytest.mark.parametrize(("faces", "plots"), [(1, 0), (2, 3), (30, 3)])
def test_the_dendrograms_name_nobody(cast, tmp_path, faces, plots):
    names = [f"secret-{name}" for name in cast.enrolled.names[:faces]]
    write_dendrograms(tmp_path / "page.html", cast.enrolled.faces[:faces], names)
    page = (tmp_path / "page.html").read_text()
    assert page.count("Dendrogram of") == plots
    assert "secret" not in page
