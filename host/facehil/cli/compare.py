"""`facehil compare` and `facehil accept`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from facehil.cli import options
from facehil.errors import FacehilError

_RESULTS = "a summary.json, a report's folder or the baseline folder"


def compare(
    old: Annotated[Path, typer.Argument(help=f"The earlier run: {_RESULTS}.")] = Path("reports/baseline"),
    new: Annotated[Path, typer.Argument(help="The later run.")] = Path("reports/latest"),
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: options.AsJson = False,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if a figure got worse.")] = False,
) -> None:
    """Show what changed between two runs, and why."""
    from facehil.results import comparison
    from facehil.results.comparison_text import as_markdown, as_text
    from facehil.results.record import read_record

    # A project has no baseline folder until its first run is accepted.
    earlier = [] if old.name == "baseline" and not old.exists() else read_record(old).figures
    if not (later := read_record(new).figures):
        raise FacehilError(f"{new} holds no figures. Run `robot robot/` first.")
    result = comparison.compare(earlier, later)
    if as_json:
        changes = [
            {
                "id": change.new.id,
                "old": change.old.measured.value,
                "new": change.new.measured.value,
                "verdict": change.verdict,
                "parts": dict(change.changed_parts),
                "answers": {probe: [was, now] for probe, was, now in change.changed_answers},
            }
            for change in result.changes
        ]
        unmatched = [figure.id for figure in result.unmatched]
        print(
            json.dumps({"regressions": len(result.regressions), "changes": changes, "unmatched": unmatched})
        )
    else:
        print(as_markdown(result) if markdown else as_text(result))
    if check and result.regressions:
        raise typer.Exit(1)


def accept(
    run: Annotated[
        Path | None, typer.Argument(help="A summary.json or its folder. [default: the latest]")
    ] = None,
    reports: Annotated[Path, typer.Option(help="The project's reports folder.")] = Path("reports"),
) -> None:
    """Make a run the baseline that later runs are compared with."""
    from facehil.results import baseline
    from facehil.results.record import read_record

    for path in baseline.accept(read_record(run or reports / "latest"), reports):
        print(f"Wrote {path}. Commit it.")
