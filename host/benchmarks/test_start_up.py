"""What a user waits for before any work is done."""

import subprocess
import sys
from pathlib import Path

import robot

from facehil.recognisers.build import kernels
from facehil.results.record import read_record
from facehil.targets.renode import target
from facehil.util.paths import SUITES_DIR

FACEHIL = Path(sys.executable).with_name("facehil")


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def test_help(benchmark, ratios):
    benchmark.pedantic(run, (FACEHIL, "--help"), rounds=10)
    ratios["help_s"] = benchmark.stats["median"]
    assert ratios["help_s"] < 0.3


def test_the_default_suites(benchmark, ratios, tmp_path, monkeypatch):
    options = ["-d", tmp_path, "-v", f"REPORTS:{tmp_path}", SUITES_DIR]
    benchmark.pedantic(run, (FACEHIL.with_name("robot"), *options), rounds=1, warmup_rounds=1)
    ratios["suites_s"] = benchmark.stats["min"]

    starts, start_renode = [], target.RenodeProcess
    monkeypatch.setattr(target, "RenodeProcess", lambda: starts.append(1) or start_renode())
    monkeypatch.setattr(kernels.StandIn, "build", None)  # a build would now fail the run
    assert robot.run_cli(["--quiet", *map(str, options)], exit=False) == 0
    assert len(starts) == 1

    figures = {
        figure.id: figure.measured.value
        for figure in read_record(tmp_path / "latest" / "summary.json").figures
    }
    ratios["paper_cycles_ratio"] = 7.56e6 / figures["paper.cycles_worst"]
    assert ratios["paper_cycles_ratio"] >= 150
    assert ratios["suites_s"] < 30
