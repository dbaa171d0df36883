import json
import shutil

import pytest
from typer.testing import CliRunner

from facehil.cli import app
from facehil.errors import FacehilError
from facehil.evaluation import evaluate
from facehil.frontends import loading
from facehil.frontends.downloads.orl import orl_folder
from facehil.ranking import rank
from facehil.ranking.text import as_text

OWN = """
import numpy as np
from facehil.recognisers.base import Scores
from facehil.recognisers.bits.paper import Paper

class Huge(Paper):
    def tables(self, gallery):
        return {**super().tables(gallery), "ballast": np.ones(600_000, np.uint8)}

class Wrong(Paper):
    def scorer(self, gallery):
        return lambda frames: Scores(Paper().scorer(gallery)(frames).by_pattern + 1)
"""


@pytest.fixture
def folder(tmp_path):
    for person in range(1, 4):
        shutil.copytree(orl_folder() / f"s{person}", tmp_path / "faces" / f"s{person}")
    return tmp_path / "faces"


def test_figures_are_those_of_evaluate_and_failures_are_listed(folder, renode, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    huge, wrong = f"{tmp_path}/own.py:Huge", f"{tmp_path}/own.py:Wrong"
    reads, read_entry = [], loading.read_entry
    monkeypatch.setattr(loading, "read_entry", lambda *what: reads.append(what) or read_entry(*what))
    ranking = rank(folder, [huge, wrong, "paper"], enrol=2, target=renode)
    assert len([entry for entry, _ in reads if folder in entry.path.parents]) == 30

    rows = {row["recogniser"]: row for row in ranking.as_json()["recognisers"]}
    alone = evaluate(folder, "paper", enrol=2, target=renode).as_json()
    assert rows.keys() == {"paper"}
    assert [rows["paper"][key] for key in ("rank1", "eer")] == [alone["rank1"], alone["eer"]]
    assert rows["paper"]["time_ms"] == pytest.approx(alone["cycles_worst"] / 84_000, rel=0.01)
    assert "flash" in ranking.left_out[huge]
    assert "differ from the NumPy reference" in ranking.left_out[wrong]
    assert ranking.faulty == [wrong]
    assert f"{huge} is left out" in as_text(ranking)


@pytest.mark.parametrize(("flash_kb", "best", "status"), [("128", "paper", 0), ("1", None, 1)])
def test_the_command_answers_in_json_and_writes_the_page(folder, monkeypatch, flash_kb, best, status):
    monkeypatch.chdir(folder.parent)
    options = ["--recogniser", "paper", "--target", "reference", "--max-flash-kb", flash_kb, "--json"]
    result = CliRunner().invoke(app, ["rank", "faces", *options])
    assert (json.loads(result.stdout)["best"], result.exit_code) == (best, status)
    assert (folder.parent / "ranking.html").read_text().count('<svg class="plot"') == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": {"time_ms": 10}}, "counts no cycles"),
        ({"limits": {"flash_kb": float("nan")}}, "positive number"),
        ({"enrol": 10}, "^All 30 photos[^\n]*$"),
    ],
)
def test_a_question_that_has_no_answer_is_an_error(folder, options, message):
    with pytest.raises(FacehilError, match=message):
        rank(folder, ["paper", "wisard"], target="reference", **options)


def test_a_limit_on_time_holds_for_every_probe(folder, renode, monkeypatch):
    monkeypatch.setattr("facehil.evaluation.measuring._ENOUGH_TIMED_FRAMES", 1)
    monkeypatch.setattr("facehil.evaluation.split._BATCH_FILES", 5)
    for limit, is_a_sample in (({}, True), ({"time_ms": 10}, False)):
        ranking = rank(folder, recognisers=["paper"], target=renode, limits=limit)
        assert any("That is the worst of" in note for note in ranking.notes) == is_a_sample
