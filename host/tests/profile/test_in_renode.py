"""Profiles of real programs, traced in Renode."""

import contextlib
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from bit_faces import paper_groups, random_frames, random_gallery
from facehil.cli import app
from facehil.elf import read_elf
from facehil.elf.lookup import find_function
from facehil.errors import FacehilError
from facehil.profile.exports import event_label
from facehil.profile.listing import hot_listings
from facehil.profile.traced import flash_settings, profile_span
from facehil.recognisers.bits.paper import Paper
from facehil.recognisers.latency import profile_decision
from facehil.recognisers.session import Session
from facehil.timing import capture_call, total_cycles
from scripted_runs import assert_adds_up, stacks
from small_images import link, needs_gcc

PROGRAM = """#define KEPT __attribute__((noinline))
volatile int sink, passes = 0;
const unsigned char table[256] = {1, 2, 3};
static inline int weigh(int i) { return table[i] * sink; }
KEPT int sum(int count) {
    int total = 0;
    _Pragma("GCC unroll 1") for (int i = 0; i < count; i++)
        total += weigh(i);
    return total;
}
KEPT int forward(int count) { return sum(count + 1); }
KEPT void branch(int depth) { if (depth) { branch(depth - 1); branch(depth - 1); } sink = 0; }
KEPT void on_svc(void) { sink = sum(passes); }
KEPT void unreached(void) { sink = 2; }
KEPT void work(void) {
    sink = forward(passes);
    branch(passes / 33);
    __asm__ volatile("svc 0");
    sink = 1;
}
void reset(void) {
    *(volatile unsigned *)0x40023C00 = 0x702;
    passes = 99;
    work();
    for (;;) if (sink == 7) unreached();
}
extern char stack_top[];
__attribute__((used, section(".vectors"))) void *const vectors[] = {stack_top, reset, [11] = on_svc};
"""


