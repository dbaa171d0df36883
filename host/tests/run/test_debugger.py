"""Debian's gdb, attached to a run."""

import re
import signal
import stat
import subprocess

import pytest

from board_programs import build_program
from facehil import Debugger, Firmware
from semihosted import gdb_command, needs_gdb
from small_images import needs_gcc

pytestmark = [needs_gcc, needs_gdb]

PROGRAM = """volatile uint32_t ticks, result, mode;
void on_tick(void) { ticks++; }
int inner(int value, float scale) {
    int doubled = 2 * value;
    return doubled * scale;
}
int outer(int value) { return inner(value + 1, 1.5f) + 1; }
int main(void) {
    R(0xE000E014) = 999; R(0xE000E010) = 7; R(0xE000EDFC) |= 1 << 24; R(0xE0001000) |= 1;
    while (ticks < 5) {}
    for (int i = 0; i < 3; i++)
        result += outer(i);
    while (mode == 2) say("spinning\\n");
    if (mode == 1) __asm__("udf 0");
    show("cycles", R(0xE0001004));
    return result;
}
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("gdb"), PROGRAM, "-O0")


def debug(renode, image, *commands, interrupts=False):
    firmware, started = Firmware(image, target=renode), []

    def attach(command):
        started.append(subprocess.Popen(gdb_command(command, *commands), stdout=-1, stderr=-2, text=True))

    def on_output(_):
        if interrupts and len(started) == 1:
            started.append(started[0].send_signal(signal.SIGINT))

    with Debugger(firmware, attach) as debugger:
        assert stat.S_IMODE(debugger.socket.parent.stat().st_mode) == 0o700
        run = firmware.run_to_end(20, on_output, debugger)
    assert not debugger.socket.parent.exists()
    return run, started[0].communicate(timeout=60)[0]


def test_breakpoints_steps_and_backtraces_change_no_cycle(renode, image):
    commands = ["break on_tick", "continue", "bt", "delete", "break inner if value == 2", "continue", "bt"]
    commands += ["next", "print doubled", "stepi", "shell sleep 0.3", "print $s0", "finish", "continue"]
    run, said = debug(renode, image, *commands)
    assert said.startswith("reset () at")
    assert re.search(r"#0  on_tick.*\n#1  <signal handler called>\n#2 .* main", said)
    assert re.search(r"#0  inner \(value=2, scale=1.5\).*\n#1 .* outer \(value=1\).*\n#2 .* main", said)
    assert "$1 = 4\n$2" in re.sub(r"\n(0x|\d).*", "", said)
    assert "$2 = 1.5" in said
    assert "Value returned is $3 = 6" in said
    assert "exited with code 025" in said
    assert run == Firmware(image, target=renode).run_to_end()


def test_registers_and_memory_can_be_changed(renode, image):
    commands = ["tbreak *inner", "continue", "set $r0 = 100", "set var result = 1000", "x/x 0x70000000"]
    run, said = debug(renode, image, *commands, "print outer(9)", "detach")
    assert "Cannot access memory at address 0x70000000" in said
    assert "$1 = 31" in said
    assert run.status == 1000 + 301 + 7 + 10


def test_a_crash_stops_with_its_cause(renode, image):
    run, said = debug(renode, image, "tbreak main", "continue", "set var mode = 1", "continue", "bt")
    assert run.status == 125
    assert re.search(r"Hard fault.*SIGSEGV.*<signal handler called>\n#2 .*main.c:15", said, re.DOTALL)


def test_ctrl_c_stops_the_core(renode, image):
    commands = ["tbreak main", "continue", "set var mode = 2", "continue", "set var mode = 0", "continue"]
    run, said = debug(renode, image, *commands, interrupts=True)
    assert "SIGINT" in said
    assert run.status == 21


def test_a_watchpoint_stops_at_a_change_and_kill_ends_the_run(renode, image):
    run, said = debug(
        renode, image, "tbreak main", "continue", "watch result", "continue", "continue", "kill"
    )
    assert re.search(r"Hardware watch.*New value = 4\n.*Old value = 4\nNew value = 11\n", said, re.DOTALL)
    assert (run.status, run.cause) == (125, "gdb has killed the run.")
