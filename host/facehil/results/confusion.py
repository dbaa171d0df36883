"""A confusion matrix, and its table for the macro `confusion_matrix` of templates/parts.html."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_MOST_CLASSES_SHOWN = 40


class Row(NamedTuple):
    name: str
    total: int
    cells: list[tuple[int, bool]]  # a count, and whether that answer is the right one
    asides: list[int]


class Table(NamedTuple):
    columns: list[str]
    rows: list[Row]
    hidden: int  # classes


def count_answers(
    truth: np.ndarray, answers: np.ndarray, rows: Sequence[int], columns: Sequence[int]
) -> np.ndarray:
    return np.array([(answers[truth == row, None] == np.array(columns)).sum(axis=0) for row in rows], int)


def confusion_table(
    names: Mapping[int, str],
    truth: np.ndarray,
    answers: np.ndarray,
    other_rows: Mapping[int, str] = {},
    other_columns: Mapping[int, str] = {},
    asides: Mapping[str, np.ndarray] = {},
) -> Table:
    """Of many classes, the most often confused are shown. `asides` are masks, counted after each row."""
    classes = np.array(list(names))
    wrong = (truth != answers) & np.isin(truth, classes)
    errors = count_answers(np.zeros(2 * wrong.sum()), np.r_[truth[wrong], answers[wrong]], [0], list(names))[
        0
    ]
    shown = classes[np.sort(np.argsort(-errors, kind="stable")[:_MOST_CLASSES_SHOWN])].tolist()
    titles, hidden = {number: names[number] for number in shown}, len(names) - len(shown)
    rows = []
    for number, name in (titles | dict(other_rows)).items():
        if total := int((own := truth == number).sum()):
            counts = count_answers(truth, answers, [number], [*shown, *other_columns])[0].tolist()
            counts += [total - sum(counts)] * bool(hidden)
            is_right = [column == number for column in shown] + [False] * (len(counts) - len(shown))
            beside = [int((own & mask).sum()) for mask in asides.values()]
            rows.append(Row(name, total, list(zip(counts, is_right, strict=True)), beside))
    return Table(
        [*titles.values(), *other_columns.values(), *["(others)"] * bool(hidden), *asides], rows, hidden
    )
