"""A link that corrupts, drops and repeats bytes both ways. `tox -e soak` sends 100,000 frames over it."""

import os
import random
from pathlib import Path

import numpy as np
import pytest

from bit_faces import paper_groups, random_frames, random_gallery
from facehil.errors import FirmwareError
from facehil.recognisers import load_recogniser
from facehil.recognisers.session import Session
from facehil.targets.base import Answer, Exchange, Target

FRAMES = int(os.environ.get("FACEHIL_SOAK_FRAMES", "400"))


class LossyLink(Target):
    name = "lossy"
    lossless = False

    def __init__(self, wired_to, share_damaged):
        self.wired_to, self.share_damaged = wired_to, share_damaged
        self.chance = random.Random(5)
        self.unread = b""

    def mangle(self, wire):
        while wire and self.chance.random() < self.share_damaged:
            at = self.chance.choice([0, len(wire) - 1, *self.chance.choices(range(len(wire)), k=8)])
            instead = self.chance.choice([b"", wire[at : at + 1] * 2, b"\0", self.chance.randbytes(1)])
            wire = wire[:at] + instead + wire[at + 1 :]
        return wire

    def exchange(self, exchanges, paced=True):
        (exchange,) = exchanges
        everything = Exchange(self.mangle(exchange.send), count=1 << 20, timeout_s=0.0019)
        self.unread += self.mangle(self.wired_to.exchange([everything], paced=False)[0].received)
        complete = bool(exchange.until) and exchange.until in self.unread
        end = self.unread.index(exchange.until) + 1 if complete else len(self.unread)
        received, self.unread = self.unread[:end], self.unread[end:]
        return [Answer(received, complete)]

    def boot(self, image, board=None):
        self.wired_to.boot(image, board)

    def reset(self):
        self.wired_to.reset()

    def close(self):
        pass


def session_over(link):
    recogniser = load_recogniser("paper")
    return Session(link, recogniser, random_gallery(recogniser, np.random.default_rng(1), paper_groups()))


def resident_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def test_no_wrong_answer_no_hang_and_no_growth(renode):
    session, rng = session_over(LossyLink(renode, share_damaged=0.1)), np.random.default_rng(2)
    memory_mib = []
    for _ in range(20):
        assert not session.identify(random_frames(rng, [(60, 60)] * (FRAMES // 20))).mismatches
        memory_mib.append(resident_mib(os.getpid()) + resident_mib(renode.host.pid))
    print(f"{session.frame_count} frames, {session.device.retries} sent again, MiB {np.round(memory_mib)}")
    assert session.device.retries > FRAMES // 10
    if FRAMES >= 100_000:  # shorter runs show only .NET warming up
        assert max(memory_mib[10:]) < max(memory_mib[:10]) + 20


def test_a_link_that_damages_everything_is_reported(renode):
    link = LossyLink(renode, share_damaged=0)
    session = session_over(link)
    link.mangle = lambda wire: wire[:20] + wire[21:]
    with pytest.raises(FirmwareError, match=r"(?s)damaged 20 times in a row.*Last traffic.*error short"):
        session.identify(random_frames(np.random.default_rng(2), [(60, 60)]))
