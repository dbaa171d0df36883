"""Each C kernel equals its NumPy twin: tuned on the emulator, and plain on the host under sanitizers."""

import pytest
from hypothesis import given, settings, strategies

from facehil.link import protocol
from facehil.link.device import Device, RefusedError
from facehil.link.messages import Frame, Variant
from facehil.recognisers import load_recogniser
from facehil.recognisers.build import build_image
from facehil.recognisers.build.image import DoesNotFitError
from facehil.recognisers.reference import Reference
from grey_pictures import any_face, assorted_faces
from host_core import HostCore


def enrolled(name, count):
    recogniser = load_recogniser(name)
    faces = assorted_faces(count, recogniser.side)
    return recogniser, recogniser.enrol(faces, [f"p{i % 40}" for i in range(count)]), faces


def frames_of(faces):
    """The pixels as they are: `encode` would soften the extremes."""
    return [Frame(*face.grey.shape, face.grey.tobytes()) for face in faces]


# The sizes leave every remainder of the kernels' blocks of three and four rows, and empty groups.
@pytest.mark.parametrize(
    ("name", "count"),
    [("lbph", 1), ("lbph", 200), ("lbp", 14), ("cbir", 1), ("cbir", 61)]
    + [("eigen", count) for count in (1, 10, 200)]
    + [("fisher", count) for count in (43, 200)],
)
def test_the_device_equals_the_twin(renode, name, count):
    recogniser, gallery, faces = enrolled(name, count)
    device = Device(renode, build_image(recogniser, gallery).elf)
    reference = Reference(recogniser, gallery)

    def check(probes, variant):
        frames = frames_of(probes)
        responses = device.identify(frames, variant, True, paced=False)
        assert [response.verdict for response in responses] == reference.identify(frames, variant, True)

    check(faces[:7], Variant.THREE_THREADS)
    variants = strategies.sampled_from([Variant.THREE_THREADS, Variant.ONE_THREAD])
    settings(max_examples=8)(given(strategies.tuples(any_face(recogniser.side)), variants)(check))()
    assert all(stack.used_bytes < stack.size_bytes for stack in device.status().stacks.values())
    with pytest.raises(RefusedError):
        device.identify([Frame(8, 8, bytes(64))])


@pytest.mark.parametrize("name", ["lbph", "lbp", "cbir", "fisher"])
def test_the_plain_loops_equal_the_twin_under_sanitizers(tmp_path, name):
    recogniser, gallery, faces = enrolled(name, 47)
    frames = frames_of(faces + assorted_faces(70, recogniser.side, 100))
    with HostCore(tmp_path, recogniser, gallery) as core:
        for number, expected in enumerate(Reference(recogniser, gallery).identify(frames, all_scores=True)):
            request = protocol.identify_request(frames[number], Variant.THREE_THREADS, True)
            reply = protocol.decode_reply(core.send(protocol.encode_request(request, number + 1)))
            assert protocol.decode_verdict(reply.payload) == expected


def test_a_gallery_past_the_flash_is_refused():
    recogniser, gallery, _ = enrolled("lbph", 345)
    with pytest.raises(DoesNotFitError, match="bytes of flash"):
        build_image(recogniser, gallery)
