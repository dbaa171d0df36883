"""The page that draws accuracy against each cost."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from markupsafe import Markup

from facehil.ranking.result import COSTS, Entrant, Ranking
from facehil.report.page import write_page
from facehil.report.plots import COLOURS, INK, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FRONT_COLOUR, _BEST_COLOUR, _LIMIT_COLOUR, _OTHER_COLOUR = COLOURS[0], COLOURS[2], COLOURS[3], COLOURS[9]
# Where a label may go, in points from its marker, in order of preference.
_LABEL_OFFSETS = [(12, 10), (12, -10), (-12, 10), (-12, -10)] + [
    (x, y) for y in range(-22, -80, -12) for x in (12, -12)
]


def write_ranking_page(ranking: Ranking, path: Path) -> None:
    plots = {key: _trade_off(ranking, key) for key in ranking.costs}
    write_page(path, "ranking.html", ranking=ranking, costs=COSTS, plots=plots)


def _trade_off(ranking: Ranking, key: str) -> Markup:
    from matplotlib.ticker import LogLocator, PercentFormatter

    cost, front, limit = COSTS[key], ranking.front(key), ranking.limits.get(key)
    with plot(f"Rank-1 against {cost.title}", width_in=10, height_in=3.8) as drawing:
        axes = drawing.axes
        for entrant in ranking.entrants:
            x, rank1 = entrant.costs[key], entrant.rank1
            colour = _FRONT_COLOUR if entrant in front else _OTHER_COLOUR
            axes.plot([x, x], [rank1.low, rank1.high], color=colour, alpha=0.25)
            axes.plot(
                x, rank1.value, "o", color=colour, markerfacecolor=colour if entrant in front else "none"
            )
            if entrant is ranking.best:
                axes.plot(
                    x,
                    rank1.value,
                    "o",
                    color=_BEST_COLOUR,
                    markerfacecolor="none",
                    markersize=13,
                    markeredgewidth=2,
                )
        spanned = [entrant.costs[key] for entrant in ranking.entrants] + ([limit] if limit else [])
        left, right = min(spanned) / 1.5, max(spanned) * 1.5
        steps = [(entrant.costs[key], entrant.rank1.value) for entrant in front] + [
            (right, front[-1].rank1.value)
        ]
        axes.step(*zip(*steps, strict=True), where="post", color=_FRONT_COLOUR, linewidth=1)
        if limit:
            axes.axvspan(limit, right, color=_LIMIT_COLOUR, alpha=0.08, linewidth=0)
            axes.axvline(limit, color=_LIMIT_COLOUR, linestyle="--", linewidth=1)
        axes.set(xscale="log", xlim=(left, right), xlabel=f"{cost.title}, {cost.unit}", ylabel="rank-1")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.margins(y=0.15)
        axes.set_yticks(
            [
                tick
                for tick in axes.get_yticks()
                if max(axes.get_ylim()[0], 0) <= tick <= min(axes.get_ylim()[1], 1.001)
            ]
        )
        if key == "time_ms":
            per_ms = (front[0].cycles_worst or 0) / front[0].costs[key]
            top = axes.secondary_xaxis(
                "top", functions=(partial(np.multiply, per_ms), partial(np.multiply, 1 / per_ms))
            )
            top.set_xlabel(f"{ranking.setting['cycles_source']} cycles")
            top.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            top.xaxis.set_major_formatter("{x:,.0f}")
            top.minorticks_off()
        _label(axes, ranking.ordered, key)
    return drawing.svg


def _label(axes: "Axes", entrants: list[Entrant], key: str) -> None:
    """Each name goes in the first place where it covers no marker and no other name."""
    from matplotlib.transforms import Bbox

    cast("Figure", axes.figure).draw_without_rendering()
    points = [(entrant.costs[key], entrant.rank1.value) for entrant in entrants]
    taken = [Bbox([pixel, pixel]).padded(6) for pixel in axes.transData.transform(points)]
    for entrant, point in zip(entrants, points, strict=True):
        label = axes.annotate(
            entrant.name.rpartition(":")[2], point, (0, 0), textcoords="offset points", va="center"
        )
        for across, rise in _LABEL_OFFSETS:
            label.set(position=(across, rise), horizontalalignment="left" if across > 0 else "right")
            box = label.get_window_extent()
            if (
                not box.count_overlaps(taken)
                and axes.bbox.contains(*box.min)
                and axes.bbox.contains(*box.max)
            ):
                break
        taken.append(box)
        leader = {"arrowstyle": "-", "color": INK, "alpha": 0.5, "linewidth": 0.6, "shrinkA": 1, "shrinkB": 3}
        axes.annotate("", point, (across, rise), textcoords="offset points", arrowprops=leader)
