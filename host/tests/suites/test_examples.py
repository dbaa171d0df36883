"""The example recogniser, run as the manual says."""

from pathlib import Path

import pytest

from facehil.errors import FacehilError
from facehil.evaluation import evaluate
from facehil.frontends.downloads.orl import orl_folder
from robot_runs import RobotRun

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_its_suite_passes(tmp_path):
    run = RobotRun(tmp_path, suites=EXAMPLES / "own_recogniser")
    assert run.exit_code == 0
    assert run.summary["replies_checked"] > 300


def test_it_can_be_named_by_a_relative_path(renode, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    result = evaluate(
        orl_folder(), "own_recogniser/thumbnail.py:Thumbnail", detector="cropped", target=renode
    )
    assert result.run.mismatches == 0
    assert result.figures["rank1"].value > 0.8


def test_a_missing_kernel_is_named(renode, tmp_path):
    (tmp_path / "thumbnail.py").write_bytes((EXAMPLES / "own_recogniser/thumbnail.py").read_bytes())
    with pytest.raises(FacehilError, match=r"thumbnail\.c, which does not exist"):
        evaluate(orl_folder(), f"{tmp_path}/thumbnail.py:Thumbnail", detector="cropped", target=renode)
