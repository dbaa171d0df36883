"""Finds a board or a chip by name or path, and validates its file."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from facehil.chip.model import Board, Chip
from facehil.errors import FacehilError
from facehil.util.files import read_limited
from facehil.util.paths import SIM_DIR

BOARDS_DIR = SIM_DIR / "boards"
DEFAULT_BOARD = "nucleo_f401re"
MAX_FILE_BYTES = 2**20
Model = TypeVar("Model", Board, Chip)


def load_board(platform: str | Path | None = None) -> Board:
    """A bundled board or a TOML file. Any other name is a Renode platform's, and gets no UART."""
    name = str(platform or DEFAULT_BOARD).removeprefix("@")
    path = Path(name)
    if path.suffix.lower() == ".toml":
        return _read_board(path)
    if path.is_file():
        return Board(path.stem, load_chip(), str(path.absolute())) if platform else _bundled()[name]
    return _bundled().get(name.lower()) or Board(path.stem, load_chip(), name)


def load_chip(name_or_path: str | Path | None = None) -> Chip:
    """A bundled chip by name, or the one in a TOML file: a board's, or one that has only a chip's keys."""
    chips = {board.chip.name.lower(): board.chip for board in _bundled().values()}
    if found := chips.get(str(name_or_path).lower()) if name_or_path else load_board().chip:
        return found
    if not (path := Path(name_or_path or "")).is_file():
        raise FacehilError(
            f"There is no chip '{name_or_path}'. Name one of {', '.join(chips)}, or a TOML file."
        )
    facts = _read_toml(path)
    return _read_board(path).chip if "chip" in facts else _validate(Chip, facts, path)


@cache
def _bundled() -> dict[str, Board]:
    default = _read_board(BOARDS_DIR / f"{DEFAULT_BOARD}.toml")
    return {path.stem: _read_board(path, default.chip) for path in sorted(BOARDS_DIR.glob("*.toml"))}


def _read_board(path: Path, default_chip: Chip | None = None) -> Board:
    """With no chip of its own, a board is timed as the default one."""
    facts = {"name": path.stem} | _read_toml(path)
    board = _validate(
        Board, facts if "chip" in facts else facts | {"chip": default_chip or load_chip()}, path
    )
    files = (folder / (board.platform or "") for folder in (path.parent.absolute(), SIM_DIR / "platforms"))
    return replace(board, platform=next(map(str, filter(Path.is_file, files)), board.platform))


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_limited(path, MAX_FILE_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise FacehilError(f"{path} is not TOML: {error}") from error


def _validate(model: type[Model], facts: dict[str, Any], path: Path) -> Model:
    from pydantic import TypeAdapter, ValidationError
    from pydantic_core import to_json

    try:  # through JSON, since strict validation makes no dataclass from a dictionary
        return TypeAdapter(model).validate_json(to_json(facts))
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("unknown key" if fault["type"] == "unexpected_keyword_argument" else fault["msg"].lower())
            for fault in error.errors()
        )
        raise FacehilError(
            f"{path} does not describe a {model.__name__.lower()}: {'; '.join(faults)}. "
            f"{BOARDS_DIR / DEFAULT_BOARD}.toml shows the form."
        ) from None
