"""Each feature through Python, the command line and Robot, on a usual input and on a far larger one.

Every run is a new process, so its time includes starting Python and Renode. Its memory is the peak of both.
"""

import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

import inputs
from facehil.evaluation import enrol

PROGRAMS = Path(sys.executable).parent
START_UP_S = 0.3  # what `facehil --help` may take
SUITE = "*** Settings ***\nLibrary  FaceHil\n*** Test Cases ***\nIt\n  {}\n"


class Feature(NamedTuple):
    """{0} is the input, and {gallery} a gallery of 200 patterns."""

    make_input: object
    usual: tuple
    large: tuple
    growth: int  # how many times more the large input holds
    python: str
    command: str
    keyword: str


FEATURES = {
    "evaluate": Feature(
        *(inputs.faces, (6,), (501,), 100),  # 200 and 20,000 probes
        "from facehil.evaluation import evaluate; evaluate('{0}', enrol=1, detector='cropped').as_json()",
        "evaluate {0} --enrol 1 --cropped",
        "Evaluate Faces  {0}  enrol=1  detector=cropped  time_all=False",
    ),
    "enrol": Feature(
        *(inputs.faces, (3,), (27,), 9),  # 1,080 patterns are nearly all that fit the chip
        "from facehil.evaluation import enrol; enrol('{0}', 'new.gallery')",
        "enrol {0} --out new.gallery",
        "Enrol Faces  {0}  new.gallery",
    ),
    "identify": Feature(
        *(inputs.camera_photos, (20, 1280, 960), (20, 4032, 3024), 10),
        "from facehil.evaluation import identify; identify('{gallery}', '{0}')",
        "identify {gallery} {0}",
        "Identify Faces  {gallery}  {0}",
    ),
    "footprint": Feature(
        *(inputs.image, (12, 1000), (120, 1000), 10),  # 50 and 500 kB of flash
        "import pathlib, facehil.footprint as f; f.measure_footprint(pathlib.Path('{0}')).as_json()",
        "footprint {0}",
        "",  # a suite's sizes are of an image that it has booted
    ),
    "profile": Feature(
        *(inputs.image, (2, 3_400), (2, 340_000), 100),  # 1 M and 100 M instructions
        "import facehil\nwith facehil.Firmware('{0}') as firmware: firmware.measure_first_call('work')",
        "profile {0} --function work",
        "Boot Firmware  {0}\n  Measure First Call  work",
    ),
}


class Cost(NamedTuple):
    seconds: float
    mib: float


def run(command, folder):
    started_s, peak_bytes = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *(child for child in process.children() if child.name() == "dotnet")]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
            time.sleep(min((time.perf_counter() - started_s) / 40, 0.2))
    assert process.returncode == 0
    return Cost(time.perf_counter() - started_s, peak_bytes / 2**20)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    enrol(inputs.faces(folder / "faces", 5), folder / "people.gallery")
    return folder / "people.gallery"


def costs_of(feature, source, gallery, folder, rounds):
    python, command, keyword = (text.format(source, gallery=gallery) for text in feature[-3:])
    (folder / "it.robot").write_text(SUITE.format(keyword))
    commands = {
        "python": [sys.executable, "-c", python],
        "command": [PROGRAMS / "facehil", *shlex.split(command)],
        **({"keyword": [PROGRAMS / "robot", "it.robot"]} if keyword else {}),
    }
    return {name: min(run(words, folder) for _ in range(rounds)) for name, words in commands.items()}


@pytest.mark.parametrize("name", FEATURES)
def test_no_interface_adds_much_and_nothing_outgrows_its_input(name, gallery, ratios, tmp_path):
    feature = FEATURES[name]
    usual = costs_of(feature, feature.make_input(tmp_path / "usual", *feature.usual), gallery, tmp_path, 2)
    large = costs_of(feature, feature.make_input(tmp_path / "large", *feature.large), gallery, tmp_path, 1)
    ratios[name] = {
        interface: {
            "usual_s": usual[interface].seconds,
            "large_s": large[interface].seconds,
            "usual_mib": usual[interface].mib,
            "large_mib": large[interface].mib,
            "over_python": usual[interface].seconds / usual["python"].seconds,
            "large_over_usual": large[interface].seconds / usual[interface].seconds,
        }
        for interface in usual
    }
    for figures in ratios[name].values():
        assert figures["usual_s"] < 1.3 * usual["python"].seconds + START_UP_S
        assert figures["large_over_usual"] < feature.growth
        assert figures["large_mib"] < 2 * figures["usual_mib"]
