"""A ranking as a table for the terminal."""

from facehil.ranking.result import COSTS, Candidate, Ranking


def as_text(ranking: Ranking) -> str:
    width = max(len("recogniser"), *(len(candidate.name) for candidate in ranking.candidates))
    heads = "".join(f"{cost.title} {cost.unit} ".rjust(12) for cost in ranking.costs.values())
    return "\n".join(
        [
            ranking.summary,
            "",
            f"{'recogniser':{width}}{'rank-1':>8}{'EER':>8}{heads}".rstrip(),
            *(
                f"{candidate.name:{width}}{_cells(ranking, candidate)}".rstrip()
                for candidate in ranking.ordered
            ),
            "",
            "* A best trade-off: no other is as accurate for less of this, or more accurate for the same.",
            *ranking.notes,
            *(f"{name} is left out: {reason}" for name, reason in ranking.left_out.items()),
            "",
            ranking.answer(),
        ]
    )


def _cells(ranking: Ranking, candidate: Candidate) -> str:
    cells = f"{candidate.rank1.value:8.1%}" + (
        "-".rjust(8) if candidate.eer is None else f"{candidate.eer:8.1%}"
    )
    for key, cost in ranking.costs.items():
        star = "*" if candidate in ranking.front(key) else " "
        cells += f"{candidate.costs[key]:11,.{cost.decimals}f}{star}"
    over = [COSTS[key].title for key in ranking.limits_exceeded(candidate)]
    return f"{cells}  over on {', '.join(over)}" if over else cells
