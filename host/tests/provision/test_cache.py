import subprocess
import sys

import pytest

from facehil.errors import FacehilError
from facehil.targets.renode import install as renode
from facehil.util.cache import cached

FILLER = """
import os, sys, time
from facehil.util.cache import cached

def fill(folder):
    (folder / sys.argv[1]).touch()
    if sys.argv[1] == "killed":
        os.kill(os.getpid(), 9)
    time.sleep(0.3)

print(*sorted(path.name for path in cached("entry", fill).glob("[!.]*")))
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEHIL_CACHE", str(tmp_path / "cache"))


def start_filling(name):
    return subprocess.Popen([sys.executable, "-c", FILLER, name], stdout=subprocess.PIPE, text=True)


def test_the_next_run_repairs_what_a_killed_one_left():
    assert start_filling("killed").communicate()[0] == ""
    assert start_filling("whole").communicate()[0] == "whole\n"


def test_first_runs_at_once_fill_the_entry_once():
    seen = {process.communicate()[0] for process in [start_filling(name) for name in "abc"]}
    assert seen in ({"a\n"}, {"b\n"}, {"c\n"})


def test_a_failed_download_names_the_cause_and_is_tried_again(monkeypatch):
    async def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("rattler.solve", offline)
    with pytest.raises(FacehilError, match=r"(?s)Could not install Renode.*no route.*FACEHIL_RENODE"):
        renode.renode_prefix()
    assert (cached(renode.CACHE_ENTRY, lambda folder: (folder / "filled").touch()) / "filled").exists()
