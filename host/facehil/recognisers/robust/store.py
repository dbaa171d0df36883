"""The host's side of the commands that reach `robust`'s flash store. docs/learning.md gives the bytes."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from facehil.errors import FacehilError
from facehil.link.messages import Frame
from facehil.link.protocol import Request
from facehil.recognisers.robust.encoding import COLUMNS, FRAME_BYTES, ROWS

if TYPE_CHECKING:
    from facehil.link.device import Device

NAME_BYTES = 64
MAX_TEMPLATES = 250
STORE_ADDRESS, STORE_BYTES = 0x0804_0000, 256 * 1024

_RECORD = struct.Struct(f"<4x{NAME_BYTES}s{FRAME_BYTES}si")
ERASING_TIMEOUT_S = 30.0  # a command may erase four sectors, and a real one takes up to 4 s


class Command(IntEnum):
    COUNT = 16
    READ = 17
    BEGIN = 18
    ADD = 19
    FORGET = 20
    WIPE = 21


class Status(IntEnum):
    OK = 0
    FULL = 1
    NOT_FOUND = 2
    OUT_OF_TURN = 3
    FLASH_FAILED = 4
    FOREIGN = 5
    ABSENT = 6


_COMPLAINTS = {
    Status.FULL: "The device's store is full. Forget someone first.",
    Status.NOT_FOUND: "The device has learnt nobody of that name.",
    Status.OUT_OF_TURN: "The device was reset while it learnt, and has kept nothing of it. Try again.",
    Status.FLASH_FAILED: "The device could not write or erase its flash. It may be worn or protected.",
    Status.FOREIGN: "The device's store was written by another version of robust, and has been left as it "
    "is. Forget everyone, then learn them again.",
    Status.ABSENT: "This image reaches into the flash sectors that hold learnt people (from 256 KiB), so "
    "the device cannot learn or forget. Build it with fewer photos.",
}


class Inventory(NamedTuple):
    templates: int
    capacity: int
    health: Status


class Record(NamedTuple):
    name: bytes
    template: bytes
    cohort_offset: int

    def __repr__(self) -> str:
        return "Record(...)"  # personal data


def take_inventory(device: "Device") -> Inventory:
    templates, capacity, health, _ = device.ask([Request(Command.COUNT)])[0].payload
    return Inventory(templates, capacity, Status(health))


def read_records(device: "Device") -> list[Record]:
    requests = [Request(Command.READ, index) for index in range(take_inventory(device).templates)]
    fields = (_RECORD.unpack(response.payload) for response in device.ask(requests, paced=False))
    return [Record(name.rstrip(b"\0"), template, cohort_offset) for name, template, cohort_offset in fields]


def enrol_requests(name: bytes, templates: Sequence[bytes], cohort_offsets: Sequence[int]) -> list[Request]:
    return [Request(Command.BEGIN, len(templates), _frame(name))] + [
        Request(Command.ADD, photo | (cohort_offset & 0xFFFF) << 16, _frame(template))
        for photo, (template, cohort_offset) in enumerate(zip(templates, cohort_offsets, strict=True))
    ]


def forget_request(name: bytes) -> Request:
    return Request(Command.FORGET, 0, _frame(name))


def carry_out(device: "Device", requests: Sequence[Request]) -> None:
    usual_timeout_s, device.timeout_s = device.timeout_s, max(device.timeout_s, ERASING_TIMEOUT_S)
    try:
        for response in device.ask(requests):
            check(Status(response.payload[0]))
    finally:
        device.timeout_s = usual_timeout_s


def check(status: Status) -> None:
    if status is not Status.OK:
        raise FacehilError(_COMPLAINTS[status])


def _frame(data: bytes) -> Frame:
    return Frame(ROWS, COLUMNS, data.ljust(FRAME_BYTES, b"\0"))
