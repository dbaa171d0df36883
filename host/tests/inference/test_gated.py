"""From the command line, Robot and pytest."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np

from own_images import EXAMPLES, run
from small_models import labelled, model_elf

X, Y = labelled(20)
SUITE = """*** Settings ***
Library    FaceHil
*** Test Cases ***
Model
    Boot Firmware    app.elf
    ${result} =    Infer    data.npz    classify    features    scores    start=10 ms
    Inference Should Meet    ${result}    accuracy=0.1    cycles=100000    arena_bytes=300
"""
TEST = """
from facehil.inference import infer

def test_model(boot_firmware, check_inference, check_figure):
    result = infer(boot_firmware("app.elf"), "data.npz", "classify", "features", "scores", start_s=0.01)
    check_figure("mean", result.measurement("cycles_mean"), at_most=100_000)
    check_inference(result, accuracy=0.9)
"""


def project(folder, elf):
    np.savez(folder / "data.npz", x=X, y=Y)
    shutil.copy(elf, folder / "app.elf")


def test_a_regression_names_the_samples_and_the_layer(tmp_path):
    project(tmp_path, model_elf())
    (tmp_path / "model.robot").write_text(SUITE)
    assert (first := run("robot", "model.robot", cwd=tmp_path)).returncode == 0, first.stdout
    assert run("facehil", "accept", cwd=tmp_path).returncode == 0
    sample = next(number for number, label in enumerate(Y) if label != 2 and number % 5 != 4)
    fault = f"70 * (row == 2 && FEATURES[0] == {X[sample, 0, 0]} && FEATURES[1] == {X[sample, 0, 1]})"
    project(tmp_path, model_elf(fault, wait=100))
    second = run("robot", "model.robot", cwd=tmp_path)
    assert second.returncode == 1
    assert f"sample {sample} was {Y[sample]}, and is now 2 (wrong)" in second.stdout
    assert "0 Wait +" in second.stdout
    assert list(tmp_path.glob("reports/latest/**/inference-*.html"))


def test_in_pytest(tmp_path):
    project(tmp_path, model_elf())
    (tmp_path / "test_model.py").write_text(TEST)
    result = run("pytest", "-p", "no:cacheprovider", cwd=tmp_path)
    assert (
        result.returncode == 1
        and "Accuracy on data.npz: expected at least 90%, but it is 80%" in result.stdout
    )
    figures = json.loads((tmp_path / "reports/latest/summary.json").read_text())["figures"]
    assert len(figures) == 6


def test_the_commands(tmp_path):
    project(tmp_path, model_elf())
    (tmp_path / "host.py").write_text("def model(x):\n    return 0\n")
    command = ("infer", "app.elf", "data.npz", "--function=classify", "--input=features", "--output=scores")
    result = run("facehil", *command, "--model=host.py:model", "--save=all.json", "--json", cwd=tmp_path)
    figures = json.loads(result.stdout)
    assert (figures["samples"], figures["accuracy"], figures["worst_sample"]) == (
        20,
        0.8,
        X[:, 0, 0].argmax(),
    )
    assert result.returncode == 1 and figures["mismatches"] > 0 and "0 on the host" in result.stderr
    merged = run("facehil", "merge", "all.json", "--json", "--min-accuracy=0.9", cwd=tmp_path)
    assert json.loads(merged.stdout) == figures and "at least 90%" in merged.stderr
    assert "is no saved result" in run("facehil", *command, "--save=host.py", cwd=tmp_path).stderr


def test_the_digits_example_gets_what_scikit_learn_does(tmp_path):
    built = subprocess.run(
        ["sh", EXAMPLES / "digits/build.sh"],
        cwd=tmp_path,
        env=os.environ | {"PYTHON": sys.executable},
        check=True,
        capture_output=True,
        text=True,
    )
    result = run("robot", EXAMPLES / "digits/digits.robot", cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    figures = json.loads((tmp_path / "reports/latest/summary.json").read_text())["figures"]
    (accuracy,) = (figure["measured"]["value"] for figure in figures if "Accuracy" in figure["id"])
    assert f"{accuracy:.2%}" in built.stdout
