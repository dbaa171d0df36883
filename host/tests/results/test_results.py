import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from facehil.cli import app
from facehil.errors import FacehilError
from facehil.results import baseline
from facehil.results.catalogue import define
from facehil.results.comparison import Change, compare
from facehil.results.figure import Context, Definition, Figure, Measurement
from facehil.results.record import EndedTest, Record, read_record, write_record
from facehil.results.report import write_report

CONTEXT = Context("renode", "stand-in", "gcc 12.2.1", "orl")
MARKUP = "<script>a|b</script>"


def figure(value, name="x.cycles", unit="cycles", better="lower", context=CONTEXT, **details):
    definition = Definition("Cost", unit, better=better, tolerance=0.01, at_least=0)
    return Figure(name, "Suite", context, definition, Measurement(value, **details))


@pytest.mark.parametrize(
    ("old", "new", "kind", "verdict"),
    [
        (1000, 1010, {}, "within tolerance"),
        (1000, 1011, {}, "worse"),
        (1000, 989, {}, "better"),
        (0, 1, {}, "worse"),
        (0.5, 0.49, {"unit": "share", "better": "higher"}, "within tolerance"),
        (0.5, 0.489, {"unit": "share", "better": "higher"}, "worse"),
        (1, 9, {"better": ""}, "changed"),
        (5, 5, {}, "same"),
    ],
)
def test_tolerances(old, new, kind, verdict):
    assert Change(figure(old, **kind), figure(new, **kind)).verdict == verdict


def test_what_grew_most_is_named_first():
    old = figure(30, parts={"same": 10, "shrunk": 10, "grown": 10}, answers={"a.png": "Ann", "b.png": "Bo"})
    new = figure(99, parts={"same": 10, "grown": 19, "added": 70}, answers={"a.png": "Bo", "b.png": "Bo"})
    assert Change(old, new).reasons == [
        "added +70 (new)",
        "grown +9",
        "shrunk -10",
        "a.png was Ann, and is now Bo",
    ]


@pytest.mark.parametrize("field", ["target", "kernel", "compiler", "data"])
def test_another_context_is_no_baseline(field):
    comparison = compare([figure(1)], [figure(99, context=replace(CONTEXT, **{field: "other"}))])
    assert (comparison.changes, len(comparison.unmatched)) == ([], 1)


@pytest.mark.parametrize(
    ("limits", "chosen"),
    [
        ({"any": 1, "stand-in": 2, "stand-in gcc": 3}, 3),
        ({"zephyr": 1, "any": 2}, 2),
        ({"orl qemu": 1}, None),
    ],
)
def test_the_most_specific_budget_applies(limits, chosen):
    assert define("x", {"at_most": limits}, CONTEXT).at_most == chosen


@pytest.mark.parametrize("entry", [{"at_mots": 1}, {"at_most": "1,000"}, {"better": "less"}])
def test_a_mistyped_budget_is_never_ignored(entry):
    with pytest.raises(FacehilError, match=next(iter(entry))):
        define("x", entry, CONTEXT)


def test_accepting_part_of_the_suites_keeps_the_rest(tmp_path):
    baseline.accept(Record([figure(1, "a"), figure(2, "b")]), tmp_path)
    baseline.accept(Record([figure(0, "b")]), tmp_path)
    assert baseline.read_baseline(tmp_path) == [figure(1, "a"), figure(0, "b")]


def test_a_run_with_mismatches_cannot_be_accepted(tmp_path):
    with pytest.raises(FacehilError, match="3 replies"):
        baseline.accept(Record([figure(1)], mismatches=3), tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"), [("<<<<<<< HEAD", "damaged"), ("[]", "damaged"), ('{"format": 2}', "newer facehil")]
)
def test_an_unreadable_baseline_is_an_error_and_no_skip(tmp_path, content, cause):
    (tmp_path / "x.json").write_text(content)
    with pytest.raises(FacehilError, match=cause):
        read_record(tmp_path)


def test_compare_prints_text_markdown_and_json(tmp_path):
    write_record(tmp_path / "old.json", Record([figure(100, parts={"main": 100})]))
    write_record(tmp_path / "new.json", Record([figure(150, parts={"main": 100, MARKUP: 50})]))

    def run(*options):
        return CliRunner().invoke(
            app, ["compare", str(tmp_path / "old.json"), str(tmp_path / "new.json"), *options]
        )

    assert f"100 -> 150 cycles, +50 (+50.0%)\n    {MARKUP} +50 (new)" in run().output
    assert r"\<script\>a\|b\</script\> +50" in run("--markdown").output
    assert json.loads(run("--json").output)["changes"][0]["parts"] == {MARKUP: 50}
    assert (run().exit_code, run("--check").exit_code) == (0, 1)


def test_names_stay_text_in_the_report(tmp_path):
    run = Record([figure(9, answers={MARKUP: "b"})], [EndedTest(MARKUP, MARKUP, "fail", MARKUP)])
    write_report(tmp_path, run, [figure(1, answers={MARKUP: MARKUP})], details=[])
    page = (tmp_path / "index.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;a|b&lt;/script&gt; was" in page
    assert read_record(tmp_path) == run
