"""pyrenode3 is in no registry, so most of this runs only where someone has installed it."""

import importlib.util
import os
import subprocess
import sys

import pytest

from facehil.errors import FacehilError
from facehil.targets import open_target
from own_images import checksum_elf
from small_images import link

HAS_PYRENODE = importlib.util.find_spec("pyrenode3") is not None

OWN_SCRIPT = """
import sys
from facehil import Firmware, hand_over
from facehil.targets import open_target
from facehil.chip import load_board

def check(firmware):
    firmware.expect_line("ready")
    cost = firmware.measure_reply(b"123456789\\n")
    firmware.expect_line("cbf43926")
    print(firmware.target.name, cost.cycles, firmware.read_symbol("lines_answered"))

for name in ("renode", "pyrenode"):
    with Firmware(sys.argv[1], target=name) as firmware:
        check(firmware)

from facehil.targets.renode.in_process import load_models
load_models()
from pyrenode3.wrappers import Emulation
emulation = Emulation()
emulation.clear()
machine = emulation.add_mach("mine")
machine.load_repl(load_board().platform)
machine.load_elf(sys.argv[1])
with hand_over(machine, uart="usart2") as target:
    check(Firmware(sys.argv[1], target=target, boot=False))
print(machine.sysbus.cpu.ExecutedInstructions > 0)
"""

TICKS = """
extern char stack_top[];
volatile unsigned ticks;
void on_tick(void) { ticks++; }
void reset(void) {
    *(volatile unsigned *)0xE000E014 = 72000 - 1; /* a millisecond on this platform */
    *(volatile unsigned *)0xE000E018 = 0;
    *(volatile unsigned *)0xE000E010 = 7;
    for (;;) __asm__ volatile("wfi");
}
__attribute__((used, section(".vectors"))) void *const vectors[] = {stack_top, reset, [15] = on_tick};
"""
# Ten milliseconds at a time, in turn under facehil and under the user's own script.
TAKING_TURNS = """
import sys
from facehil import hand_over
from facehil.targets.renode.in_process import load_models
from facehil.targets.renode.platforms import find_platform

load_models()
from pyrenode3.wrappers import Emulation, Monitor
machine = Emulation().add_mach("mine")
machine.load_repl(str(find_platform("stm32f4_discovery")))
machine.load_elf(sys.argv[1])
for _ in range(2):
    with hand_over(machine, uart="usart2") as target:
        target.run_for(0.0101)
    print(machine.sysbus.ReadDoubleWord(0x20000000))
    Monitor().execute('emulation RunFor "0.0101"')
    print(machine.sysbus.ReadDoubleWord(0x20000000))
"""


@pytest.mark.skipif(HAS_PYRENODE, reason="pyrenode3 is installed")
def test_without_pyrenode3_the_error_says_where_it_is():
    with pytest.raises(FacehilError, match=r"needs pyrenode3 .*github\.com/antmicro/pyrenode3"):
        open_target("pyrenode")


@pytest.mark.skipif(not HAS_PYRENODE, reason="pyrenode3 is not installed")
def test_in_process_and_handed_over_machines_count_as_the_child_process_does():
    done = subprocess.run([sys.executable, "-c", OWN_SCRIPT, checksum_elf()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    child, in_process, handed_over, given_back = done.stdout.splitlines()
    assert child.replace("renode", "pyrenode") == in_process == handed_over
    assert given_back == "True"


@pytest.mark.skipif(not HAS_PYRENODE, reason="pyrenode3 is not installed")
def test_a_stock_machine_keeps_its_tick_when_it_changes_hands(tmp_path):
    command = [sys.executable, "-c", TAKING_TURNS, link(tmp_path, {"main.c": TICKS})]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["10", "20", "30", "40"], done.stderr


def test_a_portable_renode_is_loaded_on_dotnet(tmp_path):
    (tmp_path / "pyrenode3.py").write_text(
        "import os; raise ImportError(os.getenv('PYRENODE_RUNTIME', 'mono'))"
    )
    script = "from facehil.targets import open_target; open_target('pyrenode')"
    environment = {k: v for k, v in os.environ.items() if k != "PYRENODE_RUNTIME"} | {
        "PYRENODE_BIN": "renode"
    }
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    assert b"could not load Renode: coreclr" in done.stderr
