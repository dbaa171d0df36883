"""What a user waits for before any work is done, and what each interface adds."""

import subprocess
import sys
import time
from pathlib import Path

import robot

from facehil.build import kernels
from facehil.evaluation import evaluate
from facehil.paths import SUITES_DIR
from facehil.provision.orl import orl_folder
from facehil.results.record import read_record
from facehil.targets.renode import target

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

    figures = {figure.id: figure.measured.value for figure in read_record(tmp_path / "latest").figures}
    ratios["paper_cycles_ratio"] = 7.56e6 / figures["paper.cycles_worst"]
    assert ratios["paper_cycles_ratio"] >= 150
    assert ratios["suites_s"] < 30


def test_the_interfaces_cost_about_the_same(benchmark, ratios, tmp_path):
    """One evaluation of 200 probes on Renode; the command and the suite also start Python."""
    suite = tmp_path / "evaluate.robot"
    test = f"It\n  Evaluate Faces  {orl_folder()}  enrol=5\n"
    suite.write_text(f"*** Settings ***\nLibrary  FaceHil\n*** Test Cases ***\n{test}")
    benchmark.pedantic(evaluate, (orl_folder(),), {"enrol": 5}, rounds=1, warmup_rounds=1)
    for name, command in {
        "command": (FACEHIL, "evaluate", orl_folder(), "--enrol", "5"),
        "keyword": (FACEHIL.with_name("robot"), "-d", tmp_path, "-v", f"REPORTS:{tmp_path}", suite),
    }.items():
        started_s = time.perf_counter()
        run(*command)
        ratios[f"{name}_over_python"] = (time.perf_counter() - started_s) / benchmark.stats["min"]
        assert ratios[f"{name}_over_python"] < 1.6
