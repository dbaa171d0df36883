"""The protocols and peers behind the lbp, cbir and classic suites."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facehil.errors import FacehilError, NotMeasurableError
from facehil.evaluation.matching import Matcher
from facehil.evaluation.split import suite_split
from facehil.evaluation.trial import Trial
from facehil.frontends.face import Box
from facehil.frontends.inputs.research import light_degrees, research_folder
from facehil.papers import peers
from facehil.papers.attendance_counts import Counts, verification_auc
from facehil.papers.dendrograms import write_dendrograms
from facehil.papers.group_photos import composed_photos, labelled_photos, search
from facehil.papers.lighting import in_dim_light, lit_between, yale_split
from facehil.recognisers import load_recogniser
from facehil.recognisers.reference import Reference


@pytest.fixture(scope="module")
def split():
    return suite_split(None, "blazeface", people=6, photos=5)


def trial_of(name, split):
    recogniser = load_recogniser(name)
    gallery = recogniser.enrol(split.enrolled.faces, split.enrolled.names)
    return Trial.run(split, Matcher(recogniser, gallery))


def test_the_papers_counts_give_its_rates():
    counts = Counts(41, 2, 4, 1)
    rates = [rate.value for rate in (counts.precision, counts.recall, counts.f1, counts.accuracy)]
    assert rates == pytest.approx([0.953, 0.911, 0.932, 0.875], abs=5e-4)


def test_counts_at_the_two_extreme_thresholds(split):
    trial = trial_of("lbp", split)
    strangers, right = len(split.probes.faces) - 30, round(30 * trial.rank1.value)
    assert Counts.of(trial, 0) == Counts(right, 30 - right + strangers, 0, 0)
    assert Counts.of(trial, 2**20) == Counts(0, 0, 30, strangers)
    with pytest.raises(NotMeasurableError):
        _ = Counts.of(trial, 2**20).precision
    assert verification_auc(trial).value > 0.9


def test_orb_beats_chance_and_a_missing_network_is_skipped(split, monkeypatch):
    assert peers.orb_rank1(split).value > 0.6
    monkeypatch.setenv("FACEHIL_NETWORK", "none")
    with pytest.raises(NotMeasurableError, match="turned off"):
        peers.network_rank1(split)


def test_a_face_lost_in_the_dark_is_a_miss(split):
    few = replace(split, probe_files=split.probe_files[:4])
    dim = in_dim_light(few, 2, "blazeface")
    assert [face.grey.max() < 80 for face in dim.probes.faces] == [True] * 4
    assert trial_of("lbp", in_dim_light(few, 12, "blazeface")).rank1.answers == {
        f"s1/{photo}.pgm": "no face" for photo in (6, 7, 8, 9)
    }


@pytest.mark.parametrize("faces", [2, 3])
def test_the_faces_of_composed_frames_are_found_and_mostly_named(split, faces):
    recogniser = load_recogniser("cbir")
    gallery = recogniser.enrol(split.enrolled.faces, split.enrolled.names)
    right = []
    for photo in composed_photos(split, faces, 5):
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
    split = yale_split(0)
    assert len(split.enrolled.names) == len(set(split.probes.names))
    levels = [lit_between(split, *angles).probes.paths for angles in ((0, 20), (20, 50), (50, 180))]
    assert sorted(np.concatenate(levels)) == sorted(split.probes.paths)


def test_lights_are_read_from_names_and_a_missing_set_is_skipped(monkeypatch, tmp_path):
    assert light_degrees(Path("yaleB01_P00A+020E-40.png")) == 40
    with pytest.raises(FacehilError, match="does not name its light"):
        light_degrees(Path("me.png"))
    monkeypatch.setenv("FACEHIL_DATA", str(tmp_path))
    with pytest.raises(NotMeasurableError, match="yaleb"):
        research_folder("yaleb")


@pytest.mark.parametrize(("faces", "plots"), [(1, 0), (2, 3), (30, 3)])
def test_the_dendrograms_name_nobody(split, tmp_path, faces, plots):
    names = [f"secret-{name}" for name in split.enrolled.names[:faces]]
    write_dendrograms(tmp_path / "page.html", split.enrolled.faces[:faces], names)
    page = (tmp_path / "page.html").read_text()
    assert page.count("Dendrogram of") == plots
    assert "secret" not in page
