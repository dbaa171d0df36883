"""Boards in use hold stores that the first release wrote, so every later one must read and write the same.

store_format_1.bin is the start of sector 6 after that release had played `live_the_history`; all the other
bytes were erased. Its templates are counting patterns, not faces. Never write it again.
"""

from pathlib import Path

import numpy as np
import pytest

from facehil.recognisers.gallery import Gallery, even_group_sizes
from facehil.recognisers.robust import store
from facehil.recognisers.robust.encoding import ENCODING, FRAME_BYTES
from facehil.recognisers.robust.recogniser import Robust
from facehil.recognisers.session import Session
from facehil.targets.renode import quote

RELEASED = Path(__file__).with_name("store_format_1.bin")
LONGEST_NAME = ("é" * 32).encode()


def template(step):
    return bytes(step * place % 256 for place in range(FRAME_BYTES))


RECORDS = [
    store.Record(b"ada", template(3), -40),
    store.Record(b"ada", template(5), 0),
    store.Record(LONGEST_NAME, template(7), 300),
]


def learn(device, *records):
    names, templates, cohort_offsets = zip(*records, strict=True)
    store.carry_out(device, store.enrol_requests(names[0], templates, cohort_offsets))


def live_the_history(device):
    """One enrolment is moved to the other sector, and one is appended there."""
    learn(device, store.Record(b"gone", template(1), 0))
    learn(device, *RECORDS[:2])
    store.carry_out(device, [store.forget_request(b"gone")])
    learn(device, RECORDS[2])


def start(target):
    arrays = {
        "encoding": np.array([ENCODING]),
        "templates": np.zeros((1, FRAME_BYTES), np.uint8),
        "handicaps": np.zeros(1, np.int16),
    }
    gallery = Gallery("robust", ("built in",), np.zeros(1, np.uint16), even_group_sizes(1), arrays)
    return Session(target, Robust(), gallery)


def written(target):
    return target.read_memory(store.STORE_ADDRESS, store.STORE_BYTES).rstrip(b"\xff")


@pytest.fixture
def session(renode):
    return start(renode)


def test_a_released_store_opens_untouched_and_can_be_changed(session):
    session.target.monitor(f"sysbus LoadBinary {quote(RELEASED)} {store.STORE_ADDRESS}")
    session.reset()
    assert store.read_records(session.device) == RECORDS
    assert written(session.target) == RELEASED.read_bytes()

    store.carry_out(session.device, [store.forget_request(b"ada")])
    learn(session.device, RECORDS[0])
    session.reset()
    assert store.read_records(session.device) == [RECORDS[2], RECORDS[0]]


def test_the_same_history_leaves_the_same_bytes(session):
    live_the_history(session.device)
    assert written(session.target) == RELEASED.read_bytes()
