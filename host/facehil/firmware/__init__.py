"""Any Cortex-M image: boot it, talk to it, and hold its cycles and memory to budgets."""

from facehil.firmware.coverage import Coverage
from facehil.firmware.debugger import Debugger
from facehil.firmware.firmware import Firmware
from facehil.firmware.readings import Cost, Reading
from facehil.results.figure import BudgetError

__all__ = ["BudgetError", "Cost", "Coverage", "Debugger", "Firmware", "Reading"]
