"""What fills an image's flash and SRAM."""

from facehil.footprint.measure import measure_footprint
from facehil.footprint.model import Footprint

__all__ = ["Footprint", "measure_footprint"]
