"""However a run ends, it leaves no process, socket or folder, and it never has a network socket."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from own_images import checksum_elf, needs_qemu

HARNESS = """
import contextlib, sys
from facehil import Firmware
with Firmware(sys.argv[1], target=sys.argv[2]) as firmware:
    firmware.expect_line("ready")
    with firmware.measure() if sys.argv[2] == "renode" else contextlib.nullcontext():
        print("running", flush=True)
        firmware.expect_line("never", timeout_s=1e6)
"""


def children(parent):
    return [
        int(pid)
        for task in Path(f"/proc/{parent}/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def sockets(pids):
    found = set()
    for descriptor in (path for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):
            if (name := str(descriptor.readlink())).startswith("socket:["):
                found.add(name[8:-1])
    return found


def listed(table, column):
    path = Path("/proc/net", table)
    return {line.split()[column] for line in path.read_text().splitlines()[1:]} if path.exists() else set()


@pytest.mark.parametrize("ending", ["ctrl-c", "harness killed", "emulator killed"])
@pytest.mark.parametrize("target", ["renode", pytest.param("qemu", marks=needs_qemu)])
def test_nothing_is_left(tmp_path, target, ending):
    with subprocess.Popen(
        [sys.executable, "-c", HARNESS, checksum_elf(), target],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as harness:
        try:
            assert harness.stdout.readline() == "running\n", harness.stderr.read()
            started = children(harness.pid)
            open_sockets = sockets([harness.pid, *started])
            assert open_sockets and open_sockets <= listed("unix", 6)
            if ending == "ctrl-c":
                os.killpg(harness.pid, signal.SIGINT)
            else:
                os.kill(harness.pid if ending == "harness killed" else started[-1], signal.SIGKILL)
            errors = harness.communicate(timeout=60)[1]
        finally:
            harness.kill()
    if ending == "emulator killed":
        assert "was ended by SIGKILL" in errors
    deadline = time.monotonic() + 30
    while (any(map(is_alive, started)) or open_sockets & listed("unix", 6)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(filter(is_alive, started)) == []
    assert open_sockets & listed("unix", 6) == set()
    assert list(tmp_path.iterdir()) == []
