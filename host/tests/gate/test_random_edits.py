"""However a project is edited, a regression among the edits is never green, and no edit alone is red."""

import copy
import random
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gate_projects import NEW_TABLE, SLOW_LOOP, Project, checksum_bytes, figure, suite

COMPARE = ["Nothing Should Be Worse Than The Baseline"]
REGRESSED = "Comment    regressed"
BOOT = ["Boot Firmware    ${IMAGE}", "Expect Line    ready"]


def reply(text):
    return [
        *BOOT,
        f"${{c}}=    Measure Reply To Line    {text}",
        "Cycles Should Be At Most    ${c}    9999    name=Reply",
    ]


class Sketch:
    """Suites by path, each with its image and its tests' steps by name."""

    def __init__(self, on_firmware):
        long, short = (
            (reply("x" * 30), reply("x")) if on_firmware else ([figure("cost", 900)], [figure("cost", 90)])
        )
        size = [*BOOT, "Flash Should Be At Most    9999"] if on_firmware else [figure("size", 800)]
        self.suites = {
            "robot/a/firmware.robot": ["a/app.elf", {"Long": long, "Short": short, "Compare": COMPARE}],
            "robot/b/firmware.robot": ["b/app.elf", {"Size": size, "Short": list(short)}],
        }
        self.edits = {"a/app.elf": (), "b/app.elf": ()}

    def write(self, project):
        shutil.rmtree(project.folder / "robot", ignore_errors=True)
        for path, (image, tests) in self.suites.items():
            project.write(image, checksum_bytes(*self.edits[image]))
            cases = ((name, *steps) for name, steps in tests.items())
            project.write(path, suite(*cases, settings=f"*** Variables ***\n${{IMAGE}}    {image}"))

    def pick(self, chance):
        """A suite's path and one of its tests that measure."""
        return chance.choice(
            [(p, n) for p, (_, tests) in self.suites.items() for n in tests if tests[n] != COMPARE]
        )


def rename_test(sketch, chance):
    path, name = sketch.pick(chance)
    tests = sketch.suites[path][1]
    sketch.suites[path][1] = {key + f" {chance.getrandbits(16)}" * (key == name): tests[key] for key in tests}


def rename_suite(sketch, chance):
    path, _ = sketch.pick(chance)
    sketch.suites[f"{path.rpartition('/')[0]}/s{chance.getrandbits(16)}.robot"] = sketch.suites.pop(path)


def rename_image(sketch, chance):
    entry = sketch.suites[sketch.pick(chance)[0]]
    entry[0], old = f"{entry[0][0]}/{chance.getrandbits(16)}.elf", entry[0]
    sketch.edits[entry[0]] = sketch.edits.pop(old)


def move_the_comparison(sketch, chance):
    entry = sketch.suites[sketch.pick(chance)[0]]
    tests = [item for item in entry[1].items() if item[1] != COMPARE]
    if chance.random() < 0.7:
        tests.insert(chance.randint(0, len(tests)), ("Compare", COMPARE))
    entry[1] = dict(tests)


def add_test(sketch, chance):
    name = f"new{chance.getrandbits(16)}"
    sketch.suites[sketch.pick(chance)[0]][1][name] = [figure(name, 5)]


def reorder_tests(sketch, chance):
    entry = sketch.suites[sketch.pick(chance)[0]]
    entry[1] = dict(chance.sample(list(entry[1].items()), len(entry[1])))


def delete_test(sketch, chance):
    path, name = sketch.pick(chance)
    if REGRESSED not in sketch.suites[path][1][name]:
        sketch.suites[path][1][name] = ["No Operation"]


def skip_test(sketch, chance):
    path, name = sketch.pick(chance)
    if REGRESSED not in sketch.suites[path][1][name]:
        sketch.suites[path][1][name] = ["Skip", *sketch.suites[path][1][name]]


def put_an_unmeasurable_check_first(sketch, chance):
    path, name = sketch.pick(chance)
    sketch.suites[path][1][name] = ["Check Figure    nothing    ${None}", *sketch.suites[path][1][name]]


def repeat_with_a_smaller_figure(sketch, chance):
    path, name = sketch.pick(chance)
    sketch.suites[path][1][name] = [*sketch.suites[path][1][name], figure("cost", 1), figure("size", 1)]


HARMLESS = [
    rename_test,
    rename_suite,
    rename_image,
    move_the_comparison,
    add_test,
    put_an_unmeasurable_check_first,
]
ANY = [*HARMLESS, reorder_tests, delete_test, skip_test, repeat_with_a_smaller_figure]


def regress(sketch, chance, on_firmware):
    path, name = sketch.pick(chance)
    image, tests = sketch.suites[path]
    if on_firmware:
        sketch.edits[image] = (NEW_TABLE if name == "Size" else SLOW_LOOP,)
    else:
        _, figure_name, value, *_ = tests[name][0].split("    ")
        tests[name] = [figure(figure_name, int(value) * chance.choice([1.02, 1.5, 9]))]
    tests[name] = [*tests[name], REGRESSED]


@pytest.mark.parametrize(("on_firmware", "examples"), [(False, 80), (True, 10)], ids=["host", "renode"])
def test_the_verdict_follows_the_regression_alone(tmp_path, request, on_firmware, examples):
    project = Project(tmp_path, request.getfixturevalue("renode") if on_firmware else None)
    accepted = Sketch(on_firmware)
    accepted.write(project)
    project.accept_a_run()

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 2**32))
    def check(seed):
        sketch, chance = copy.deepcopy(accepted), random.Random(seed)
        if regressed := chance.random() < 0.7:
            regress(sketch, chance, on_firmware)
        for edit in chance.choices(ANY if regressed else HARMLESS, k=chance.randint(1, 5)):
            edit(sketch, chance)
        sketch.write(project)
        assert (project.robot() != 0) == regressed, (sketch.suites, project.failures)
        assert project.summary["passed"] != regressed
        assert project.facehil("compare", "--check") == regressed

    check()
