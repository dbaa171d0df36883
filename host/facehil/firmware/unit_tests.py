"""Reads the results that Unity, CppUTest and Zephyr's ztest print."""

import re
from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "fail", "skip"]
_STATUSES: dict[str, Status] = {"PASS": "pass", "FAIL": "fail", "IGNORE": "skip", "SKIP": "skip"}
_UNITY_CASE = re.compile(
    r"(?P<place>.+?:\d+):(?P<name>\w[^:]*|\w+\(.*\)):(?P<status>PASS|FAIL|IGNORE)"
    r"(?: \(\d+ \w+\))?(?:: ?(?P<message>.*))?$"
)
# Its fixtures print the name first, and then whatever the test does.
_FIXTURE_START = re.compile(r"(?P<ignored>IGNORE_)?(?P<name>TEST\(\w+, \w+\))")
_FIXTURE_PASS = re.compile(r" PASS( \(\d+ \w+\))?$")
_FIXTURE_END = re.compile(r"(?P<place>.+?:\d+)::(?P<status>FAIL|IGNORE)(?:: ?(?P<message>.*))?")
_UNITY_CLOSING = re.compile(r"\b\d+ Tests (?P<failures>\d+) Failures \d+ Ignored")
# With -v, CppUTest starts a test as those fixtures do.
_CPPUTEST_END = re.compile(r" - \d+ ms$")
_CPPUTEST_CLOSING = re.compile(r"^(?:OK \(|Errors \((?P<failures>\d+) failures, )\d+ tests, \d+ ran")
_ZTEST_SUITE = re.compile(r"Running (?:TESTSUITE|test suite) (\S+)")
_ZTEST_START = re.compile(r"START - (\S+)")
_ZTEST_END = re.compile(r"(?P<status>PASS|FAIL|SKIP) - (?P<name>[^\s\[]+)")
_ZTEST_CLOSING = re.compile(r"PROJECT EXECUTION (SUCCESSFUL|FAILED)")
_MOST_MESSAGE_LINES = 20
_MOST_TESTS = 100_000


@dataclass(frozen=True)
class UnitTest:
    name: str
    status: Status
    message: str = ""


class Results:
    """Of one source of output."""

    def __init__(self) -> None:
        self.tests: list[UnitTest] = []
        self.is_closed = False  # no test has come since the closing line
        self.is_final = False  # Unity may begin again, and ztest cannot
        self.reports_failure = False
        self.running = ""
        self._suite = ""
        self._message_lines: list[str] = []

    def feed(self, line: str) -> None:
        if closing := _UNITY_CLOSING.search(line) or _CPPUTEST_CLOSING.search(line):
            self.is_closed, self.running = True, ""
            self.reports_failure |= bool((closing["failures"] or "").strip("0"))
        elif closing := _ZTEST_CLOSING.search(line):
            self.is_closed = self.is_final = True
            self.reports_failure |= closing[1] == "FAILED"
        elif suite := _ZTEST_SUITE.search(line):
            self._suite = f"{suite[1]}."
        elif self._suite and (start := _ZTEST_START.search(line)):
            self._start(self._suite + start[1])
        elif (end := _ZTEST_END.search(line)) and self._suite + end["name"] == self.running:
            self._end(self.running, end["status"], "\n".join(self._message_lines))
        else:
            self._feed_unity(line.rstrip())

    def cut_short(self, cause: str) -> None:
        if self.running:
            self._end(self.running, "FAIL", "\n".join([*self._message_lines, cause]))

    def _feed_unity(self, line: str) -> None:
        if start := _FIXTURE_START.match(line):
            self._start(start["name"])
            line = line[start.end() :]
            if start["ignored"]:
                self._end(self.running, "IGNORE", "")
        is_fixture = self.running.startswith("TEST(")
        if case := _UNITY_CASE.match(line) or (is_fixture and _FIXTURE_END.match(line)):
            name = case.groupdict().get("name", self.running)
            message = f"{case['place'].lstrip('.!')}: {case['message'] or case['status']}"
            self._end(name, case["status"], message)
        elif is_fixture and _FIXTURE_PASS.search(line):
            self._end(self.running, "PASS", "")
        elif is_fixture and _CPPUTEST_END.search(line):
            message = "\n".join(self._message_lines)
            self._end(self.running, "FAIL" if f"Failure in {self.running}" in message else "PASS", message)
        elif line.strip():
            self._message_lines = [*self._message_lines, line.strip()][-_MOST_MESSAGE_LINES:]

    def _start(self, name: str) -> None:
        self.cut_short("It gave no result.")
        self.running, self._message_lines, self.is_closed = name, [], False

    def _end(self, name: str, status: str, message: str) -> None:
        self.reports_failure |= status == "FAIL"
        if len(self.tests) < _MOST_TESTS:
            self.tests.append(UnitTest(name, _STATUSES[status], "" if status == "PASS" else message))
        self.running, self.is_closed = "", False
