"""Loops in the flow of control that a run really took. A backward jump alone is often only shared code."""

from collections import defaultdict
from collections.abc import Iterable


def find_loops(edges: Iterable[tuple[int, int]]) -> dict[int, set[int]]:
    """The addresses in each loop, by the address of its head. Edges go from an instruction to the next."""
    after: dict[int, list[int]] = defaultdict(list)
    before: dict[int, list[int]] = defaultdict(list)
    for source, target in sorted(edges):
        after[source].append(target)
        before[target].append(source)

    loops = {}
    visited: dict[int, int] = {}
    for root in sorted(after):
        trail = [] if root in visited else [root]
        while trail:
            order = visited.setdefault(trail[-1], len(visited))
            unvisited = [target for target in after[trail[-1]] if target not in visited]
            if unvisited:
                trail.append(unvisited[0])
                continue
            # All that was visited since this address descends from it; what of that leads back is its loop.
            head = trail.pop()
            body: set[int] = set()
            pending = [head]
            while pending:
                descendants = (source for source in before[pending.pop()] if visited.get(source, -1) >= order)
                found = set(descendants) - body
                body |= found
                pending += found
            if body:
                loops[head] = body
    return loops
