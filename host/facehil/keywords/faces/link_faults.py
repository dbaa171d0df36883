"""Keywords that damage the link."""

import random

from robotlibcore import keyword

from facehil.errors import FacehilError
from facehil.keywords.faces import FaceTopic
from facehil.link import protocol
from facehil.link.device import Device
from facehil.link.faults import Fault, damage
from facehil.link.messages import Variant
from facehil.link.protocol import DELIMITER, LINK_ERRORS, Error, Reply
from facehil.targets.base import Exchange

_SETTLE_S = 0.02


class LinkFaultKeywords(FaceTopic):
    tag = "recogniser"

    @keyword
    def faulty_frames_should_be_refused(
        self, fault: Fault, error: Error | None = None, times: int = 1
    ) -> None:
        """Sends probes with the fault at seeded places. Each must get only error replies.

        Without ``error``, any of the errors that damage can cause will do. After each faulty frame a
        good one is sent, which must be answered as the reference answers it, at the first attempt.
        """
        session, chance = self.faces.session, random.Random(fault.name)
        device, expected = session.device, LINK_ERRORS if error is None else {error}
        for frame in chance.choices(self.faces.probe_frames(), k=times):
            packet = device.next_packet(protocol.identify_request(frame, Variant.THREE_THREADS, False))
            for reply in _replies_to(device, damage(packet, fault, chance), fault):
                if reply is None or reply.error not in expected:
                    raise FacehilError(
                        f"Expected the error {' or '.join(map(_words, sorted(expected)))} for the fault "
                        f"'{_words(fault)}', but got {_describe(reply)}. "
                        "Look at firmware/core/request_reader.c."
                    )
            self._good_frame_should_work()

    @keyword
    def reset_in_mid_frame_should_be_survived(self) -> None:
        """Resets the chip halfway through a frame. The rest must be refused, and the next frame answered."""
        session = self.faces.session
        device, target = session.device, session.target
        request = protocol.identify_request(self.faces.probe_frames()[0], Variant.THREE_THREADS, False)
        packet = device.next_packet(request)
        target.exchange([Exchange(packet[: len(packet) // 2])])
        target.reset()
        target.listen(_SETTLE_S)
        (answer,) = target.exchange([Exchange(packet[len(packet) // 2 :], DELIMITER)])
        reply = protocol.decode_reply(answer.received)
        if reply is None or reply.error not in LINK_ERRORS:
            raise device.failure("Expected an error reply to the second half of the frame, but got none.")
        session.refresh()
        self._good_frame_should_work()

    def _good_frame_should_work(self) -> None:
        session = self.faces.session
        retries = session.device.retries
        session.identify(self.faces.probe_frames()[:1])
        if session.device.retries > retries:
            raise session.device.failure("The next good frame was answered only when it was sent again.")


def _replies_to(device: Device, wire: bytes, fault: Fault) -> list[Reply | None]:
    """One for each packet that the damage has left, and any that follow unasked."""
    later_packets = len(list(filter(None, wire.split(DELIMITER)))) - 1
    answers = device.target.exchange([Exchange(wire, DELIMITER), *[Exchange(b"", DELIMITER)] * later_packets])
    if not answers[-1].complete:
        raise device.failure(f"Expected an error reply to the fault '{_words(fault)}', but none came.")
    received = b"".join(answer.received for answer in answers) + device.target.listen(_SETTLE_S)
    return [protocol.decode_reply(packet) for packet in received.split(DELIMITER)[:-1]]


def _describe(reply: Reply | None) -> str:
    if reply is None:
        return "a damaged reply"
    return f"the error {_words(reply.error)}" if reply.error else "a verdict"


def _words(member: Fault | Error) -> str:
    return member.name.lower().replace("_", " ")
