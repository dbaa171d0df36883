"""The page that shows how each linkage clusters a gallery."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup
from scipy.cluster.hierarchy import dendrogram

from facehil.frontends.face import Face
from facehil.recognisers.classic.cbir import LINKAGES, Cbir
from facehil.results.page import write_page
from facehil.results.plots import COLOURS, INK, plot


def write_dendrograms(path: Path, faces: Sequence[Face], names: Sequence[str]) -> None:
    """The page has counts and distances only: no names and no templates."""
    sections = []
    for linkage in LINKAGES:
        recogniser = Cbir(linkage)
        gallery = recogniser.enrol(faces, names)
        clusters = np.split(gallery.person_of_pattern, gallery.arrays["cluster_ends"][:-1])
        sections.append(
            {
                "linkage": linkage,
                "clusters": len(clusters),
                "searched": recogniser.tables(gallery)["searched_clusters"],
                "largest": max(map(len, clusters)),
                "lone": sum(len(cluster) == 1 for cluster in clusters),
                "purity": sum(np.bincount(cluster).max() for cluster in clusters) / len(faces),
                "svg": _draw(recogniser.tree(gallery), len(clusters), linkage) if len(faces) > 1 else "",
            }
        )
    write_page(path, "papers/dendrograms.html", sections=sections, faces=len(faces), people=len(set(names)))


def _draw(tree: np.ndarray, clusters: int, linkage: str) -> Markup:
    faces = len(tree) + 1
    merges = faces - clusters
    # A merge below the cut takes the colour of the cluster that it ends up in.
    colours: dict[int, str] = {}
    tops = 0
    for merge in reversed(range(merges)):
        if faces + merge not in colours:
            colours[faces + merge], tops = COLOURS[tops % (len(COLOURS) - 1)], tops + 1
        colours |= dict.fromkeys(tree[merge, :2].astype(int).tolist(), colours[faces + merge])
    with plot(f"Dendrogram of {linkage} linkage", width_in=11, height_in=3.2) as drawing:
        axes = drawing.axes
        dendrogram(tree, ax=axes, no_labels=True, link_color_func=lambda node: colours.get(node, COLOURS[-1]))
        axes.axhline(tree[max(merges - 1, 0) : merges + 1, 2].mean(), color=INK, linestyle="--", linewidth=1)
        axes.set(xlabel="enrolled faces", ylabel="Manhattan distance")
        axes.set_ylim(bottom=0.9 * tree[0, 2])
        for lines in axes.collections:
            lines.set(linewidth=1)
    return drawing.svg
