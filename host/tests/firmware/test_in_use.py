"""The keywords, the pytest fixture and the worked examples, as a user runs them."""

import json
import shutil
import subprocess
import sys

from own_images import EXAMPLES, checksum_elf, needs_qemu, run
from robot_runs import RobotRun

THUMBNAIL = f"{EXAMPLES / 'own_recogniser' / 'thumbnail.py'}:Thumbnail"

MISUSE = r"""
*** Settings ***
Library    FaceHil

*** Test Cases ***
Nothing booted
    Send Line    a
Bytes, patterns and memory
    Boot Firmware    ${IMAGE}    platform=stm32f4    uart=usart2
    Expect Bytes    0d 0a
    Send Bytes    61 0A
    ${high}    ${low}=    Expect Line Matching    (....)(....)
    Should Be Equal    ${low}${high}    be43e8b7
    ${cost}=    Measure Reply To Bytes    ${{b"b\n"}}
    ${reply}=    Receive Bytes    8
    Should Be Equal    ${reply}    71beeff9    type=bytes
    ${count}=    Read Memory    lines_answered    1
    Should Be Equal    ${count}    \x02    type=bytes
    Reset Firmware
    Run Firmware For    1 ms
    ${count}=    Read Symbol    lines_answered
    Should Be Equal    ${count}    ${0}
Not hexadecimal
    Send Bytes    hello
Failing while measuring
    Start Measuring
    Symbol Should Be    lines_answered    7
Over budget
    Boot Firmware    ${IMAGE}
    Start Measuring    fill_crc_table    print
    Expect Line    ready
    ${cost}=    Stop Measuring
    Cycles Should Be At Most    ${cost}    10    name=Start-up
Not started
    Stop Measuring
"""

USERS_TESTS = """
def test_passes(boot_firmware):
    firmware = boot_firmware({image!r})
    firmware.expect_line("ready")

def test_over_budget(boot_firmware):
    boot_firmware({image!r}).flash().at_most(100)

def test_skips(boot_firmware):
    boot_firmware({image!r}).measure_first_call("checksum")
"""


def test_a_slow_loop_and_a_new_table_fail_the_baseline_by_name(tmp_path):
    suite = EXAMPLES / "checksum"
    assert RobotRun(tmp_path, suites=suite, IMAGE=checksum_elf()).exit_code == 0
    assert run("facehil", "accept", cwd=tmp_path).returncode == 0

    changed = shutil.copytree(suite, tmp_path / "changed")
    source = (changed / "main.c").read_text()
    slow = "for (volatile int i = 0; i < 3; i++) {}\n\tcrc += new_table[count] - 1;\n\twhile (count--) {"
    table = "static volatile const uint8_t new_table[64] = {[0 ... 63] = 1};\nstatic size_t line_length;"
    (changed / "main.c").write_text(
        source.replace("while (count--) {", slow).replace("static size_t line_length;", table)
    )
    subprocess.run(
        ["sh", "build.sh"],
        cwd=changed,
        env={"PYTHON": sys.executable, "PATH": "/bin:/usr/bin", "HOME": tmp_path},
        check=True,
    )
    failures = RobotRun(tmp_path, suites=suite, IMAGE=changed / "checksum.elf").messages("fail")

    message = failures.pop(("Checksum", "Nothing is worse than the baseline"))
    assert "Call of checksum" in message and "new_table" in message
    assert failures == {}


def test_each_misuse_of_a_keyword_is_named(tmp_path):
    (tmp_path / "misuse.robot").write_text(MISUSE)
    robot = RobotRun(tmp_path, suites=tmp_path / "misuse.robot", IMAGE=checksum_elf())
    failures = {test: message for (_, test), message in robot.messages("fail").items()}
    assert "Use `Boot Firmware` first" in failures.pop("Nothing booted")
    assert "not bytes in hexadecimal" in failures.pop("Not hexadecimal")
    assert "expected 7, but it is 0" in failures.pop("Failing while measuring")
    assert "Use `Start Measuring` first" in failures.pop("Not started")
    over = failures.pop("Over budget")
    assert "Start-up: expected at most 10" in over and "fill_crc_table" in over
    assert (robot.report / robot.figures["Misuse: Start-up"]["page"]).is_file()
    assert failures == {}


@needs_qemu
def test_the_pytest_fixture(tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TESTS.format(image=str(checksum_elf())))
    options = ("-p", "facehil.pytest_plugin", "--facehil-target", "qemu", "-rs")
    output = run("pytest", *options, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
    assert "1 failed, 1 passed, 1 skipped" in output
    assert "Flash: expected at most 100" in output and "cannot trace" in output


def test_the_plugin_imports_nothing_heavy():
    script = (
        "import sys, pytest; had = {*sys.modules}; import facehil.pytest_plugin; print(*{*sys.modules} - had)"
    )
    added = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert added - sys.stdlib_module_names == {"facehil", "facehil.pytest_plugin"}


def test_the_example_recogniser_through_evaluate(tmp_path):
    from facehil.frontends.downloads.orl import orl_folder

    for person in range(1, 7):
        shutil.copytree(orl_folder() / f"s{person}", tmp_path / "faces" / f"s{person}")
    done = run(
        "facehil", "evaluate", "faces", "--recogniser", THUMBNAIL, "--enrol", 5, "--json", cwd=tmp_path
    )
    result = json.loads(done.stdout)
    assert (result["probes"], result["mismatches"]) == (30, 0)
    assert result["rank1"] > 0.8 and result["cycles_worst"] > 30 * 256


def test_the_example_recognisers_suite(tmp_path):
    robot = RobotRun(tmp_path, suites=EXAMPLES / "own_recogniser")
    assert (robot.exit_code, len(robot.messages("pass"))) == (0, 3)
