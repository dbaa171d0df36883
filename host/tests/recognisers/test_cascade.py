"""The cascade: its parts, its thresholds, its last resort, and its kernel on the emulator."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from facehil.errors import FacehilError
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.split import suite_split
from facehil.frontends.face import Box, Origin
from facehil.frontends.loading import FaceSet
from facehil.link.messages import Frame
from facehil.papers.cascade_protocol import PAPERS_SEED, Answers, Case, draw_split
from facehil.papers.soak import Lap, Soak, soak
from facehil.recognisers.cascade.light import equalise
from facehil.recognisers.cascade.recogniser import LEFT_OPEN, STRESSED, Cascade, _say_no_network
from facehil.recognisers.cascade.stages import Stage
from facehil.recognisers.cascade.tracks import Tracks, frame_of
from facehil.recognisers.reference import Reference
from facehil.recognisers.session import Session
from grey_pictures import assorted_faces, face_of
from host_verdicts import verdicts_on_host
from tiny_network import thumbnail_model


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setenv("FACEHIL_NETWORK", "none")
    _say_no_network.cache_clear()


@pytest.fixture(scope="module")
def split():
    return suite_split(None, "haar", people=20, photos=5)


@pytest.fixture(scope="module")
def gallery(split):
    return Cascade().enrol_device(split.enrolled.faces, split.enrolled.names)


@pytest.fixture(scope="module")
def frames(split):
    """Faces, and the extremes. Every third is on one of a few tracks, at or past a limit of the aspect."""
    faces = split.probes.faces[:130:2] + assorted_faces(14, 100)
    boxes = [Box(i % 2 * 70_000, 9, (79, 80, 135, 136, 136)[i % 5], 100) for i in range(len(faces))]
    return [
        frame_of(replace(f, origin=Origin(boxes[i], 1, 1)) if i % 3 == 0 else f) for i, f in enumerate(faces)
    ]


def flat_frame(level=200, x=0, width=100):
    return frame_of(
        replace(face_of(np.full((100, 100), level, np.uint8)), origin=Origin(Box(x, 0, width, 100), 1, 1))
    )


def test_clahe_is_within_one_level_of_opencvs(split):
    greys = np.stack([face.crop(100, 100) for face in split.probes.faces[::20] + assorted_faces(14, 100)])
    theirs = np.stack([cv2.createCLAHE(2.0, (8, 8)).apply(grey) for grey in greys])
    assert np.abs(equalise(greys).astype(int) - theirs).max() <= 1


@pytest.mark.parametrize(
    ("sequence", "lasts"),
    [
        ([flat_frame(79)] * 3, [False, True, True]),
        ([flat_frame(80)] * 2, [False, False]),
        ([flat_frame(79), flat_frame(), flat_frame(79)], [False, False, False]),
        ([flat_frame(79), flat_frame(x=40), flat_frame(79, x=9)], [False, False, True]),
        ([flat_frame(79), flat_frame(79, x=10)], [False, False]),
        ([flat_frame(width=width) for width in (80, 80, 79, 79)], [False, False, False, True]),
        ([flat_frame(width=width) for width in (135, 135, 136, 136)], [False, False, False, True]),
        ([flat_frame(79), *[flat_frame(x=40)] * 16, flat_frame(79)], [False] * 18),
    ],
)
def test_stress_counts_when_it_lasts_two_frames_of_a_track(sequence, lasts):
    assert list(map(Tracks().stress_lasts, sequence)) == lasts


def test_under_stress_lbph_may_not_answer(split, gallery):
    squashed = frame_of(replace(split.enrolled.faces[0], origin=Origin(Box(0, 0, 50, 100), 1, 1)))
    verdicts = Reference(Cascade(), gallery).identify([squashed] * 2)
    assert [(v.accepted, v.detail) for v in verdicts] == [(True, Stage.LBPH), (True, Stage.EIGEN + STRESSED)]


def test_the_device_equals_the_reference_at_every_stage(renode, gallery, frames):
    run = Session(renode, Cascade(), gallery).identify(frames, all_scores=True, paced=False)
    assert run.mismatches == {}
    assert {verdict.detail & ~STRESSED for verdict in run.verdicts} >= {Stage.LBPH, Stage.EIGEN, LEFT_OPEN}
    assert any(verdict.detail & STRESSED for verdict in run.verdicts)


@pytest.mark.parametrize("stages", [list(Stage), [Stage.LBPH], [Stage.EIGEN], [Stage.LBPH, Stage.FISHER]])
def test_the_portable_c_is_exact_with_any_stages(tmp_path, split, frames, stages):
    cascade = Cascade(stages)
    gallery = cascade.enrol_device(split.enrolled.faces[:60], split.enrolled.names[:60])
    expected = Reference(cascade, gallery).identify(frames, all_scores=True)
    assert verdicts_on_host(tmp_path, cascade, gallery, frames) == expected


def test_people_are_named_and_strangers_are_not(split, gallery):
    case = Case.of(
        split, gallery, Reference(Cascade(), gallery).identify(list(map(frame_of, split.probes.faces)))
    )
    assert case.far.value <= 0.01 and case.frr.value <= 0.4
    assert sum(share.value for share in case.settled_by.values()) == pytest.approx(1)


def test_one_photo_of_one_person_is_a_gallery(split):
    cascade, face = Cascade(), split.enrolled.faces[0]
    gallery = cascade.enrol([face], ["a"])
    own, *strangers = Reference(cascade, gallery).identify(
        list(map(frame_of, [face, *split.probes.faces[5:]]))
    )
    assert own.accepted and np.mean([verdict.accepted for verdict in strangers]) <= 0.03


def test_letting_more_strangers_in_widens_every_limit(split, gallery):
    lenient = Cascade().enrol_calibrated(split.enrolled.faces, split.enrolled.names, far=0.2)
    assert (lenient.arrays["stage_limits"] > gallery.arrays["stage_limits"]).all()


def test_with_no_network_an_open_face_is_unknown_and_that_is_said_once(split, gallery, caplog):
    cascade, faces = Cascade(), [split.enrolled.faces[0], split.probes.faces[-1]]
    for _ in range(2):
        verdicts = cascade.last_resort(
            gallery, faces, Reference(cascade, gallery).identify(list(map(frame_of, faces)))
        )
    assert [(v.accepted, cascade.explain(v)) for v in verdicts] == [
        (True, "LBPH"),
        (False, "no stage; no network"),
    ]
    assert len(caplog.messages) == 1 and "has no network" in caplog.messages[0]


def test_the_network_names_what_the_device_left_open(split, tmp_path, monkeypatch):
    (tmp_path / "tiny.onnx").write_bytes(thumbnail_model())
    monkeypatch.setenv("FACEHIL_NETWORK", str(tmp_path / "tiny.onnx"))
    faces, names = assorted_faces(42, 100)[::7] * 2, list("abcdef") * 2
    gallery = Cascade().enrol(faces, names)
    left_open = Reference(Cascade(), gallery).identify([frame_of(split.probes.faces[0])] * 2, all_scores=True)
    named, stranger = Cascade().last_resort(gallery, [faces[3], split.probes.faces[0]], left_open)
    assert (gallery.person(named.winner.pattern), Cascade().explain(named)) == ("d", "network")
    assert named.accepted and named.confidence == max(named.scores) >= gallery.threshold
    assert stranger == left_open[1] and not stranger.accepted


def test_a_frame_without_its_box_is_named(gallery):
    with pytest.raises(FacehilError, match="then a box"):
        Cascade().scorer(gallery)([Frame(100, 100, bytes(10_000))])


def test_the_protocol_keeps_probes_apart_from_the_enrolled(data_dir):
    split = draw_split(PAPERS_SEED)
    assert (len(set(split.enrolled.names)), len(split.enrolled.names)) == (8, 200)
    assert not set(split.enrolled.paths) & set(split.probes.paths)
    assert sum(name not in split.enrolled.names for name in split.probes.names) == 120


def test_the_figures_count_what_they_say(split):
    few = replace(split, probe_files=split.probe_files[:4])
    given = [("s1", 4, True), ("s1", 1, False), ("s1", 3, True), ("s2", 2, True)]
    answers = Answers(few, Outcomes.of(["s1", "s2"], FaceSet(names=["s1", "s1", "s2", "x"]), given), "")
    figures = (answers.accuracy, answers.far, answers.frr, answers.auc, answers.macro_f1)
    assert [figure.value for figure in figures] == pytest.approx([1 / 4, 1, 1 / 3, 2 / 3, 0.5 / 3])


def test_a_soak_shows_a_steady_device_and_would_show_a_drift(renode, split, gallery):
    steady = soak(Session(renode, Cascade(), gallery), split.probes.faces[::100], minutes=0)
    assert steady.frames.value == 6 and abs(steady.device_slowdown.value) < 0.001
    drifting = Soak([Lap(1.0, 100, 0), Lap(1.5, 110, 2**21)], 1)
    figures = (drifting.host_slowdown, drifting.device_slowdown, drifting.memory_growth_mib)
    assert [figure.value for figure in figures] == pytest.approx([0.5, 0.1, 2])


def test_a_soak_fails_when_an_answer_changes(renode, split, gallery):
    class Tiring(Cascade):
        laps = 0

        def last_resort(self, gallery, faces, verdicts):
            self.laps += 1
            return [replace(verdict, accepted=self.laps < 3) for verdict in verdicts]

    with pytest.raises(FacehilError, match="Lap 2 gave other answers"):
        soak(Session(renode, Tiring(), gallery), split.probes.faces[:1], minutes=0)
