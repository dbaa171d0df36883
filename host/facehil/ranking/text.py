"""A ranking as a table for the terminal."""

from facehil.ranking.result import COSTS, Entrant, Ranking


def as_text(ranking: Ranking) -> str:
    width = max(len("recogniser"), *(len(entrant.name) for entrant in ranking.entrants))
    heads = "".join(f"{cost.title} {cost.unit} ".rjust(12) for cost in ranking.costs.values())
    return "\n".join(
        [
            ranking.summary,
            "",
            f"{'recogniser':{width}}{'rank-1':>8}{'EER':>8}{heads}".rstrip(),
            *(f"{entrant.name:{width}}{_cells(ranking, entrant)}".rstrip() for entrant in ranking.ordered),
            "",
            "* A best trade-off: no other is as accurate for less of this, or more accurate for the same.",
            *ranking.notes,
            *(f"{name} is left out: {reason}" for name, reason in ranking.left_out.items()),
            "",
            ranking.answer(),
        ]
    )


def _cells(ranking: Ranking, entrant: Entrant) -> str:
    cells = f"{entrant.rank1.value:8.1%}" + ("-".rjust(8) if entrant.eer is None else f"{entrant.eer:8.1%}")
    for key, cost in ranking.costs.items():
        star = "*" if entrant in ranking.front(key) else " "
        cells += f"{entrant.costs[key]:11,.{cost.decimals}f}{star}"
    over = [COSTS[key].title for key in ranking.limits_passed(entrant)]
    return f"{cells}  over on {', '.join(over)}" if over else cells
