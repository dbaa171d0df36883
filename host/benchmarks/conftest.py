import json
from pathlib import Path

import pytest

from facehil.evaluation.split import suite_split
from facehil.recognisers import load_recogniser
from facehil.recognisers.session import Session
from facehil.targets.renode import RenodeTarget
from facehil.util.files import write_atomically
from shared_fixtures import data_dir, renode, renode_process  # noqa: F401
from stock_renode import StockRenode

RESULTS = Path(__file__).parents[2] / "reports" / "latest" / "bench.json"


@pytest.fixture(scope="session")
def ratios():
    """What the benchmarks put here is written to bench.json."""
    measured = {}
    yield measured
    write_atomically(RESULTS, json.dumps(measured, indent=1).encode() + b"\n")


@pytest.fixture(scope="module")
def stock():
    with RenodeTarget() as target:
        yield StockRenode(target.monitor)


@pytest.fixture(scope="module")
def paper(renode_process):  # noqa: F811
    recogniser = load_recogniser("paper")
    split = suite_split(None, recogniser.detector, people=12, photos=5)
    gallery = recogniser.enrol(split.enrolled.faces, split.enrolled.names)
    frames = [recogniser.encode(face, gallery) for face in split.probes.faces]
    return Session(renode_process, recogniser, gallery), frames
