"""Ways in which a packet goes wrong, for tests of the link."""

import random
from enum import Enum, auto

from facehil.link.protocol import DELIMITER, MAX_DATA_BYTES, decode_request

_NO_SUCH_TYPE, _NO_SUCH_VARIANT = 15, 9


class Fault(Enum):
    CORRUPT_BYTE = auto()
    BYTE_TURNED_TO_DELIMITER = auto()
    DROPPED_BYTE = auto()
    REPEATED_BYTE = auto()
    SURPLUS_BYTES = auto()
    CUT_SHORT = auto()
    NOISE = auto()
    # The sender made these mistakes, so their checksum is right.
    OVERSIZED_FRAME = auto()
    OTHER_VERSION = auto()
    UNKNOWN_TYPE = auto()
    WRONG_SHAPE = auto()
    UNKNOWN_VARIANT = auto()


def damage(packet: bytes, fault: Fault, chance: random.Random) -> bytes:
    """A sealed request with a frame in it, gone wrong in that way."""
    at = chance.randrange(1, len(packet) - 1)
    before, byte, after = packet[:at], packet[at : at + 1], packet[at + 1 :]
    header, data = decode_request(packet)

    def noise(count: int) -> bytes:
        return bytes(chance.randrange(1, 256) for _ in range(count))

    match fault:
        case Fault.CORRUPT_BYTE:
            return before + bytes([(byte[0] + chance.randrange(254)) % 255 + 1]) + after
        case Fault.BYTE_TURNED_TO_DELIMITER:
            return before + DELIMITER + after
        case Fault.DROPPED_BYTE:
            return before + after
        case Fault.REPEATED_BYTE:
            return before + byte + byte + after
        case Fault.SURPLUS_BYTES:
            return packet[:-1] + noise(16) + DELIMITER
        case Fault.CUT_SHORT:
            return packet[: len(packet) // 2] + DELIMITER
        case Fault.NOISE:
            return noise(300) + DELIMITER
        case Fault.OVERSIZED_FRAME:
            return header._replace(data_bytes=MAX_DATA_BYTES + 1).sealed_with(noise(MAX_DATA_BYTES + 1))
        case Fault.OTHER_VERSION:
            return header._replace(version=header.version + 1).sealed_with(data)
        case Fault.UNKNOWN_TYPE:
            return header._replace(type=_NO_SUCH_TYPE).sealed_with(data)
        case Fault.UNKNOWN_VARIANT:
            return header._replace(argument=_NO_SUCH_VARIANT).sealed_with(data)
        case Fault.WRONG_SHAPE:
            return header._replace(rows=header.rows // 2).sealed_with(data)
