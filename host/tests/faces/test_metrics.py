from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score, roc_curve

from facehil.evaluation.calibration import threshold_for
from facehil.evaluation.metrics.outcomes import NOBODY, Outcomes
from facehil.evaluation.metrics.scores import STRANGER, best_by_person, error_curve
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.loading import FaceSet
from facehil.link.messages import UNSCORED
from facehil.results.rates import share

SCORES = st.lists(st.integers(-5, 5) | st.just(UNSCORED), min_size=1, max_size=30)


@given(SCORES, SCORES)
def test_eer_and_auc_equal_scikit_learns(genuine, impostor):
    labels, scores = [1] * len(genuine) + [0] * len(impostor), genuine + impostor
    far, accepted, _ = roc_curve(labels, scores, drop_intermediate=False)
    curve = error_curve(genuine, impostor)
    assert curve.auc == pytest.approx(roc_auc_score(labels, scores))
    assert curve.eer == pytest.approx(np.interp(0, far - (1 - accepted), far))


def test_each_persons_best_pattern_counts():
    assert best_by_person([[5, 1, 7, 3]], [2, 0, 2, 0], 3).tolist() == [[3, UNSCORED, 7]]


def test_figures_of_a_worked_example():
    truth = np.array([0, 0, 0, 1, 1, STRANGER, STRANGER])
    best = np.array([0, 0, NOBODY, 0, 1, 1, 0])
    confidence = np.array([9, 4, UNSCORED, 6, 8, 7, 2])
    accepted = confidence >= 5
    by_person = np.array([[9, 1], [4, 1], [6, 5], [1, 8], [1, 7], [2, 1]])
    outcomes = Outcomes(("a", "b"), list("aaabbxy"), best != NOBODY, best, confidence, accepted, by_person)
    figures = outcomes.closed_set_figures() | outcomes.open_set_figures()
    assert {key: figure.value for key, figure in figures.items()} == pytest.approx(
        {
            "rank1": 3 / 5,
            "eer": 1 / 4,
            "auc": 28 / 32,
            "precision": 2 / 4,
            "recall": 2 / 5,
            "macro_f1": f1_score(truth, np.where(accepted, best, STRANGER), labels=[0, 1], average="macro"),
            "frr": 2 / 5,
            "far": 1 / 2,
            "open_set_rate": 2 / 5,
            "open_set_rate_at_1_percent": 2 / 5,
        }
    )
    assert all(figure.low <= figure.value <= figure.high for figure in figures.values())


def test_pooled_galleries_keep_each_ones_strangers():
    probes = FaceSet(names=["a", "b"], faceless=[Entry(Path("a/dark.png"), "a")])
    with_a = Outcomes.of(["a"], probes, [("a", 9, True), ("a", 7, True)])
    with_b = Outcomes.of(["b"], probes, [("b", 2, False), ("b", 8, True)])
    pooled = Outcomes.joined([with_a, with_b])
    assert [(rate.count, rate.total) for rate in (pooled.rank1, pooled.far)] == [(2, 3), (1, 2)]


def test_no_errors_still_leave_doubt():
    assert share([True] * 20, range(20)) == pytest.approx((1, 0.839, 1), abs=0.001)


def test_intervals_cover_the_truth_when_people_differ():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(30), 20)
    estimates = [share(random.random(600) < random.beta(1.6, 0.4, 30)[people], people) for _ in range(400)]
    assert sum(low <= 0.8 <= high for _, low, high in estimates) >= 0.92 * 400


@pytest.mark.parametrize("people", [10, 40, 1000])
def test_a_threshold_lets_in_about_the_share_asked_for(people):
    random = np.random.default_rng(0)
    thresholds = [
        threshold_for(random.normal(0, 1000, people).astype(int).tolist(), people, 0.01) for _ in range(100)
    ]
    assert 0.004 < np.mean(random.normal(0, 1000, (2000, 1)) >= thresholds) < 0.025
