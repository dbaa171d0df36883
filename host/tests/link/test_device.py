"""The link on Renode: pacing, counts, deadlines and repeats."""

import numpy as np
import pytest

from bit_faces import paper_groups, random_frames, random_gallery
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.link import protocol
from facehil.link.device import RefusedError
from facehil.link.messages import Frame, Variant
from facehil.link.protocol import DELIMITER
from facehil.recognisers import load_recogniser
from facehil.recognisers.latency import measure_latency, profile_worst
from facehil.recognisers.session import Session
from facehil.targets.base import Exchange, wire_time_s

FRAMES = random_frames(np.random.default_rng(2), [(60, 60)] * 12)


def start(target, **options):
    recogniser = load_recogniser("paper")
    gallery = random_gallery(recogniser, np.random.default_rng(1), paper_groups())
    return Session(target, recogniser, gallery, **options)


def test_bytes_arrive_at_the_baud_rate(renode):
    for response in start(renode).identify(FRAMES).responses:
        busy_s = response.answer.elapsed_s - wire_time_s(
            response.request_bytes + len(response.answer.received)
        )
        assert 0 < busy_s < 0.001


def test_counts_repeat_exactly_however_the_frames_are_batched(renode):
    at_once = start(renode).identify(FRAMES).instructions
    session = start(renode)
    assert [session.identify([frame]).instructions[0] for frame in FRAMES] == at_once


def test_every_way_of_sending_gives_the_same_replies(renode):
    session = start(renode)
    runs = [
        session.identify(FRAMES, all_scores=True, **way)
        for way in ({}, {"paced": False}, {"back_to_back": True})
    ]
    assert runs[0].verdicts == runs[1].verdicts == runs[2].verdicts
    assert session.mismatch_count == 0


def test_a_repeated_request_is_answered_again_without_being_scored_again(renode):
    packet = start(renode).device.next_packet(
        protocol.identify_request(FRAMES[0], Variant.THREE_THREADS, True)
    )
    first, second = renode.exchange([Exchange(packet, DELIMITER)] * 2)
    assert second.received == first.received
    assert second.instructions < first.instructions / 10


def test_a_refusal_names_the_request(renode):
    with pytest.raises(RefusedError, match=r"Frame\(200×1, 25 bytes\) with the error shape"):
        start(renode).device.identify([Frame(200, 1, bytes(25))])


def test_a_deadline_is_in_virtual_time(renode):
    start(renode)
    (answer,) = renode.exchange(
        [Exchange(b"no delimiter", DELIMITER, timeout_s=0.5), Exchange(b"never sent")]
    )
    assert not answer.complete
    assert answer.elapsed_s == pytest.approx(0.5, abs=0.002)


def test_a_hang_is_reported_with_its_place_and_traffic_but_no_face(renode, edited_firmware):
    folder = edited_firmware(
        ("core/decision.c", "\trecogniser_prepare();", "\tfor (volatile int on = 1; on;) {}")
    )
    session = start(renode, firmware_dir=folder)
    session.device.timeout_s = 0.05
    with pytest.raises(FirmwareError) as caught:
        session.identify(FRAMES)
    message = str(caught.value)
    assert "PC 0x0800" in message
    assert "in decision_make" in message
    assert "identify Frame(60×60, 450 bytes)" in message
    assert len(message) < 450


def test_a_variant_that_the_recogniser_lacks_is_never_sent(renode, monkeypatch):
    session = start(renode)
    monkeypatch.setattr(session.recogniser, "groups_are_poses", False)
    before = renode.state().executed_instructions
    with pytest.raises(FacehilError, match="not poses"):
        session.identify(FRAMES, Variant.ONE_POSE)
    assert renode.state().executed_instructions == before


def test_the_firmwares_state_shows_packets_and_never_their_data(renode):
    session = start(renode)
    session.identify(FRAMES, back_to_back=True)
    session.firmware.send(FRAMES[0].data.replace(DELIMITER, b"1"))
    assert session.firmware.describe_state().splitlines()[-3:] == [
        "  sent … #12 identify Frame(60×60, 450 bytes), #13 identify Frame(60×60, 450 bytes)",
        "  got  … #12 30 bytes, #13 30 bytes",
        "  sent 450 bytes that are no sound packet",
    ]


def test_the_worst_is_of_every_frame_and_its_profile_adds_up(renode):
    session = start(renode)
    for frames in (FRAMES, [*FRAMES, *random_frames(np.random.default_rng(3), [(65, 35)]), *FRAMES]):
        run = session.identify(frames)
        latency = measure_latency(session, run, [f"probe {number}" for number in range(len(frames))])
        cycles = [response.answer.cycles for response in run.responses]
        worst = profile_worst(session, run, latency)
        assert worst.cycles == worst.profile.cycles == sum(worst.parts.values()) == max(cycles)
        assert worst.remark.startswith(
            f"The worst of {len(frames)} frames: probe {cycles.index(max(cycles))}."
        )
        assert latency.mean.cycles == round(np.mean(cycles))


@pytest.mark.parametrize("way", [{"paced": False}, {"back_to_back": True}])
def test_frames_that_were_not_timed_give_no_time(renode, way):
    session = start(renode)
    with pytest.raises(NotMeasurableError, match="No frame of this run was timed"):
        measure_latency(session, session.identify(FRAMES, **way))
