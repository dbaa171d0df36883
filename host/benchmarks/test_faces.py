"""What users' photos cost: a large photo against decoding it."""

import time

import cv2

import inputs
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.loading import read_entry


def least_seconds(work, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def test_a_12_megapixel_photo_costs_little_more_than_decoding_it(benchmark, ratios, tmp_path):
    path = inputs.camera_photos(tmp_path / "photos", 1, 4032, 3024) / "0.jpg"
    reading = benchmark.pedantic(read_entry, (Entry(path, "s1"), "blazeface"), rounds=5, warmup_rounds=1)
    assert len(reading.faces) == 1
    ratios["photo_over_decode"] = benchmark.stats["min"] / least_seconds(lambda: cv2.imread(str(path)), 5)
    assert ratios["photo_over_decode"] < 1.5
