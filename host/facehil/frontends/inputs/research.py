"""The research sets that some suites use. Their terms keep them out of the package."""

import os
import re
from pathlib import Path

from facehil.errors import FacehilError, NotSelectedError

_LIGHT = re.compile(r"A([+-]\d+)E([+-]\d+)")


def research_folder(name: str) -> Path:
    """The set `name`, such as yaleb, in the folder that FACEHIL_DATA names."""
    root = os.environ.get("FACEHIL_DATA")
    if not root or not Path(root, name).is_dir():
        raise NotSelectedError(f"This needs the research set {name}, in the folder that FACEHIL_DATA names.")
    return Path(root, name)


def light_degrees(path: Path) -> int:
    """The larger of a Yale B light's azimuth and elevation. The ambient photo counts as lit from behind."""
    if "ambient" in path.stem.lower():
        return 180
    if not (angles := _LIGHT.search(path.stem)):
        raise FacehilError(f"{path} does not name its light as Yale B does, such as A+035E-20.")
    return max(abs(int(angle)) for angle in angles.groups())