@pytest.fixture(scope="module", params=[pytest.param("gcc", marks=needs_gcc), "clang"])
def traced_work(request, renode_process, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    image = link(folder, {"main.c": PROGRAM}, request.param)
    address = read_elf(image).symbol("work").address
    call = capture_call(renode_process, image, address, folder / "trace")
    return image, call.trace, call.span


def test_calls_tail_calls_recursion_and_an_exception(traced_work):
    _, trace, span = traced_work
    profile = profile_span(*traced_work)

    (total,) = total_cycles(trace, [span])
    assert (profile.instructions, profile.cycles, profile.cycles_low) == (
        total.instructions, total.cycles, total.cycles_low,
    )  # fmt: skip
    assert_adds_up(profile)
    assert profile.calls == {"work": 1, "forward": 1, "sum": 2, "branch": 15, "on_svc": 1}
    assert {"thread mode;work;forward;sum;weigh", "SVCall;on_svc;sum;weigh"} <= stacks(profile).keys()
    assert profile.functions["work"].inclusive_cycles == profile.thread_cycles["thread mode"]
    assert profile.functions["branch"].inclusive_cycles == profile.function_cycles["branch"]


def test_the_halt_after_the_call_is_not_sleep(traced_work):
    assert profile_span(*traced_work).sleep_ns == 0


def test_a_line_includes_what_it_calls_inlined_or_not(traced_work):
    profile = profile_span(*traced_work)
    lines = {line.number: cost for line, cost in profile.lines.items()}
    assert lines[8].inclusive_cycles == lines[8].cycles + lines[4].cycles > lines[8].cycles
    assert lines[16].inclusive_cycles == lines[16].cycles + profile.functions["forward"].inclusive_cycles


def test_the_hot_loop_is_found_and_disassembled(traced_work):
    hottest = hot_listings(profile_span(*traced_work))[0]
    (loop,) = hottest.loops
    assert (hottest.function, loop.head.cost.instructions) == ("sum", 199)
    assert sum(instruction.cost.cycles for instruction in hottest.instructions) == hottest.cycles
    assert any(i.text.startswith("ldrb") and i.loop_depth == 1 for i in hottest.instructions)


def test_other_flash_settings(traced_work):
    _, trace, span = traced_work
    cycles = {setting[:2]: setting.cycles for setting in flash_settings(trace, span)}
    assert cycles[0, True] < cycles[2, True] < cycles[2, False] < cycles[5, False]
    # The program asks for this setting, but runs its first line of code with the caches off.
    assert profile_span(*traced_work).cycles == pytest.approx(cycles[2, True], abs=4)
    assert profile_span(*traced_work, wait_states=5, accelerator=False).cycles == cycles[5, False]


def test_a_decision_shows_three_threads_and_their_queues(renode):
    rng, paper = np.random.default_rng(0), Paper()
    session = Session(renode, paper, random_gallery(paper, rng, paper_groups(4)))
    profile = profile_decision(session, *random_frames(rng, [(60, 60)])).profile

    assert_adds_up(profile)
    assert {"main", "front", "left", "right", "PendSV", "USART2"} <= profile.threads.keys()
    events = {(event.lane.name, event_label(profile, event)) for event in profile.timeline.events}
    for thread in ("front", "left", "right"):
        assert {("main", f"k_msgq_put({thread}_tasks)"), (thread, "k_msgq_put(results)")} <= events
        assert {stack[1].name for stack in profile.stacks if stack[0].name == thread} == {"group_thread"}


def test_command(renode, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "facehil.targets.renode.RenodeTarget", lambda *_, **__: contextlib.nullcontext(renode)
    )
    image = link(tmp_path, {"main.c": PROGRAM})

    def run(*options):
        return CliRunner().invoke(app, ["profile", str(image), "--function", *options])

    report = json.loads(run("sum", "--json", "--out", str(tmp_path / "out")).stdout)
    assert [(row["name"], row["calls"]) for row in report["functions"]] == [("sum", 1)]
    assert 500 < report["instructions"] < report["cycles_low"] <= report["cycles"]
    assert json.loads(run("sum", "--json", "--wait-states", "0").stdout)["cycles"] < report["cycles"]
    assert f"{report['cycles']:,} modelled cycles" in run("sum").stdout
    assert "total += weigh(i);" in (tmp_path / "out" / "profile.html").read_text()
    (export,) = json.loads((tmp_path / "out" / "profile.speedscope.json").read_text())["profiles"]
    assert sum(export["weights"]) == export["endValue"] == report["cycles"]
    never = str(run("unreached", "--limit-instructions", "100000").exception)
    assert "Cannot profile unreached" in never and "was not called" in never
    assert run("sum", "--out", str(tmp_path / "out"), "--platform", "stm32f4_discovery").exit_code == 0


@pytest.mark.parametrize("name", ["html", "json", "perfetto.json", "speedscope.json"])
def test_the_command_replaces_no_file_of_the_users(tmp_path, monkeypatch, name):
    monkeypatch.setattr("facehil.targets.renode.RenodeTarget", contextlib.nullcontext)  # nothing may boot
    (out := tmp_path / "out").mkdir()
    (mine := out / f"profile.{name}").write_text('{"instructions":1}')
    image = link(tmp_path, {"main.c": PROGRAM})
    result = CliRunner().invoke(app, ["profile", str(image), "--function", "sum", "--out", str(out)])
    assert f"{mine} exists, and facehil did not write it" in str(result.exception)
    assert (list(out.iterdir()), mine.read_text()) == ([mine], '{"instructions":1}')


@needs_gcc
def test_finding_a_function(tmp_path):
    helper = "__attribute__((used)) static int helper(void) { return 1; }\n"
    special = """int step(void) __asm__("_ZN3net4stepEi"); int step(void) { return 2; }
    int copy(void) __asm__("copy.constprop.0"); int copy(void) { return 3; }"""
    elf = read_elf(link(tmp_path, {"main.c": PROGRAM + helper, "other.c": helper + special}, "gcc"))

    assert find_function(elf, "other.c:helper").file == "other.c"
    assert (
        find_function(elf, "net::step")
        == find_function(elf, "net::step(int)")
        == elf.symbol("_ZN3net4stepEi")
    )
    assert find_function(elf, "copy").name == "copy.constprop.0"
    for name, cause in [
        ("helper", "Name main.c:helper or other.c:helper"),
        ("weigh", "inlined"),
        ("table", "not a function"),
        ("wrok", "Did you mean work"),
    ]:
        with pytest.raises(FacehilError, match=cause):
            find_function(elf, name)
