"""The measured recognisers, their trade-offs, and the best within some limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from facehil.chip import Chip
from facehil.evaluation import Evaluation
from facehil.recognisers.build import Image
from facehil.results.rates import Estimate

KB = 1024


class Resource(NamedTuple):
    title: str
    unit: str
    decimals: int


# By JSON key.
COSTS = {
    "time_ms": Resource("time", "ms", 2),
    "flash_kb": Resource("flash", "kB", 1),
    "sram_kb": Resource("SRAM", "kB", 1),
}


@dataclass(frozen=True)
class Candidate:
    name: str
    detector: str
    rank1: Estimate
    eer: float | None
    cycles_worst: int | None
    flash_bytes: int
    sram_bytes: int
    costs: Mapping[str, float]  # without time on a target that cannot count cycles

    @classmethod
    def of(cls, name: str, evaluation: Evaluation, image: Image, chip: Chip) -> "Candidate":
        rank1, eer = evaluation.figures["rank1"], evaluation.figures["eer"]
        assert rank1
        cycles, sizes = evaluation.run.cycles_worst, (image.flash_bytes, image.sram_bytes)
        costs = {} if cycles is None else {"time_ms": chip.milliseconds(cycles)}
        costs |= {"flash_kb": image.flash_bytes / KB, "sram_kb": image.sram_bytes / KB}
        return cls(name, evaluation.detector, rank1, eer and eer.value, cycles, *sizes, costs)


@dataclass(frozen=True)
class Ranking:
    candidates: list[Candidate]
    left_out: dict[str, str]  # by recogniser: why it could not be ranked
    limits: Mapping[str, float]  # by cost
    setting: Mapping[str, object]  # the target, kernel, chip and split, by JSON key
    summary: str
    notes: list[str]
    skipped: list[str]
    faulty: list[str]  # those left out because the device failed or differed from the reference

    @property
    def ordered(self) -> list[Candidate]:
        """The most accurate first; of equals, the quickest, and then the smallest."""
        return sorted(
            self.candidates, key=lambda candidate: (-candidate.rank1.value, *candidate.costs.values())
        )

    @property
    def costs(self) -> dict[str, Resource]:
        return {key: cost for key, cost in COSTS.items() if all(key in e.costs for e in self.candidates)}

    def front(self, key: str) -> list[Candidate]:
        """The best trade-offs, cheapest first: those that no other equals on both counts and beats on one."""
        points = [(candidate.costs[key], -candidate.rank1.value) for candidate in self.ordered]
        unbeaten = [
            candidate
            for candidate, own in zip(self.ordered, points, strict=True)
            if not any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in points)
        ]
        return unbeaten[::-1]

    def fronts_of(self, candidate: Candidate) -> list[str]:
        return [key for key in self.costs if candidate in self.front(key)]

    def limits_exceeded(self, candidate: Candidate) -> list[str]:
        return [key for key, limit in self.limits.items() if candidate.costs[key] > limit]

    @property
    def best(self) -> Candidate | None:
        return next((candidate for candidate in self.ordered if not self.limits_exceeded(candidate)), None)

    def answer(self) -> str:
        limits = [
            f"{self.limits[key]:,g} {cost.unit}" + f" of {cost.title}" * (key != "time_ms")
            for key, cost in COSTS.items()
            if key in self.limits
        ]
        within = f" within {' and '.join(limits)}" if limits else ""
        if not (best := self.best):
            return f"No recogniser stays{within}."
        close = [
            e.name
            for e in self.ordered
            if e is not best and not self.limits_exceeded(e) and e.rank1.value >= best.rank1.low
        ]
        doubt = f" Its 95% interval also holds {', '.join(close)}." if close else ""
        return f"The most accurate{within} is {best.name}, at {best.rank1.value:.1%} rank-1.{doubt}"

    def as_json(self) -> dict[str, object]:
        return {
            **self.setting,
            "limits": dict(self.limits),
            "best": self.best.name if self.best else None,
            "recognisers": [
                {
                    "recogniser": candidate.name,
                    "detector": candidate.detector,
                    "rank1": candidate.rank1.value,
                    "rank1_interval": [candidate.rank1.low, candidate.rank1.high],
                    "eer": candidate.eer,
                    "cycles_worst": candidate.cycles_worst,
                    "time_ms": candidate.costs.get("time_ms"),
                    "flash_bytes": candidate.flash_bytes,
                    "sram_bytes": candidate.sram_bytes,
                    "best_trade_off_for": self.fronts_of(candidate),
                    "over_limits": self.limits_exceeded(candidate),
                }
                for candidate in self.ordered
            ],
            "left_out": self.left_out,
            "notes": self.notes,
        }
