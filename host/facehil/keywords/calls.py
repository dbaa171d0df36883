"""Keywords that call the firmware's own functions."""

from contextlib import suppress
from typing import Any

from robotlibcore import keyword

from facehil.firmware import Cost
from facehil.firmware.calls import LIMIT_INSTRUCTIONS
from facehil.keywords.rig import Topic


class CallKeywords(Topic):
    tag = "own firmware"

    @keyword
    def call_function(
        self, function: str, *arguments: Any, timed: bool = True, limit_instructions: int = LIMIT_INSTRUCTIONS
    ) -> int | float | None:
        """Calls a function from wherever the core is, and returns its result.

        Firmware that has not run yet starts up first. An argument is a number or, for a pointer, a symbol's
        name or bytes in a variable. With ``timed=False`` it runs several times as fast.

        | ${crc} = | `Call Function` | checksum | line | 5 |
        """
        options: dict[str, Any] = {"timed": timed, "limit_instructions": limit_instructions}
        return self.rig.firmware.call(function, *map(_as_argument, arguments), **options).value

    @keyword
    def measure_call(
        self, function: str, *arguments: Any, limit_instructions: int = LIMIT_INSTRUCTIONS
    ) -> Cost:
        """Returns the cost of `Call Function`, for `Cycles Should Be At Most`."""
        self.rig.abandon_recording()
        return self.rig.firmware.measure_call(
            function, *map(_as_argument, arguments), limit_instructions=limit_instructions
        )


def _as_argument(argument: Any) -> Any:
    """Text that starts as a number does is one. Any other names a symbol."""
    if isinstance(argument, str) and not argument.isidentifier():
        with suppress(ValueError):
            return int(argument, 0)
        with suppress(ValueError):
            return float(argument)
    return argument
