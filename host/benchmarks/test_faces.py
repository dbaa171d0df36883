"""What users' photos cost: a large photo against decoding it, and ten times the probes against the usual."""

import time

import cv2
import numpy as np

from facehil.evaluation import evaluate
from facehil.faces.folders import Entry
from facehil.faces.pictures import read_picture
from facehil.frontends.loading import read_entry
from facehil.provision.orl import orl_folder


def least_seconds(work, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def test_a_12_megapixel_photo_costs_little_more_than_decoding_it(benchmark, ratios, tmp_path):
    portrait = np.pad(read_picture(orl_folder() / "s1/1.pgm"), ((30, 30), (70, 70)), constant_values=70)
    grain = np.random.default_rng(0).integers(0, 8, (3024, 4032, 3), np.uint8)
    path = tmp_path / "photo.jpg"
    cv2.imwrite(str(path), cv2.resize(portrait, (4032, 3024))[..., None] + grain)
    reading = benchmark.pedantic(read_entry, (Entry(path, "s1"), "blazeface"), rounds=5, warmup_rounds=1)
    assert len(reading.faces) == 1
    ratios["photo_over_decode"] = benchmark.stats["min"] / least_seconds(lambda: cv2.imread(str(path)), 5)
    assert ratios["photo_over_decode"] < 1.5


def test_20000_probes_take_at_most_ten_times_as_long_as_2000(benchmark, ratios, tmp_path):
    def evaluation_of(probes):
        for person in range(10, 50):
            folder = tmp_path / str(probes) / str(person)
            folder.mkdir(parents=True)
            for photo in range(5 + probes // 40):
                (folder / f"{photo}.pgm").symlink_to(orl_folder() / f"s{person - 9}/{photo % 7 + 1}.pgm")
        return lambda: evaluate(
            folder.parent, "lbph", enrol=5, detector="cropped", target="reference"
        ).as_json()

    usual_s = least_seconds(evaluation_of(2000), 2)
    assert benchmark.pedantic(evaluation_of(20_000))["probes"] == 20_000
    ratios["ten_times_the_probes"] = benchmark.stats["min"] / usual_s
    assert ratios["ten_times_the_probes"] < 12
