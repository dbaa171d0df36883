"""Each gate is made to fail, and must say what was expected, what came, and where to look."""

import re
import shutil

import pytest
from typer.testing import CliRunner

from facehil.cli import app
from facehil.util.paths import SUITES_DIR
from robot_runs import RobotRun

BASELINE_TEST = "Nothing is worse than the baseline"
QUICK_TESTS = ("*Each stored*", "*within the*budget", "*fits*", "*fit their*", BASELINE_TEST)
SCORING = "\trecogniser_score(group, decision_scores);"
SCORES = "int32_t decision_scores["


def quick_run(folder, **variables):
    shutil.copytree(SUITES_DIR.parent / "reports/baseline", folder / "reports/baseline")
    options = [f"--suite={name}" for name in ("Accuracy", "Latency", "Footprint")]
    return RobotRun(folder, *options, *(f"--test={name}" for name in QUICK_TESTS), **variables)


def with_extra_work(turns, table_bytes):
    """Edits that add a loop of that length over a table of that size."""
    code = f"""
static const uint8_t extra_table[{table_bytes}] = {{1, 2, 3}};
__attribute__((noinline)) static void extra_loop(void)
{{
	for (volatile unsigned i = 0; i < {turns}; i++) {{
		(void)*(const volatile uint8_t *)&extra_table[i % sizeof(extra_table)];
	}}
}}
"""
    return ("core/decision.c", SCORES, code + SCORES), ("core/decision.c", SCORING, "extra_loop();" + SCORING)


def test_a_broken_kernel_fails_the_accuracy_suite(tmp_path, edited_firmware):
    firmware = edited_firmware(
        ("recognisers/bits/bit_frame.h", "FULL_SCORE / whole", "FULL_SCORE / (whole + 1)")
    )
    run = RobotRun(tmp_path, "--suite=Accuracy", FIRMWARE_DIR=firmware)
    assert run.exit_code
    assert run.summary["mismatches"] >= 300
    message = run.messages("fail")["Accuracy", "Photos that were not enrolled are identified"]
    assert re.search(
        r"frame 0, .*expected Match\(.*but the device said Match\(.*Look at the paper kernel", message
    )


def test_a_reader_that_ignores_the_checksum_fails_the_link_suite(tmp_path, edited_firmware):
    firmware = edited_firmware(("core/request_reader.c", "return ERROR_CHECKSUM;", "return ERROR_NONE;"))
    failures = RobotRun(tmp_path, "--suite=Link Faults", FIRMWARE_DIR=firmware).messages("fail")
    assert "for the fault 'corrupt byte', but got a verdict" in failures["Link Faults", "A corrupt byte"]
    assert ("Link Faults", "A frame cut short") not in failures


def test_a_slow_kernel_fails_only_the_latency_suite(tmp_path, edited_firmware):
    run = quick_run(tmp_path, FIRMWARE_DIR=edited_firmware(*with_extra_work(turns=1500, table_bytes=4)))
    failures = run.messages("fail")
    assert {suite for suite, _ in failures} == {"Latency"}
    assert (
        "expected at most 37,700, but it is"
        in failures["Latency", "Three threads decide within the instruction budget"]
    )
    message = failures["Latency", "Three threads decide within the cycle budget"]
    assert re.search(
        r"expected at most 50,400, but it is [\d,]+ modelled cycles. Largest: .*extra_loop", message
    )
    assert message.startswith("Cause: extra_loop +") and f"See {run.report}/index.html#cause-" in message
    assert "facehil/details/three-threads/profile.html" in (run.output / "output.xml").read_text()


def test_a_bloated_image_fails_only_the_footprint_suite(tmp_path, edited_firmware):
    run = quick_run(tmp_path, FIRMWARE_DIR=edited_firmware(*with_extra_work(turns=1, table_bytes=9000)))
    failures = run.messages("fail")
    assert {suite for suite, _ in failures} == {"Footprint"}
    message = failures["Footprint", "The image fits its flash budget"]
    assert re.search(r"expected at most 36,864, but it is [\d,]+ bytes.*extra_table 9,000", message)


def test_a_pull_request_with_a_slow_loop_and_a_2_kb_table(tmp_path, edited_firmware):
    run = quick_run(tmp_path, FIRMWARE_DIR=edited_firmware(*with_extra_work(turns=15, table_bytes=2048)))
    failures = run.messages("fail")
    assert ("Latency", "Three threads decide within the cycle budget") not in failures
    assert re.search(r"extra_loop \+[\d,]+ \(new\)", failures["Latency", BASELINE_TEST])
    assert "extra_table +2,048 (new)" in failures["Footprint", BASELINE_TEST]
    arguments = [
        "compare",
        str(tmp_path / "reports/baseline"),
        str(tmp_path / "reports/latest"),
        "--markdown",
    ]
    comment = CliRunner().invoke(app, arguments).output
    assert r"extra\_loop" in comment
    assert r"extra\_table" in comment


OWN_SUITE = """
*** Settings ***
Library    FaceHil

*** Test Cases ***
Accuracy
    Start Recogniser    ${RECOGNISER}    people=6
    ${trial}=    Identify Probes    paced=False
    Check Figure    rank1    ${trial.rank1}    unit=share    better=higher    at_least=0.05
Baseline
    Nothing Should Be Worse Than The Baseline
"""
NARROWED = """
from facehil.recognisers.bits.paper import Paper

class Narrowed(Paper):
    def encode(self, face, gallery):
        return super().encode(face, gallery, (30, 30))
"""


@pytest.fixture
def own_suite(tmp_path):
    (tmp_path / "own.robot").write_text(OWN_SUITE)
    (tmp_path / "narrowed.py").write_text(NARROWED)

    def start(name, recogniser="paper", **variables):
        return RobotRun(
            tmp_path / name,
            suites=tmp_path / "own.robot",
            RECOGNISER=recogniser,
            REPORTS=tmp_path / "reports",
            **variables,
        )

    return start


def test_the_life_of_a_baseline(tmp_path, own_suite):
    # Each pair runs side by side on one reports folder.
    lenient, strict = own_suite("lenient"), own_suite("strict", REQUIRE_BASELINE=True)
    assert (lenient.exit_code, strict.exit_code) == (0, 1)
    for message in (lenient.messages("skip")["Own", "Baseline"], strict.messages("fail")["Own", "Baseline"]):
        assert re.search(r"no baseline .* target renode, kernel stand-in, .* `facehil accept`", message)

    assert CliRunner().invoke(app, ["accept", "--reports", str(tmp_path / "reports")]).exit_code == 0
    same, worse = own_suite("same"), own_suite("worse", f"{tmp_path / 'narrowed.py'}:Narrowed")
    assert list(same.messages("pass")) == [("Own", "Accuracy"), ("Own", "Baseline")]
    assert re.search(r"s\d/\d+\.pgm was s\d, and is now s\d", worse.messages("fail")["Own", "Baseline"])
