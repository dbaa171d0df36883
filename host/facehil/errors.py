"""The errors that users meet. Each message names the cause; the command line prints it with no traceback."""


class FacehilError(Exception):
    """Bad input, a missing tool or a limit passed."""


class FirmwareError(FacehilError):
    """The firmware hung, faulted or broke the protocol."""


class NotMeasurableError(FacehilError):
    """This target cannot give the figure. A suite skips the check, and never passes it."""


class NotSelectedError(NotMeasurableError):
    """The run lacks an optional data set, a model or another test's figure, so it is not a full run."""
