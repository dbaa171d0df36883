"""The table of recognisers. They are imported on demand, so that the command line starts quickly."""

from __future__ import annotations

import pkgutil
import runpy
from pathlib import Path
from typing import TYPE_CHECKING

from facehil.errors import FacehilError

if TYPE_CHECKING:
    from facehil.recognisers.base import Recogniser
    from facehil.recognisers.gallery import Gallery

BUILT_IN = {
    "paper": "facehil.recognisers.bits.paper:Paper",
    "wisard": "facehil.recognisers.bits.wisard:Wisard",
    "cascade": "facehil.recognisers.cascade.recogniser:Cascade",
    "robust": "facehil.recognisers.robust.recogniser:Robust",
    "lbp": "facehil.recognisers.classic.lbp:Lbp",
    "cbir": "facehil.recognisers.classic.cbir:Cbir",
    "lbph": "facehil.recognisers.classic.lbph:Lbph",
    "eigen": "facehil.recognisers.classic.eigen_fisher:Eigen",
    "fisher": "facehil.recognisers.classic.eigen_fisher:Fisher",
}


def load_recogniser(name: str) -> Recogniser:
    """A built-in recogniser, or the user's own as `FILE.py:CLASS`."""
    if name in BUILT_IN:
        return pkgutil.resolve_name(BUILT_IN[name])()
    file, _, class_name = name.rpartition(":")
    if not file.endswith(".py"):
        raise FacehilError(f"No recogniser is called {name!r}. Use {', '.join(BUILT_IN)} or FILE.py:CLASS.")
    if not Path(file).is_file():
        raise FacehilError(f"The recogniser's file {file} does not exist.")
    defined = runpy.run_path(str(Path(file).absolute()))  # so that it can name its kernel from __file__
    if class_name not in defined:
        raise FacehilError(f"{file} defines no class {class_name}.")
    return defined[class_name]()


def recogniser_of(gallery: Gallery, named: str | None) -> Recogniser:
    # Only the user may name a Python file to run; a gallery may have come from anywhere.
    if named is None and gallery.recogniser not in BUILT_IN:
        raise FacehilError(
            f"The gallery was made by {gallery.recogniser!r}, which is not built in. "
            "Name it with --recogniser FILE.py:CLASS."
        )
    method = load_recogniser(named or gallery.recogniser)
    if method.name != gallery.recogniser:
        raise FacehilError(f"The gallery was made by {gallery.recogniser!r}, not by {method.name!r}.")
    try:
        method.scorer(gallery)
    except (LookupError, ValueError, TypeError) as error:
        raise FacehilError(
            f"The gallery is not as this version of {method.name} makes it. Enrol again."
        ) from error
    return method
