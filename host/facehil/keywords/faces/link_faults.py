"""Keywords that damage the link."""

import random
from typing import TYPE_CHECKING, Literal

from robotlibcore import keyword

from facehil.errors import FacehilError
from facehil.keywords.faces import FaceTopic, member
from facehil.targets.base import Exchange

if TYPE_CHECKING:
    from facehil.link.device import Device
    from facehil.link.protocol import Reply

FaultName = Literal[
    "corrupt byte", "byte turned to delimiter", "dropped byte", "repeated byte", "surplus bytes", "cut short",
    "noise", "oversized frame", "other version", "unknown type", "wrong shape", "unknown variant",
]  # fmt: skip
ErrorName = Literal[
    "version", "short", "oversized", "checksum", "type", "shape", "argument", "full", "storage"
]
_SETTLE_S = 0.02


class LinkFaultKeywords(FaceTopic):
    tag = "recogniser"

    @keyword
    def faulty_frames_should_be_refused(
        self, fault: FaultName, error: ErrorName | int | None = None, times: int = 1
    ) -> None:
        """Sends probes with the fault at seeded places. Each must get only error replies.

        Without ``error``, any of the errors that damage can cause will do. After each faulty frame a
        good one is sent, which must be answered as the reference answers it, at the first attempt.
        """
        from facehil.link.faults import Fault, damage
        from facehil.link.messages import Variant
        from facehil.link.protocol import LINK_ERRORS, Error, identify_request

        device, kind = self.faces.session.device, member(Fault, fault)
        chance, expected = random.Random(kind.name), LINK_ERRORS if error is None else {member(Error, error)}
        for frame in chance.choices(self.faces.probe_frames(), k=times):
            packet = device.next_packet(identify_request(frame, Variant.THREE_THREADS, False))
            for reply in _replies_to(device, damage(packet, kind, chance), fault):
                if reply is None or reply.error not in expected:
                    raise FacehilError(
                        f"Expected the error {' or '.join(e.name.lower() for e in sorted(expected))} "
                        f"for the fault '{fault}', but got {_describe(reply)}. "
                        "Look at firmware/core/request_reader.c."
                    )
            self._good_frame_should_work()

    @keyword
    def reset_in_mid_frame_should_be_survived(self) -> None:
        """Resets the chip halfway through a frame. The rest must be refused, and the next frame answered."""
        from facehil.link import protocol
        from facehil.link.messages import Variant
        from facehil.link.protocol import DELIMITER, LINK_ERRORS

        session = self.faces.session
        device, firmware = session.device, session.firmware
        request = protocol.identify_request(self.faces.probe_frames()[0], Variant.THREE_THREADS, False)
        packet = device.next_packet(request)
        firmware.exchange([Exchange(packet[: len(packet) // 2])])
        firmware.reset()
        firmware.listen(_SETTLE_S)
        (answer,) = firmware.exchange([Exchange(packet[len(packet) // 2 :], DELIMITER)])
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


def _replies_to(device: "Device", wire: bytes, fault: str) -> "list[Reply | None]":
    """One for each packet that the damage has left, and any that follow unasked."""
    from facehil.link.protocol import DELIMITER, decode_reply

    later_packets = len(list(filter(None, wire.split(DELIMITER)))) - 1
    answers = device.firmware.exchange(
        [Exchange(wire, DELIMITER), *[Exchange(b"", DELIMITER)] * later_packets]
    )
    if not answers[-1].complete:
        raise device.failure(f"Expected an error reply to the fault '{fault}', but none came.")
    received = b"".join(answer.received for answer in answers) + device.firmware.listen(_SETTLE_S)
    return [decode_reply(packet) for packet in received.split(DELIMITER)[:-1]]


def _describe(reply: "Reply | None") -> str:
    if reply is None:
        return "a damaged reply"
    return f"the error {reply.error.name.lower()}" if reply.error else "a verdict"
