"""The import contracts can fail, and the workflows keep their promises."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKFLOW = (ROOT / ".github/workflows/ci.yml").read_text()
FIRST_ON_NODE_24 = {
    "cache": 5,
    "checkout": 5,
    "deploy-pages": 5,
    "setup-python": 6,
    "upload-artifact": 6,
    "upload-pages-artifact": 5,
}


@pytest.mark.parametrize(
    ("module", "imported", "contract"),
    [
        ("keywords/added.py", "facehil.recognisers", "The harness knows nothing of faces"),
        ("results/added.py", "cv2", "The harness knows nothing of faces"),
        ("keywords/added.py", "facehil.keywords.faces.rig", "The face keywords load only when they are used"),
        ("util/added.py", "facehil.elf", "No packages import each other in a circle"),
    ],
)
def test_a_forbidden_import_breaks_its_contract(tmp_path, module, imported, contract):
    shutil.copytree(ROOT / "host/facehil", tmp_path / "facehil", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "facehil" / module).write_text(f"import {imported}\n")
    command = [
        Path(sys.executable).with_name("lint-imports"),
        "--no-cache",
        "--config",
        ROOT / "pyproject.toml",
    ]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{contract} BROKEN" in done.stdout


def test_no_action_runs_on_a_retired_node():
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", WORKFLOW + (ROOT / "action.yml").read_text())
    assert used
    assert [(name, major) for name, major in used if int(major) < FIRST_ON_NODE_24[name]] == []


def test_the_workflow_saves_no_compiler_cache_and_waits_for_pages():
    assert WORKFLOW.count("action-zephyr-setup") == WORKFLOW.count("enable-ccache: false")
    assert "if: ${{ needs.pages.outputs.source == 'workflow' }}" in WORKFLOW.partition("  keywords:")[2]
