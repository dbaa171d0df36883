"""Matplotlib figures as inline SVG that follows the page's light or dark colours."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Legible on both backgrounds. style.css has the same colours as --c0 to --c9.
COLOURS = (
    "#3d84d6", "#e08423", "#2fa273", "#d9536b", "#9570d6",
    "#20a3b8", "#b39a1f", "#d268b5", "#9a7456", "#7f8b99",
)  # fmt: skip
# Draw in this colour to get the page's text colour.
INK = "#010203"

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "facehil",
    "font.size": 10,
    "text.parse_math": False,  # labels may be users' text
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.12,
    "legend.frameon": False,
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color"), INK
    ),
}


@dataclass
class Plot:
    axes: "Axes"
    svg: Markup  # filled when the `plot` block ends


@contextmanager
def plot(description: str, width_in: float = 5.6, height_in: float = 3.6) -> Iterator[Plot]:
    """Draw on `.axes` inside the block; afterwards, hand `.svg` to a template."""
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    with matplotlib.rc_context(_STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}):
        figure = Figure(figsize=(width_in, height_in), layout="constrained")
        drawing = Plot(figure.add_subplot(), Markup())
        yield drawing
        for axis in (drawing.axes.xaxis, drawing.axes.yaxis):
            if isinstance(axis.get_major_formatter(), matplotlib.ticker.LogFormatter):
                axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
                axis.set_minor_formatter(NullFormatter())
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    body = text.getvalue().partition("<svg")[2].replace(INK, "currentColor")
    drawing.svg = Markup('<svg class="plot" role="img" aria-label="{}"').format(description) + Markup(body)
