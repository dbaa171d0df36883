"""pytest has the same baselines and report as Robot."""

import pytest

from gate_projects import SLOW_LOOP, Project, checksum_bytes
from own_images import needs_qemu

ON_FIRMWARE = """
def test_reply(boot_firmware):
    firmware = boot_firmware("app.elf")
    firmware.expect_line("ready")
    firmware.measure_reply(b"123456789\\n").at_most(10_000)

def test_unrelated():
    assert 1 + 1 == 2
"""


def host_tests(**values):
    test = "def test_{}(check_figure):\n    check_figure('cost', {}, better='lower')\n"
    return "".join(test.format(*item) for item in values.items())


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write("tests/test_a.py", host_tests(long=1400, short=500))
    project.write("tests/test_b.py", host_tests(other=7))
    assert project.run("pytest") == 0
    assert project.facehil("accept") == 0
    return project


def test_a_slower_image_fails_its_test_with_the_cause(tmp_path):
    project = Project(tmp_path)
    project.write("test_firmware.py", ON_FIRMWARE)
    project.write("app.elf", checksum_bytes())
    assert project.run("pytest") == 0
    assert (project.summary["target"], project.facehil("accept")) == ("renode", 0)
    project.write("app.elf", checksum_bytes(SLOW_LOOP))
    assert project.run("pytest") == 1
    assert "1 failed, 1 passed" in project.console and "Cause: checksum +" in project.console
    (figure,) = project.summary["figures"]
    assert (tmp_path / "reports/latest" / figure["measured"]["page"]).is_file()
    assert "Failed: 1 of 1 tests" in project.page


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["one process", "xdist"])
def test_renamed_and_deleted_tests(project, workers):
    project.write("tests/test_a.py", host_tests(longer=1400, shorter=500))
    assert project.run("pytest", *workers) == 0
    assert len(project.summary["figures"]) == 3
    project.write("tests/test_a.py", host_tests(longer=1400, shorter=1398))
    assert project.run("pytest", *workers) == 1
    assert "500 -> 1,398" in project.console
    project.write("tests/test_a.py", host_tests(long=1400))
    assert project.run("pytest", *workers) == 1
    assert '"test_short" was 500, and was not measured' in project.console
    assert workers or project.run("pytest", "--lf") == 1


def test_the_last_failures_owe_only_their_own_figures(project):
    project.write("tests/test_a.py", host_tests(long=1400, short=600))
    assert project.run("pytest") == 1
    project.write("tests/test_a.py", host_tests(long=1400, short=500))
    assert project.run("pytest", "--lf") == 0 and len(project.summary["figures"]) == 1


def test_a_part_of_the_tests_passes(project):
    for selection in (["-k", "short"], ["tests/test_a.py::test_long"], ["tests/test_b.py"]):
        assert project.run("pytest", *selection) == 0


def test_the_loss_of_every_gated_test_fails(project):
    (project.folder / "tests/test_a.py").unlink()
    project.write("tests/test_b.py", "def test_other():\n    assert True\n")
    assert project.run("pytest") == 1
    assert project.console.count("was not measured") == 3


def test_a_run_that_cannot_be_collected_leaves_no_result(project):
    project.write("tests/test_b.py", "def (")
    assert project.run("pytest") == 2
    assert project.facehil("accept") != 0


def test_other_projects_get_no_report(tmp_path):
    project = Project(tmp_path)
    project.write("test_plain.py", "def test_plain():\n    assert True\n")
    assert project.run("pytest") == 0
    assert not (tmp_path / "reports").exists()


SHARED_COST = """
import pytest

@pytest.fixture(scope="module")
def cost(boot_firmware):
    return boot_firmware("app.elf").measure_first_call("fill_crc_table")

def test_first(cost):
    cost.at_most(1)

def test_second(cost):
    cost.at_most(1)

def test_third(cost, check_figure):
    check_figure("cost", cost, at_most=1)
"""


@needs_qemu
def test_each_test_of_a_shared_cost_that_was_not_measured_is_skipped(tmp_path):
    project = Project(tmp_path)
    project.write("test_firmware.py", SHARED_COST)
    project.write("app.elf", checksum_bytes())
    assert project.run("pytest", "--facehil-target", "qemu") == 0
    assert [test["status"] for test in project.summary["tests"]] == ["skip"] * 3


def test_a_renamed_test_that_is_run_alone_from_another_folder_meets_its_baseline(tmp_path):
    project, in_class = (
        Project(tmp_path / "project"),
        "class TestIt:\n    " + host_tests(own=9).replace("(check", "(self, check").replace("\n ", "\n     "),
    )
    project.write("tests/test_a.py", host_tests(short=500) + in_class)
    assert project.run("pytest") == 0 and project.facehil("accept") == 0
    project.write("tests/test_a.py", host_tests(brief=600) + in_class)
    (outside := Project(tmp_path)).run("pytest", "project/tests/test_a.py::test_brief")
    assert "500 -> 600" in outside.console and "not measured" not in outside.console
    assert not project.summary["passed"]


CALLS = """
import pytest

@pytest.mark.parametrize("data", [bytearray(size) for size in {}])
def test_call(boot_firmware, data):
    boot_firmware("app.elf").measure_call("checksum", data, len(data)).at_most(10_000)
"""


def test_a_parameter_put_in_front_does_not_hand_on_the_baselines(tmp_path):
    project = Project(tmp_path)
    project.write("test_calls.py", CALLS.format([60]))
    project.write("app.elf", checksum_bytes())
    assert project.run("pytest") == 0 and project.facehil("accept") == 0
    project.write("test_calls.py", CALLS.format([1, 60]))
    project.write("app.elf", checksum_bytes(SLOW_LOOP))
    assert project.run("pytest") == 1
    assert "The test was test_call[data0], and is now test_call[data1]." in project.console


CHECKED_IN_A_FIXTURE = """
import pytest

@pytest.fixture(scope="module")
def checked(check_figure):
    check_figure("cost", {}, better="lower")
    yield

def test_first(checked): pass

def test_second(checked): pass
"""


def test_a_shared_fixtures_figure_meets_its_baseline_whichever_test_runs(tmp_path):
    project = Project(tmp_path)
    project.write("test_it.py", CHECKED_IN_A_FIXTURE.format(500))
    assert project.run("pytest") == 0 and project.facehil("accept") == 0
    assert project.run("pytest", "-k", "second") == project.run("pytest", "-n", "2") == 0
    project.write("test_it.py", CHECKED_IN_A_FIXTURE.format(6000))
    assert project.run("pytest", "-k", "second") == 1 and "500 -> 6,000" in project.console
    project.write("test_it.py", CHECKED_IN_A_FIXTURE.replace('check_figure("cost"', "# "))
    assert project.run("pytest") == 1 and "this run lacks" in project.console
