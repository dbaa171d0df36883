"""Two builds of one program."""

import json

import pytest

from board_programs import build_program
from facehil import compare_images
from facehil.errors import FacehilError
from facehil.results.comparison_text import as_markdown, as_text
from gate_projects import Project, suite
from own_images import needs_qemu, run
from small_images import needs_gcc

pytestmark = needs_gcc

PROGRAM = """volatile uint32_t buffer[WORDS];
const uint32_t table[WORDS] = {1};
__attribute__((noipa)) void fill(void) { for (int i = 0; i < WORDS; i++) buffer[i] = table[i] / buffer[0]; }
__attribute__((noipa)) void work(void) { buffer[0] = 3; fill(); buffer[1] = 0; }
int main(void) { work(); return 0; }
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return [build_program(tmp_path_factory.mktemp("build"), PROGRAM, f"-DWORDS={n}") for n in (20, 50)]


def test_sizes_by_symbol_and_cycles_by_function_and_cause(renode, builds):
    comparison = compare_images(*builds, "work", target=renode)
    flash, sram, cycles = comparison.changes
    assert [change.causes[0].text for change in (flash, sram)] == ["table +120", "buffer +120"]
    assert cycles.causes[0].text.startswith(f"fill +{cycles.difference} (+")
    rows = as_text(comparison, with_tables=True).split("by cause\n")[1].split("\n")
    assert len(rows) > 1
    assert sum(int(row.split()[2]) for row in rows) == cycles.difference
    assert "| buffer | 80 | 200 | +120 |" in as_markdown(comparison, with_tables=True)
    assert not compare_images(*reversed(builds), "work", target=renode).regressions
    with pytest.raises(FacehilError, match="no symbol named 'wrok'"):
        compare_images(*builds, "wrok")


def test_the_command_checks(builds, tmp_path):
    worse = run("facehil", "compare", *builds, "--json", "--check", "--function", "work", cwd=tmp_path)
    changes = {change["id"]: change for change in json.loads(worse.stdout)["changes"]}
    assert (worse.returncode, changes["sram"]["parts"]) == (1, {"buffer": 120})
    assert list(changes["cycles of work"]["parts"]) == ["fill"]
    assert changes["cycles of work"]["stalls"]
    assert run("facehil", "compare", *builds, "--check", "--tolerance", "2", cwd=tmp_path).returncode == 0
    mixed = run("facehil", "compare", builds[0], __file__, cwd=tmp_path)
    assert (mixed.returncode, "is not an ELF file" in mixed.stderr) == (2, True)


@needs_qemu
def test_a_target_that_cannot_time_still_compares_the_sizes(builds, tmp_path):
    project, (small, large) = Project(tmp_path), builds
    step = "Image Should Be No Worse Than    {}    {}    work".format
    project.write("a.robot", suite(("Grown", step(large, small)), ("Shrunk", step(small, large))))
    assert project.run("robot", "-v", "TARGET:qemu", "a.robot") == 1
    assert [test["status"] for test in project.summary["tests"]] == ["fail", "skip"]
    assert "table +120" in project.failures["Grown"]
