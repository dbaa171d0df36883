import json
from pathlib import Path

import pytest

from facehil.util.files import write_atomically
from shared_fixtures import data_dir, renode, renode_process  # noqa: F401

RESULTS = Path(__file__).parents[2] / "reports" / "latest" / "bench.json"


@pytest.fixture(scope="session")
def ratios():
    """What the benchmarks put here is written to bench.json."""
    measured = {}
    yield measured
    write_atomically(RESULTS, json.dumps(measured, indent=1).encode() + b"\n")
