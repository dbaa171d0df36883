"""Ways in which a packet goes wrong, for tests of the link."""

import random
from enum import Enum, auto

from facehil.link.protocol import DELIMITER, MAX_DATA_BYTES, seal, unseal

_HEADER_BYTES = 12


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
    message = unseal(packet) or b""

    def with_header_byte(offset: int, value: int) -> bytes:
        return seal(message[:offset] + bytes([value]) + message[offset + 1 :])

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
            size_bytes = MAX_DATA_BYTES + 1
            return seal(message[: _HEADER_BYTES - 2] + size_bytes.to_bytes(2, "little") + noise(size_bytes))
        case Fault.OTHER_VERSION:
            return with_header_byte(0, message[0] + 1)
        case Fault.UNKNOWN_TYPE:
            return with_header_byte(1, 15)
        case Fault.UNKNOWN_VARIANT:
            return with_header_byte(4, 9)
        case Fault.WRONG_SHAPE:
            return with_header_byte(8, message[8] // 2)
