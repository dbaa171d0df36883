"""Whether the firmware has crashed, and why it is silent, from the state of its core."""

from facehil.targets.diagnosis.examiner import Examiner, describe_lockup, diagnose
from facehil.targets.diagnosis.snapshot import Crash

__all__ = ["Crash", "Examiner", "describe_lockup", "diagnose"]
