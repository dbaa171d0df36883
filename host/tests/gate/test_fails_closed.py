"""Each way in which a regression could slip past the gate, with figures that need no device."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gate_projects import LAST_TEST, Project, figure, suite

COMPARE = ("Baseline", "Nothing Should Be Worse Than The Baseline")
LONG, SHORT = ("Long", figure("cost", 1400)), ("Short", figure("cost", 500))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write("robot/a.robot", suite(LONG, SHORT, COMPARE))
    project.write("robot/b.robot", suite(("Size", figure("size", 800))))
    project.accept_a_run()
    return project


def test_an_unchanged_project_is_green_and_gains_no_test(project):
    assert project.robot("-v", "REQUIRE_BASELINE:True", "robot") == 0
    assert [test["status"] for test in project.summary["tests"]] == ["pass"] * 4


@pytest.mark.parametrize(
    "tests",
    [
        [("Long", figure("cost", 1500)), SHORT, COMPARE],
        [LONG, ("Short", figure("cost", 1398)), COMPARE],
        [LONG, COMPARE, ("Short", figure("cost", 540))],
        [LONG, ("Short", figure("cost", 540))],
        [("Longer", figure("cost", 1400)), ("Shorter", figure("cost", 540))],
        [("Both", figure("cost", 1400), figure("cost", 540))],
    ],
    ids=["first", "second", "below", "no keyword", "renamed", "joined"],
)
@pytest.mark.parametrize("start", ["robot", "robot/a.robot"])
def test_a_figure_meets_its_own_baseline(project, tests, start):
    project.write("robot/a.robot", suite(*tests))
    assert project.robot(start) == 1
    (message,) = project.failures.values()
    assert "Worse than the baseline" in message
    assert project.facehil("compare", "--check") == 1


@pytest.mark.parametrize("start", ["robot", "robot/a.robot"])
def test_a_figure_of_a_suite_s_teardown_is_gated_too(tmp_path, start):
    project = Project(tmp_path)
    project.write("robot/a.robot", suite(LONG, settings=f"Suite Teardown    {figure('end', 10)}"))
    project.accept_a_run(start)
    project.write("robot/a.robot", suite(LONG, settings=f"Suite Teardown    {figure('end', 20)}"))
    assert project.robot(start) == 1


@pytest.mark.parametrize(
    "content",
    [
        None,
        suite(("Other", "No Operation")),
        suite(("Size", "No Operation")),
        suite(("Size", "Skip", figure("size", 800))),
        suite(("Size", "[Tags]    robot:skip", figure("size", 800))),
        suite(("Size", "[Tags]    robot:exclude", figure("size", 800)), ("Other", "No Operation")),
        suite(("Size", "Check Figure    size    ${None}")),
        "*** Test Cases ***\nSize\n    No Operation\n",
        "# all commented out\n",
    ],
)
def test_a_lost_figure_fails_until_it_is_accepted(project, content):
    (project.folder / "robot/b.robot").unlink()
    if content:
        project.write("robot/b.robot", content)
    assert project.robot() == 1
    assert 'size [size] of robot/b.robot, "Size" was 800' in project.failures[LAST_TEST]
    assert LAST_TEST in (project.folder / "output.xml").read_text()
    assert "Failed" in project.page and "was not measured" in project.page
    assert project.facehil("compare", "--check") == 1
    assert project.facehil("accept") == 0 and "Dropped: size" in project.console
    assert project.robot() == 0


@pytest.mark.parametrize(
    "selection",
    [
        ["robot/a.robot"],
        ["--test", "Short", "robot"],
        ["--suite", "B", "robot"],
        ["--skip", "NOT x", "robot"],
    ],
)
def test_a_part_of_the_tests_owes_only_its_own_figures(project, selection):
    before = {path: path.read_bytes() for path in project.folder.glob("reports/baseline/*")}
    assert project.robot(*selection) == 0
    project.facehil("accept")
    assert {path: path.read_bytes() for path in project.folder.glob("reports/baseline/*")} == before


def test_a_failed_test_keeps_its_accepted_figure(project):
    project.write("robot/b.robot", suite(("Size", "Fail")))
    assert project.robot() == 1
    assert project.facehil("accept") == 0 and "Kept, as its test failed" in project.console
    project.write("robot/b.robot", suite(("Size", figure("size", 900))))
    assert project.robot() == 1


@pytest.mark.parametrize("size", [800, 900])
def test_a_renamed_suite_and_test_are_compared_with_what_they_replace(project, size):
    (project.folder / "robot/b.robot").unlink()
    project.write("robot/sub/c.robot", suite(("Bytes", figure("size", size))))
    assert project.robot() == (size > 800)
    assert "The suite was robot/b.robot, and is now robot/sub/c.robot." in project.page
    assert "The test was Size, and is now Bytes." in project.page
    assert project.facehil("accept") == 0
    assert project.robot() == 0 and "The test was" not in project.page


def test_a_new_figure_passes_unless_a_baseline_is_required(project):
    project.write("robot/a.robot", suite(LONG, SHORT, ("New", figure("cost", 9000)), COMPARE))
    assert project.robot() == 0
    assert {test["status"] for test in project.summary["tests"]} == {"pass"}
    assert project.robot("-v", "REQUIRE_BASELINE:True", "robot") == 1


def test_a_check_that_cannot_be_measured_leaves_the_others(tmp_path):
    project = Project(tmp_path)
    unmeasured = "${x}=    Get Figure    absent"
    project.write(
        "robot/a.robot",
        suite(
            ("Fails", "Check Figure    a    ${None}", figure("b", 20692, "at_most=800")),
            ("Skips", unmeasured, figure("c", "${x}"), figure("d", 1)),
            ("Calculates", unmeasured, "Should Be True    ${x} < 3"),
        ),
    )
    assert project.robot() == 1
    assert [test["status"] for test in project.summary["tests"]] == ["fail", "skip", "skip"]
    assert [each["id"] for each in project.summary["figures"]] == ["b", "d"]


@pytest.mark.parametrize("copy", ["{}_REMOTE_1234.json", "{} copy.json", "a.json", "zz.json"])
def test_a_copy_never_overrides_the_baseline(project, copy):
    (file,) = project.folder.glob("reports/baseline/*")
    file.with_name(copy.format(file.stem)).write_text(
        file.read_text().replace('"value": 800', '"value": 900')
    )
    assert project.robot() == 0
    project.write("robot/b.robot", suite(("Size", figure("size", 900))))
    assert project.robot() == 1
    assert project.facehil("compare", "--check") == 1


def assert_no_result(project):
    assert "Not finished" in project.page and "Passed" not in project.page
    assert project.summary["passed"] is False
    assert project.facehil("accept") != 0 and "cannot be accepted" in project.console
    assert project.facehil("compare", "--check") != 0


def test_conflict_markers_fail_the_run_by_name(project):
    (file,) = project.folder.glob("reports/baseline/*")
    file.write_text("<<<<<<< HEAD\n" + file.read_text())
    assert project.robot("robot/b.robot") == 1
    assert f"{file} has git's conflict markers" in project.failures[LAST_TEST]
    assert_no_result(project)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_stopped_leaves_no_result(project, ending):
    project.write("robot/b.robot", suite(("Size", "Log To Console    waiting", "Sleep    60")))
    robot = [Path(sys.executable).with_name("robot"), "robot"]
    with subprocess.Popen(robot, cwd=project.folder, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if "waiting" in line)
        os.kill(process.pid, ending)
        process.communicate()
    assert_no_result(project)


@pytest.mark.parametrize("full_for", ["record.json", "index.html", "summary.json"])
def test_a_full_disk_fails_the_run(project, monkeypatch, full_for):
    from facehil.results import page, record

    write, writes = record.write_atomically, []

    def write_until_full(path, content):
        writes.append(path.name)
        if path.name == full_for and writes.count(full_for) > 1:
            raise OSError(28, "No space left on device")
        write(path, content)

    for module in (page, record):
        monkeypatch.setattr(module, "write_atomically", write_until_full)
    assert project.robot() != 0
    monkeypatch.undo()
    assert project.facehil("accept") != 0


def test_a_dry_run_leaves_the_report_alone(project):
    before = project.page
    assert project.robot("--dryrun", "robot") == 0
    assert project.page == before


def test_a_run_over_budget_is_not_accepted(project):
    project.write("robot/b.robot", suite(("Size", figure("size", 800, "at_most=700"))))
    assert project.robot() == 1
    assert project.facehil("accept") != 0
    assert "over budget" in project.console and "expected at most 700" in project.console


def test_ten_small_steps_show_in_the_history(project):
    project.commit("Begin")
    for step in range(1, 11):
        name = "Size" if step < 5 else "Renamed"
        project.write("robot/b.robot", suite((name, figure("size", round(800 * 1.009**step)))))
        project.accept_a_run()
        project.commit(f"Step <{step}>")
    assert project.robot() == 0
    assert "+9.4% in 10 accepted steps" in project.page
    assert "Step &lt;7&gt;" in project.page


@pytest.mark.parametrize(("change", "exit_code"), [("rename", 0), ("worsen", 1), ("delete", 1)])
def test_pabot_judges_as_robot_does(project, change, exit_code):
    project.write("robot/z.robot", suite(("Other", figure("other", 1))))
    if change == "rename":
        shutil.move(project.folder / "robot/b.robot", project.folder / "robot/c.robot")
    elif change == "worsen":
        project.write("robot/b.robot", suite(("Size", figure("size", 900))))
    else:
        (project.folder / "robot/b.robot").unlink()
    robot = ("--command", sys.executable, "-m", "robot", "--end-command")
    assert bool(project.run("pabot", *robot, "--no-pabotlib", "--processes", "2", "robot")) == exit_code
    assert project.summary["passed"] == (not exit_code)


OVER_BUDGET = figure("b", 900, "at_most=800")
GOING_ON = "[Tags]    robot:continue-on-failure"


@pytest.mark.parametrize(
    ("steps", "settings"),
    [
        ((OVER_BUDGET,), f"Test Teardown    {COMPARE[1]}"),
        ((OVER_BUDGET,), f"Suite Teardown    {COMPARE[1]}"),
        ((GOING_ON, OVER_BUDGET, COMPARE[1]), ""),
        ((GOING_ON, OVER_BUDGET, "${x}=    Get Figure    absent", "Should Be True    ${x} < 3"), ""),
    ],
    ids=["test teardown", "suite teardown", "later step", "arithmetic"],
)
def test_what_cannot_be_measured_or_compared_hides_no_failure(tmp_path, steps, settings):
    project = Project(tmp_path)
    project.write("robot/a.robot", suite(("Over", *steps), settings=settings))
    assert project.robot() == 1
    assert "expected at most 800" in project.failures["Over"]
    assert project.facehil("accept") != 0


def test_each_test_that_uses_what_was_not_measured_is_skipped(tmp_path):
    project = Project(tmp_path)
    project.write(
        "robot/a.robot",
        suite(
            ("Measures", "${x}=    Get Figure    absent", "VAR    ${X}    ${x}    scope=SUITE"),
            ("Checks", figure("a", "${X}", "at_most=1")),
            ("Calculates", "Should Be True    ${X} < 3"),
            ("Unrelated", figure("b", 1)),
            settings="Suite Teardown    Get Figure    absent",
        ),
    )
    project.write("robot/b.robot", suite(("Later", figure("c", 1))))
    assert project.robot() == 0
    assert [test["status"] for test in project.summary["tests"]] == ["skip"] * 3 + ["pass"] * 2


def test_a_suite_whose_setup_lacks_an_optional_data_set_owes_no_figures(project, monkeypatch):
    monkeypatch.delenv("FACEHIL_DATA", raising=False)
    project.write(
        "robot/a.robot", suite(LONG, SHORT, settings="Suite Setup    Find Faces In Synthetic Scans")
    )
    project.accept_a_run()
    assert [test["status"] for test in project.summary["tests"]] == ["skip", "skip", "pass"]
    assert "Dropped" not in project.console
    project.write("robot/a.robot", suite(LONG, SHORT, settings="Suite Setup    Skip"))
    assert project.robot() == 1


def rows(*values):
    return suite(
        ("Rows", "[Template]    Check Figure", *(figure("cost", v).split("    ", 1)[1] for v in values))
    )


@pytest.mark.parametrize(
    ("values", "failure"),
    [
        ((5000, 100, 1000), ""),
        ((5000, 100, 995), ""),
        ((1000, 100), ""),
        ((10, 100, 1400), "1,000 -> 1,400"),
        ((95, 140, 1000), "100 -> 140"),
        ((1000, 1000), "100 -> 1,000"),
        ((1000,), "was 100, and was not measured"),
    ],
)
def test_rows_that_are_added_or_moved_hide_nothing(tmp_path, values, failure):
    project = Project(tmp_path)
    project.write("robot/a.robot", rows(100, 1000))
    project.accept_a_run()
    project.write("robot/a.robot", rows(*values))
    assert project.robot() == bool(failure)
    assert failure in project.failures.get(LAST_TEST, "")
    assert project.facehil("accept") == 0 and project.robot("-v", "REQUIRE_BASELINE:True", "robot") == 0


@pytest.mark.parametrize("added", [8, 8000])
@pytest.mark.parametrize("size", [800, 900])
def test_a_new_test_does_not_take_the_baseline_of_a_renamed_one(project, added, size):
    project.write("robot/b.robot", suite(("Fresh", figure("size", added)), ("Bytes", figure("size", size))))
    assert project.robot() == (size > 800)
    assert "The test was Size, and is now Bytes." in project.page


def test_tests_that_are_renamed_and_moved_keep_their_figures(project):
    project.write("robot/a.robot", suite(("Ping", figure("cost", 500)), ("Dump", figure("cost", 1400))))
    assert project.robot() == 0


@pytest.mark.parametrize("last", [[COMPARE], []], ids=["keyword", "last test"])
def test_a_rerun_of_the_failures_cannot_clear_a_regression(project, last):
    flaky = ("Flaky", "Should Be True    ${OK}")
    project.write("robot/a.robot", suite(LONG, ("Short", figure("cost", 540)), flaky, *last))
    assert project.robot("-v", "OK:0", "-o", "first.xml", "robot") == 2
    assert project.robot("-v", "OK:1", "--rerunfailed", "first.xml", "robot")
    assert "--rerunfailed leaves out" in str(project.failures) and project.facehil("accept")
    project.write("robot/a.robot", suite(LONG, SHORT, flaky, *last))
    assert project.robot("-v", "OK:0", "-o", "first.xml", "robot") == 1
    assert project.robot("-v", "OK:1", "--rerunfailed", "first.xml", "robot") == 0


def test_a_run_from_another_folder_meets_the_baseline(project, tmp_path_factory):
    project.write("robot/b.robot", suite(("Size", figure("size", 900))))
    for start in (project.folder / "robot", tmp_path_factory.mktemp("elsewhere")):
        assert Project(start).robot(str(project.folder / "robot")) == 1
        assert "800 -> 900" in project.failures[LAST_TEST]


def test_a_figure_that_is_lost_as_its_folder_is_renamed_fails(project):
    (project.folder / "robot").rename(project.folder / "hil")
    assert project.robot("hil") == 0
    (project.folder / "hil/b.robot").unlink()
    assert project.robot("hil") == 1 and "was not measured" in project.failures[LAST_TEST]
