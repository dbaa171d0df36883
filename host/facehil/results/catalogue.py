"""The papers' figures and our budgets, as data beside the suites."""

import math
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from facehil.errors import FacehilError
from facehil.results.figure import Context, Definition
from facehil.util.files import read_limited

MAX_FILE_BYTES = 16 * 2**20
# The words of a budget's key, beside the names of data sets and images. A run has one of each kind.
_KINDS = (
    {"renode", "pyrenode", "qemu", "serial", "host"},
    {"stand-in", "zephyr", "freertos", "threadx"},
    {"ziglang", "clang", "gcc"},
)
_OTHER_WORDS = {"any", "none", "unknown"}


def read_catalogue(folders: Iterable[Path]) -> dict[str, dict[str, Any]]:
    """The table `[name]` of `file.toml` defines the figure `file.name`. Hidden files are editors' litter."""
    entries = {}
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]"))):
        try:
            tables = tomllib.loads(read_limited(path, MAX_FILE_BYTES).decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise FacehilError(f"{path} is not valid TOML in UTF-8: {error}") from error
        for name, entry in tables.items():
            if not isinstance(entry, dict):
                raise FacehilError(f"{path}: {name} stands outside any figure's [table].")
            entries[f"{path.stem}.{name}"] = entry
    return entries


def define(
    figure_id: str, entry: Mapping[str, Any], context: Context, known_data: Collection[str] = ()
) -> Definition:
    """`known_data` names the data sets and images of other runs, which a table of budgets may name too."""
    settings = {"title": figure_id, **entry}
    for key in ("at_most", "at_least"):
        if isinstance(settings.get(key), dict):
            settings[key] = _for_context(
                f"{key} of the figure {figure_id}", settings[key], context, known_data
            )
    for key in ("at_most", "at_least", "tolerance", "noise"):
        if settings.get(key) is not None and not _is_number(settings[key]):
            raise FacehilError(f"The figure {figure_id} needs a number for {key}, not {settings[key]!r}.")
    for key in ("title", "unit", "note", "summary", "better"):
        if not isinstance(settings.get(key, ""), str):
            raise FacehilError(f"The figure {figure_id} needs text in quotes for {key}.")
    # Taken for a plain unit, "Share" would make the tolerance a fraction and no longer a difference.
    for key in ("unit", "better"):
        if (word := settings.get(key, "").strip(" .").casefold()) in ("share", "lower", "higher"):
            settings[key] = word
    if not _is_number(settings.get("headline", 0)):
        raise FacehilError(f"The figure {figure_id} needs a number for headline.")
    if settings.get("better", "") not in ("lower", "higher", ""):
        raise FacehilError(f'The figure {figure_id} needs "lower" or "higher" for better.')
    if unknown := settings.keys() - Definition.__dataclass_fields__.keys():
        known = ", ".join(Definition.__dataclass_fields__)
        raise FacehilError(f"The figure {figure_id} has the unknown key {min(unknown)}. There are: {known}.")
    return Definition(**settings)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and not math.isnan(value)


def data_words(context: Context) -> set[str]:
    """A user's folder that is called as a built-in set is must not get that set's budgets."""
    names = {f"data:{context.data}", PurePosixPath(context.image).name}
    names.add(f"{context.data}-{context.data_version}" if context.data_version else context.data)
    return set(" ".join(names).casefold().split())


def _for_context(
    what: str, limits: Mapping[str, float], context: Context, known_data: Collection[str]
) -> float | None:
    """A key is words that must all describe the run, such as "stand-in gcc". The longest that fits wins."""
    described = f"{context.target} {context.kernel} {context.compiler.split()[0]} any"
    words = set(described.casefold().split()) | data_words(context)
    known = words.union(*_KINDS, _OTHER_WORDS, known_data)
    keys = {key: set(key.casefold().split()) for key in limits}
    for key, needed in keys.items():
        if unknown := [word for word in needed - known if not word.startswith("data:")]:
            listed = ", ".join(sorted(word for word in known if not word.startswith("data:")))
            raise FacehilError(
                f"The {what} has the unknown key {min(unknown)}. There are: {listed}. "
                "Write a folder of your own faces as data:NAME."
            )
        if any(len(needed & kind) > 1 for kind in _KINDS):
            raise FacehilError(f"The {what} has the key {key!r}, which no run can fit. Make it two keys.")
        if not _is_number(limits[key]):
            raise FacehilError(f"The {what} needs a number for {key}, not {limits[key]!r}.")
    if not keys:
        raise FacehilError(f"The {what} is an empty table.")
    fitting = [key for key in keys if keys[key] <= words]
    return limits[max(fitting, key=lambda key: len(keys[key] - {"any"}))] if fitting else None
