"""Both ends of the protocol: the host's code, and the firmware's core under sanitizers."""

import random
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bit_faces import paper_groups, random_frames, random_gallery, shapes
from facehil.errors import FacehilError, FirmwareError
from facehil.link import protocol
from facehil.link.faults import Fault, damage
from facehil.link.messages import Frame, Variant
from facehil.link.protocol import DELIMITER, Error, Request, RequestType
from facehil.recognisers import load_recogniser
from facehil.recognisers.reference import Reference
from host_core import HostCore

seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module", params=["paper", "wisard"])
def firmware(request, tmp_path_factory):
    recogniser = load_recogniser(request.param)
    gallery = random_gallery(recogniser, np.random.default_rng(1), paper_groups(), people=12)
    with HostCore(tmp_path_factory.mktemp("core"), recogniser, gallery) as core:
        yield core, Reference(recogniser, gallery)


def replies(wire):
    return [protocol.decode_reply(packet) for packet in wire.split(DELIMITER)[:-1]]


def packet_of(frame, variant=Variant.THREE_THREADS, sequence=7):
    return protocol.encode_request(protocol.identify_request(frame, variant, True), sequence)


def assert_a_good_frame_works(firmware, rng, shape=(60, 60), variant=Variant.THREE_THREADS, sequence=7):
    core, reference = firmware
    (frame,) = random_frames(rng, [shape])
    reply = replies(core.send(packet_of(frame, variant, sequence)))[-1]
    assert (reply.error, reply.type, reply.sequence) == (Error.NONE, RequestType.IDENTIFY, sequence)
    assert [protocol.decode_verdict(reply.payload)] == reference.identify([frame], variant, all_scores=True)


def test_the_example_in_the_docs():
    assert (
        protocol.encode_request(Request(RequestType.HELLO), 1).hex(" ")
        == "00 04 01 01 01 01 01 01 01 01 01 01 01 05 fe 3e 3c ce 00"
    )


@given(st.binary(min_size=1, max_size=600), st.data())
def test_sealing_round_trips_and_shows_any_flipped_bit(message, data):
    wire = bytearray(protocol.seal(message))
    assert DELIMITER not in wire[1:-1]
    assert protocol.unseal(bytes(wire)) == message
    wire[data.draw(st.integers(1, len(wire) - 2))] ^= 1 << data.draw(st.integers(0, 7))
    assert protocol.unseal(bytes(wire)) is None


@given(seeds, shapes, st.sampled_from(Variant), st.integers(0, 65535))
def test_any_frame_is_answered_as_the_reference_answers(firmware, seed, shape, variant, sequence):
    assert_a_good_frame_works(firmware, np.random.default_rng(seed), shape, variant, sequence)


@pytest.mark.parametrize("fault", Fault)
@given(seed=seeds)
@settings(max_examples=15)
def test_a_faulty_frame_gets_only_errors_and_the_next_works(firmware, fault, seed):
    rng = np.random.default_rng(seed)
    answers = replies(
        firmware[0].send(damage(packet_of(*random_frames(rng, [(60, 60)])), fault, random.Random(seed)))
    )
    assert answers
    assert all(reply.error and not reply.payload for reply in answers)
    assert_a_good_frame_works(firmware, rng)


def test_fuzzed_requests_trip_no_sanitizer(firmware):
    """Headers are near to valid and often well sealed, so that the fuzz gets past the checksum."""
    chance, rng, seen = random.Random(3), np.random.default_rng(3), set()
    for round_number in range(4000):
        rows, columns = (chance.choice([0, 1, 60, 128, 129, 255, chance.randrange(256)]) for _ in range(2))
        stated = chance.choice([(rows * columns + 7) // 8] * 4 + [0, 65535, chance.randrange(3000)])
        argument = bytes(chance.choices([0, 0, 1, 2, 3, 255], k=4))
        header = struct.pack(
            "<BBH4sBBH", 1, chance.choice([2, 2, 2, 1, 3, 0, 16]), 1, argument, rows, columns, stated
        )
        data = chance.randbytes(max(0, min(stated, 9000) + chance.choice([0, 0, 0, 0, -1, 1, 300])))
        wire = bytearray(protocol.seal(header + data))
        for _ in range(chance.choice([0, 0, 1, 5])):
            wire[chance.randrange(len(wire))] = chance.choice([0, 1, 255, chance.randrange(256)])
        seen |= {reply.error for reply in replies(firmware[0].send(bytes(wire)))}
        if round_number % 100 == 0:
            assert_a_good_frame_works(firmware, rng)
    assert seen == set(Error) - {Error.FULL, Error.STORAGE}


def test_a_frame_past_the_limit_is_refused_by_the_host():
    with pytest.raises(FacehilError, match="16,384 bytes"):
        packet_of(Frame(200, 200, bytes(16_385)))


def test_firmware_of_another_version_is_named():
    with pytest.raises(FirmwareError, match="protocol version 2"):
        protocol.decode_reply(protocol.seal(bytes([2, 0, 1, 0, 0])))
