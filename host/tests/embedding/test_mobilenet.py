import cv2
import numpy as np
import pytest

from facehil.embedding import Matcher, NetworkUnavailableError, load_network
from facehil.frontends.face import Box, Face
from tiny_network import node, onnx_model

hub = pytest.importorskip("huggingface_hub", reason="needs the network extra: tox -e network")


@pytest.fixture
def network(monkeypatch):
    monkeypatch.delenv("FACEHIL_NETWORK", raising=False)
    return load_network()


def test_the_graph_gives_what_timm_gives(network):
    picture = np.random.default_rng(0).uniform(-1, 1, (1, 1, 112, 112)).astype(np.float32)
    network._net.setInput(picture.repeat(3, axis=1))
    # timm 1.0.27: model.blocks[:4](model.bn1(model.conv_stem(normalised picture))).ravel()[::800]
    expected = [3.4199235, -9.835072, -3.962007, 3.978093, -5.8128533]
    np.testing.assert_allclose(network._net.forward().ravel()[::800], expected, atol=1e-3)


def test_a_users_gate_is_computed_rightly(tmp_path):
    gate = [node("GlobalAveragePool", ["in"], "mean"), node("HardSigmoid", ["mean"], "gate")]
    (tmp_path / "own.onnx").write_bytes(onnx_model([*gate, node("Mul", ["in", "gate"], "out")]))
    assert load_network(tmp_path / "own.onnx").features([np.zeros((112, 112))]).shape == (1, 3 * 112 * 112)


@pytest.mark.parametrize(
    ("file", "message"), [("other", "pinned SHA-256"), ("absent", "could not be downloaded")]
)
def test_a_failed_download_leaves_no_network(monkeypatch, tmp_path, file, message):
    (tmp_path / "other").write_bytes(b"other weights")
    monkeypatch.setenv("FACEHIL_CACHE", str(tmp_path))
    monkeypatch.delenv("FACEHIL_NETWORK", raising=False)
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_: tmp_path / file)
    with pytest.raises(NetworkUnavailableError, match=message):
        load_network()


def test_orl_people_are_named_and_strangers_refused(network, data_dir):
    def faces(people, shots):
        paths = [data_dir / "orl" / f"s{person}" / f"{shot}.pgm" for person in people for shot in shots]
        return [Face(cv2.imread(path, cv2.IMREAD_GRAYSCALE), Box(0, 0, 92, 112)) for path in paths]

    names = [f"s{person}" for person in range(1, 11) for _ in range(5)]
    matcher = Matcher.enrol(network, faces(range(1, 11), range(1, 6)), names)
    matches = matcher.identify(faces(range(1, 11), range(6, 11)))
    assert np.mean([match.person == name for match, name in zip(matches, names, strict=True)]) >= 0.96
    assert np.mean([match.accepted for match in matches]) >= 0.6
    assert np.mean([match.accepted for match in matcher.identify(faces(range(11, 21), range(1, 11)))]) <= 0.03
