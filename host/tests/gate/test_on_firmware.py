"""The gate on real images: whose figure it is, and what a failure says."""

import json
import re

import pytest

from gate_projects import NEW_TABLE, SLOW_LOOP, Project, build_checksum, checksum_bytes, suite
from own_images import needs_qemu

CACHES_ON = ("\tfill_crc_table();", "\tREGISTER(0x40023C00) = 0x702;\n\tfill_crc_table();")
CACHES_OFF = (CACHES_ON[0], CACHES_ON[1].replace("0x702", "0x002"))


def boot(image="app.elf"):
    return f"Boot Firmware    {image}", "Expect Line    ready"


def time_checksum(name="Speed", image="app.elf", budget=100_000):
    steps = ("Start Measuring    checksum", "Send Line    123456789", "Expect Line    cbf43926")
    return (
        name,
        *boot(image),
        *steps,
        "${c}=    Stop Measuring",
        f"Cycles Should Be At Most    ${{c}}    {budget}",
    )


@pytest.fixture
def project(tmp_path, renode):
    project = Project(tmp_path, renode)
    project.write("app.elf", checksum_bytes())
    return project


@pytest.mark.parametrize("slow", ["a", "b"])
def test_suites_and_images_of_one_name_keep_their_own_figures(project, slow):
    for board in "ab":
        project.write(f"build/{board}/zephyr.elf", checksum_bytes())
        project.write(
            f"robot/{board}/firmware.robot", suite(time_checksum(image=f"build/{board}/zephyr.elf"))
        )
    project.accept_a_run()
    project.write(f"build/{slow}/zephyr.elf", checksum_bytes(SLOW_LOOP))
    assert project.robot() == 1
    assert len(project.summary["figures"]) == 2


def test_another_image_compiler_and_emulator_meet_the_old_baseline(project):
    project.write("robot/a.robot", suite(time_checksum()))
    project.accept_a_run()
    (file,) = project.folder.glob("reports/baseline/*")
    older = re.sub(r"clang([ -])[\d.]+\d", r"clang\g<1>9.0.0", file.read_text()).replace("1.16.1", "1.15.0")
    file.unlink()
    project.write("reports/baseline/renode_unknown_clang-9.0.0_firmware.json", older)
    (project.folder / "app.elf").rename(project.folder / "new.elf")
    project.write("robot/a.robot", suite(time_checksum(image="new.elf")))
    assert project.robot() == 0
    for said in ("image was app.elf, and is now new.elf", "compiler was clang 9.0.0", "was Renode 1.15.0"):
        assert said in project.page
    project.write("new.elf", checksum_bytes(SLOW_LOOP))
    assert project.robot() == 1
    assert project.facehil("compare", "--check") == 1


@pytest.mark.parametrize(("slow", "fast"), [("slow.elf", "app.elf"), ("../a/app.elf", "../b/app.elf")])
def test_images_that_one_suite_takes_in_turn_each_keep_a_baseline(project, slow, fast):
    project = Project(project.folder / "project", project.target)
    project.write(slow, checksum_bytes(SLOW_LOOP))
    project.write(fast, checksum_bytes())
    project.write("robot/a.robot", suite(time_checksum(image="${IMAGE}")))
    project.accept_a_run("-v", f"IMAGE:{slow}", "robot")
    project.accept_a_run("-v", f"IMAGE:{fast}", "robot")
    assert project.robot("-v", f"IMAGE:{slow}", "robot") == 0
    project.write(fast, checksum_bytes(SLOW_LOOP))
    assert project.robot("-v", f"IMAGE:{fast}", "robot") == 1


def test_a_failure_leads_with_the_line_that_caused_it(project):
    build_checksum(project.folder)
    project.write(
        "robot/a.robot", suite(time_checksum(budget=200), ("Size", "Flash Should Be At Most    9999"))
    )
    project.accept_a_run()
    project.commit("Begin")
    build_checksum(project.folder, SLOW_LOOP, NEW_TABLE)
    assert project.robot() == 2
    lines = (project.folder / "main.c").read_text().split("\n")
    loop, table = (
        next(n for n, line in enumerate(lines, 1) if word in line) for word in ("volatile int", "secret")
    )
    slow, large = project.failures.values()
    assert re.match(rf"Cause: checksum \+\d+ \(\+\d+ instructions\), at main.c:{loop}\n", slow)
    assert "123456789" in slow and "cbf43926" in slow and "asleep at PC" in slow
    assert f"secret +200 (new), at main.c:{table}\n" in large
    anchor = re.search(rf'href="#([\w-]+)">main.c:{loop}<', project.page)[1]
    assert re.search(
        rf'id="{anchor}"><i>{loop}</i><i>\d+</i> ?for \(volatile int i = 0; i &lt; 2', project.page
    )
    assert "0x5e" not in project.page + json.dumps(project.summary)


def test_turning_the_cache_off_is_not_the_fault_of_the_code_that_it_slows(project):
    build_checksum(project.folder, CACHES_ON)
    project.write("robot/a.robot", suite(time_checksum()))
    project.accept_a_run()
    build_checksum(project.folder, CACHES_OFF)
    assert project.robot() == 1
    line = (project.folder / "main.c").read_text().partition("0x40023C00")[0].count("\n") + 1
    cause = next(iter(project.failures.values())).split("\n")[0]
    assert re.fullmatch(
        rf"Cause: the flash now .*cache off.* in stalls.*flash waits.*, at main.c:{line}", cause
    )
    assert "checksum" not in cause


def test_any_failure_has_the_core_s_place_and_the_last_traffic(project):
    project.write(
        "robot/a.robot",
        suite(("Wrong", *boot(), "Send Line    abc", "Symbol Should Be    lines_answered    7")),
    )
    assert project.robot() == 1
    assert project.failures["Wrong"].count("at PC") == 1 and "abc" in project.failures["Wrong"]


@needs_qemu
def test_a_target_that_cannot_time_still_checks_the_rest(project):
    reply = ("${c}=    Measure Reply To Line    123456789", "Cycles Should Be At Most    ${c}    1")
    rest = ("Expect Line    cbf43926", "Stack Should Be At Most    1")
    tests = [time_checksum(budget=1), ("Rest", *boot(), *reply, *rest, "Flash Should Be At Most    1")]
    project.write("robot/a.robot", suite(*tests))
    assert project.run("robot", "-v", "TARGET:qemu", "robot") == 1
    assert [test["status"] for test in project.summary["tests"]] == ["skip", "fail"]
    assert "Flash: expected at most 1" in project.failures["Rest"]


def test_with_no_model_a_cycle_budget_fails_and_one_of_instructions_holds(project):
    steps = (
        "Boot Firmware    app.elf    platform=stm32f4_discovery",
        "${c}=    Measure First Call    fill_crc_table",
    )
    budgets = {"Cycles": "Cycles", "Loose": "Instructions", "Tight": "Instructions"}
    tests = (
        (name, *steps, f"{unit} Should Be At Most    ${{c}}    {10 if name == 'Tight' else 10**9}")
        for name, unit in budgets.items()
    )
    project.write("robot/speed.robot", suite(*tests))
    assert project.robot() == 2
    assert re.search("no timing model for the platform stm32f4_discovery.*`chip`", project.failures["Cycles"])
    assert re.search(r"at most 10, but it is [\d,]+ instructions", project.failures["Tight"])
    assert "one cycle an instruction.</li>" in project.page
