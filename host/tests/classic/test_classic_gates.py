"""The classic suite fails for a recogniser that is less accurate than OpenCV's, or is not tuned."""

import shutil

from facehil.util.paths import SUITES_DIR
from robot_runs import RobotRun

MASKED = """
from facehil.recognisers.classic.eigen_fisher import Fisher

class Masked(Fisher):
    def pixels(self, face):
        pixels = super().pixels(face)
        pixels[3:] = 0
        return pixels
"""


def test_both_gates_fail(tmp_path, edited_firmware):
    suites = shutil.copytree(SUITES_DIR, tmp_path / "robot")
    (tmp_path / "masked.py").write_text(MASKED)
    suite = suites / "_papers/classic.robot"
    suite.write_text(suite.read_text().replace("Recogniser    fisher", "Recogniser    masked.py:Masked"))
    budgets = suites / "figures/classic.toml"
    budgets.write_text(budgets.read_text().replace("135000", "999000"))
    untuned = edited_firmware(("recognisers/classic/arithmetic.h", "CLASSIC_TUNED 1", "CLASSIC_TUNED 0"))

    run = RobotRun(tmp_path, "--test=*faces holds 200*", suites=suite, FIRMWARE_DIR=untuned)
    eigen, fisher = run.messages("fail").values()
    assert "share of plain C: expected at most 41%, but it is 100%" in eigen
    assert "Fisherfaces: rank-1: expected at least" in fisher
