"""Exchanges over a byte stream that runs in wall time."""

import time
from abc import abstractmethod
from collections.abc import Sequence

from facehil.targets.base import Answer, Exchange, Target, wire_time_s

_GRACE_S = 0.5  # a busy host or a USB bridge delays a reply that the firmware sent on time
_MOST_UNREAD_BYTES = 16 << 20


class StreamTarget(Target):
    def __init__(self, baud: int) -> None:
        self.baud = baud
        self._unread = bytearray()

    @abstractmethod
    def _write(self, data: bytes, timeout_s: float) -> None:
        """Queue the bytes, or as many as the other end takes in that time."""

    @abstractmethod
    def _read(self, timeout_s: float) -> bytes:
        """Whatever has arrived, as soon as there is any. It may return early with nothing."""

    def exchange(self, exchanges: Sequence[Exchange], paced: bool = True) -> list[Answer]:
        answers = []
        for exchange in exchanges:
            answers.append(self._exchange(exchange, _GRACE_S))
            if not answers[-1].complete:
                break
        return answers

    def listen(self, duration_s: float) -> bytes:
        return self._exchange(Exchange(count=_MOST_UNREAD_BYTES, timeout_s=duration_s), 0).received

    def _exchange(self, exchange: Exchange, grace_s: float) -> Answer:
        allowed_s = wire_time_s(len(exchange.send), self.baud) + exchange.timeout_s + grace_s
        deadline = time.monotonic() + allowed_s
        if exchange.send:
            self._write(exchange.send, allowed_s)
        searched = 0
        while (end := self._end_of_reply(exchange, searched)) is None:
            left_s = deadline - time.monotonic()
            if left_s <= 0 or len(self._unread) > _MOST_UNREAD_BYTES:
                return Answer(self._take(len(self._unread)), complete=False)
            searched = max(len(self._unread) - len(exchange.until), 0)
            self._unread += self._read(left_s)
        return Answer(self._take(end), complete=True)

    def _end_of_reply(self, exchange: Exchange, searched: int) -> int | None:
        if not exchange.until:
            return exchange.count if len(self._unread) >= exchange.count else None
        start = self._unread.find(exchange.until, searched)
        return start + len(exchange.until) if start >= 0 else None

    def _take(self, count: int) -> bytes:
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken
