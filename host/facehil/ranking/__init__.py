"""Every recogniser on one folder: which is the most accurate for what it costs."""

from facehil.ranking.measuring import rank
from facehil.ranking.result import Ranking

__all__ = ["Ranking", "rank"]
