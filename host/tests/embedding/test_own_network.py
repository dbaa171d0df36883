import sys

import cv2
import numpy as np
import pytest

from facehil.embedding import Matcher, Network, NetworkUnavailableError, load_network
from facehil.embedding.alignment import aligned
from facehil.errors import FacehilError
from facehil.frontends.face import Box, Face
from tiny_network import node, onnx_model, thumbnail_model

NAMES = ["eve", "bo", "al", "cy", "di"]


def face_of(person, shot):
    pattern = np.random.default_rng(person).uniform(30, 220, (14, 14))
    pattern += np.random.default_rng([person, shot]).normal(0, 8, pattern.shape)
    grey = cv2.resize(pattern, (112, 112), interpolation=cv2.INTER_NEAREST).clip(0, 255).astype(np.uint8)
    return Face(grey, Box(0, 0, 112, 112))


def enrolled(network, people=5):
    faces = [face_of(person, shot) for person in range(people) for shot in range(3)]
    return Matcher.enrol(network, faces, [name for name in NAMES[:people] for _ in range(3)])


@pytest.fixture(params=[True, False], ids=["as it is", "projected"])
def network(request):
    return Network(thumbnail_model(), "tiny", trained_on_faces=request.param)


@pytest.fixture
def no_extra(monkeypatch, tmp_path):
    monkeypatch.setenv("FACEHIL_CACHE", str(tmp_path))
    monkeypatch.delenv("FACEHIL_NETWORK", raising=False)
    for module in ("huggingface_hub", "onnx"):
        monkeypatch.setitem(sys.modules, module, None)


def test_names_the_enrolled_and_refuses_strangers(network):
    matcher = enrolled(network)
    matches = matcher.identify([face_of(person, 9) for person in range(5)])
    assert [(match.person, match.accepted) for match in matches] == [(name, True) for name in NAMES]
    assert sum(match.accepted for match in matcher.identify([face_of(p, 0) for p in range(50, 90)])) <= 2
    assert matcher.identify([]) == []


def test_the_projection_has_192_values():
    matcher = enrolled(Network(thumbnail_model(), "tiny", trained_on_faces=False))
    assert matcher.embed([face_of(0, 9)]).shape == (1, 192)


def test_arrays_bring_the_matcher_back(network):
    matcher, probes = enrolled(network), [face_of(2, 9), face_of(70, 0)]
    assert Matcher.from_arrays(network, matcher.arrays(), NAMES).identify(probes) == matcher.identify(probes)


def test_a_gallery_of_another_network_or_of_none_is_not_used(network):
    other = Network(thumbnail_model((1, 1, 112, 112)), "other")
    with pytest.raises(NetworkUnavailableError, match="another network"):
        Matcher.from_arrays(other, enrolled(network).arrays(), NAMES)
    with pytest.raises(NetworkUnavailableError, match="without a network"):
        Matcher.from_arrays(network, {}, NAMES)


def test_too_few_people_cannot_set_a_threshold(network):
    with pytest.raises(NetworkUnavailableError, match="needs 4 enrolled people"):
        enrolled(network, people=3)


def test_identical_enrolments_accept_nobody(network):
    matcher = Matcher.enrol(network, [Face(np.zeros((9, 9), np.uint8), Box(0, 0, 9, 9))] * 5, NAMES)
    assert not matcher.identify([face_of(1, 1)])[0].accepted


@pytest.mark.parametrize(
    ("shape", "values"),
    [
        (("batch", 3, 112, 112), 588),
        ((1, 160, 160, 3), 1200),
        ((1, 1, 112, 96), 168),
        ((1, 3, "h", "w"), 588),
    ],
)
def test_the_model_sets_the_layout_and_size(tmp_path, monkeypatch, shape, values):
    (tmp_path / "own.onnx").write_bytes(thumbnail_model(shape))
    monkeypatch.setenv("FACEHIL_NETWORK", str(tmp_path / "own.onnx"))
    features = load_network().features([np.full((112, 112), 255, np.uint8)])
    np.testing.assert_allclose(features, np.full((1, values), values**-0.5), rtol=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cannot read"),
        (b"not a model", "cannot read"),
        (onnx_model([node("Relu", ["in"], "out")], (1, 10)), "must take one picture"),
        (onnx_model([node("Log", ["in"], "x"), node("Div", ["x", "x"], "out")]), "not numbers"),
        (onnx_model([node("HardSigmoid", ["in"], "out")]), "OpenCV computes wrongly"),
        (None, "does not exist"),
    ],
)
def test_a_bad_model_is_an_error_not_an_absence(tmp_path, no_extra, content, message):
    if content is not None:
        (tmp_path / "own.onnx").write_bytes(content)
    with pytest.raises(FacehilError, match=message) as raised:
        load_network(tmp_path / "own.onnx").features([np.full((112, 112), 255, np.uint8)])
    assert not isinstance(raised.value, NetworkUnavailableError)


def test_says_why_there_is_no_network(no_extra):
    with pytest.raises(NetworkUnavailableError, match=r"pip install -e '\.\[network\]'"):
        load_network()
    with pytest.raises(NetworkUnavailableError, match="turned off"):
        load_network("none")


@pytest.mark.parametrize("scale", [1, 4])
def test_alignment_undoes_a_turn_and_a_scale(scale):
    upright = cv2.GaussianBlur(face_of(3, 0).grey, (0, 0), 3)
    points = np.array([[[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [56.14, 92.28]]], np.float32)
    matrix = cv2.getRotationMatrix2D((0, 0), 25, scale) + np.array([[0, 0, 20], [0, 0, 60 * scale]])
    turned = Face(
        cv2.warpAffine(upright, matrix, (750, 750)),
        Box(0, 0, 750, 750),
        cv2.transform(points, matrix)[0] + 0.5,
    )
    assert np.abs(aligned(turned).astype(int) - upright)[2:-2, 2:-2].max() <= 3
