"""The enrolled people and what a recogniser learnt about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from facehil.link.messages import GROUP_NAMES, UNSCORED


@dataclass(frozen=True, eq=False)
class Gallery:
    """Patterns are numbered group by group: the front thread's first, then the left's and the right's."""

    recogniser: str
    people: tuple[str, ...]
    person_of_pattern: NDArray[np.uint16]  # indexes `people`
    group_sizes: tuple[int, ...]
    arrays: Mapping[str, np.ndarray] = field(repr=False)  # the recogniser's templates and model
    threshold: int = UNSCORED + 1  # the least confidence that names a person

    @property
    def pattern_count(self) -> int:
        return len(self.person_of_pattern)

    def group_slice(self, group: int) -> slice:
        first = sum(self.group_sizes[:group])
        return slice(first, first + self.group_sizes[group])

    def person(self, pattern: int) -> str:
        return self.people[self.person_of_pattern[pattern]]


def numbered(names: Sequence[str]) -> tuple[tuple[str, ...], NDArray[np.uint16]]:
    """The people, in the order in which they first occur, and each name's place among them."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return tuple(numbers), np.array([numbers[name] for name in names], np.uint16)


def even_group_sizes(pattern_count: int) -> tuple[int, ...]:
    """Equal shares for the threads, for a recogniser whose groups are not poses."""
    return tuple(len(share) for share in np.array_split(np.arange(pattern_count), len(GROUP_NAMES)))
