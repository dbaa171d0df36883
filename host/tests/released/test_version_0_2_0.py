"""What the docs of facehil 0.2.0 show, and the projects that its `init` wrote. The samples never change.

Its galleries and flash stores have the formats of 0.1.0.
"""

import inspect
import json
import pkgutil
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from robot.libdocpkg import LibraryDocumentation

from facehil.cli import app
from own_images import checksum_elf
from robot_runs import RobotRun

HERE = Path(__file__).parent
RELEASE_COMMIT = "190a26e"
SURFACE = json.loads((HERE / "surface_0_2_0.json").read_text())


@pytest.mark.parametrize(("name", "parameters"), SURFACE["python"].items(), ids=list(SURFACE["python"]))
def test_its_python_names_keep_their_places_and_documented_parameters(name, parameters):
    found = pkgutil.resolve_name(name)
    if parameters:
        assert [known for known in inspect.signature(found).parameters if known in parameters] == parameters


def test_its_keywords_take_the_same_arguments_in_the_same_order():
    """A name that ends in = is optional, as any new argument must be."""
    today = {
        keyword.name: [
            argument.name + "=" * (not argument.required) for argument in keyword.args if argument.name
        ]
        for keyword in LibraryDocumentation("FaceHil").keywords
    }
    for name, arguments in SURFACE["keywords"].items():
        assert len(today[name]) >= len(arguments), name
        assert all(new in (old, old + "=") for old, new in zip(arguments, today[name], strict=False)), name
        assert all(new.endswith("=") for new in today[name][len(arguments) :]), name


@pytest.mark.parametrize("name", SURFACE["commands"])
def test_its_commands_keep_their_arguments_and_options(name):
    today = []
    for parameter in typer.main.get_command(app).commands[name].params:
        is_option = parameter.param_type_name == "option"
        today += parameter.opts + parameter.secondary_opts if is_option else ["ARGUMENT"]
    assert set(SURFACE["commands"][name]) <= set(today)
    assert SURFACE["commands"][name].count("ARGUMENT") <= today.count("ARGUMENT")


def assert_green_against_its_baseline(project):
    run = RobotRun(project, suites=project / "robot", REQUIRE_BASELINE=True)
    assert run.exit_code == 0
    assert "Nothing is worse than the baseline" in {name for _, name in run.messages("pass")}


def test_its_starter_suite_passes(tmp_path):
    project = shutil.copytree(HERE / "starter_0_2_0", tmp_path / "project")
    shutil.copy(checksum_elf(), project)
    assert_green_against_its_baseline(project)


def test_its_face_project_passes(tmp_path):
    command = ["git", "archive", RELEASE_COMMIT, "robot", "firmware", "reports/baseline"]
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    archive = subprocess.run(command, cwd=HERE.parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks the history of release 0.2.0 (commit {RELEASE_COMMIT})")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    assert_green_against_its_baseline(tmp_path)
