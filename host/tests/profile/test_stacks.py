from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facehil.profile import stacks as stacks_module
from facehil.profile import timeline
from facehil.profile.exports import event_label, perfetto_trace
from facehil.profile.loops import find_loops
from facehil.timing.rows import Flag
from scripted_runs import ADDRESSES, FUNCTIONS, Script, assert_adds_up, stacks

MAIN, LEFT, RIGHT, HEAP = (
    ADDRESSES[name] + 48 for name in ("z_main_thread", "_k_thread_obj_left", "_k_thread_stack_right", "heap")
)


def inclusive(profile):
    return {name: cost.inclusive_cycles for name, cost in profile.functions.items()}


def test_a_tail_call_returns_to_its_callers_caller():
    run = Script("a")
    in_a = run.call("b")
    run.jump("c")
    run.work(4)
    run.back(in_a)
    run.work(2)
    profile = run.profile()
    assert stacks(profile) == {"thread mode;a": 3, "thread mode;a;b": 1, "thread mode;a;b;c": 5}
    assert inclusive(profile) == {"a": 9, "b": 6, "c": 5}
    assert profile.calls == {"a": 1, "b": 1, "c": 1}


def test_a_cycle_of_tail_calls_does_not_deepen_the_stack():
    run = Script("a")
    for _ in range(100):
        run.jump("b")
        run.jump("a")
    assert stacks(run.profile()) == {"thread mode;a": 100, "thread mode;a;b": 100}


def test_recursion_counts_once_and_its_paths_stay_few():
    run = Script("a")

    def branch_twice(depth):
        following = run.call("b")
        if depth:
            branch_twice(depth - 1)
            branch_twice(depth - 1)
        run.back(following)

    branch_twice(12)
    run.work(1)
    profile = run.profile()
    assert inclusive(profile) == {"a": profile.cycles, "b": profile.cycles - 2}
    assert profile.calls["b"] == 2**13 - 1
    assert len(profile.paths) < 10


def test_an_interrupt_between_a_call_and_its_callee():
    run = Script("a")
    in_a = run.call("b")
    at_b = run.interrupt(16 + 38)
    in_handler = run.call("c")
    at_c = run.interrupt(15, "d")
    run.resume(at_c)
    run.back(in_handler)
    run.resume(at_b)
    run.back(in_a)
    run.work(1)
    assert stacks(run.profile()) == {
        "thread mode;a": 2,
        "thread mode;a;b": 1,
        "IRQ 38;handler": 2,
        "IRQ 38;handler;c": 1,
        "SysTick;d": 1,
    }


def test_callers_from_before_the_trace_appear_as_it_returns_to_them():
    run = Script("c", offset=20)
    run.work(4)
    run.back(ADDRESSES["b"] + 8)
    run.back(ADDRESSES["a"] + 8)
    run.work(2)
    profile = run.profile()
    assert stacks(profile) == {"thread mode;a;b;c": 5, "thread mode;a;b": 1, "thread mode;a": 2}
    assert profile.calls.total() == 0


def test_a_trace_that_starts_inside_a_handler():
    run = Script("handler", offset=20)
    run.resume(ADDRESSES["a"] + 8)
    run.work(2)
    assert stacks(run.profile()) == {"handler under way;handler": 1, "thread mode;a": 2}


def test_longjmp_unwinds_several_calls():
    run = Script("a")
    run.call("b")
    run.call("c")
    run.back(ADDRESSES["a"] + 100)
    run.work(3)
    assert stacks(run.profile()) == {"thread mode;a": 4, "thread mode;a;b": 1, "thread mode;a;b;c": 1}


@pytest.mark.parametrize("chunk_rows", [1, 3, 1000])
def test_threads_that_wait_at_the_same_address_keep_their_own_stacks(chunk_rows):
    run = Script("a")
    in_a = run.call("z_impl_k_msgq_get")
    run.step(Flag.READ, address=ADDRESSES["_kernel"])
    run.step(Flag.READ, address=ADDRESSES["results"] + 4)
    waiting = run.switch(MAIN, LEFT, "b")
    in_b = run.call("z_impl_k_msgq_get")
    run.work(2)
    assert run.switch(LEFT, RIGHT, "c") == waiting
    run.work(7)
    run.switch(RIGHT, MAIN, waiting)
    run.back(in_a)
    run.switch(MAIN, LEFT, waiting)
    run.back(in_b)
    run.work(1)

    profile = run.profile(chunk_rows)

    assert stacks(profile) == {
        "main;a": 1,
        "main;a;z_impl_k_msgq_get": 3,
        "left;b": 2,
        "left;b;z_impl_k_msgq_get": 3,
        "right;c": 7,
        "PendSV;switch": 12,
    }
    assert "k_msgq_get(results)" in [event_label(profile, event) for event in profile.timeline.events]
    assert_adds_up(profile)


def test_threads_of_an_unknown_kernel_are_told_apart():
    run = Script("a")
    run.work(5)
    run.switch(HEAP, HEAP + 512, "a")
    run.work(4)
    assert run.profile().thread_cycles == {"thread in heap": 5, "thread in heap (2)": 4, "PendSV": 3}


CALL_TREES = st.recursive(
    st.just([]),
    lambda callees: st.lists(st.tuples(st.sampled_from("abcd"), callees), max_size=3),
    max_leaves=60,
)


@given(CALL_TREES, st.integers(1, 50))
def test_inclusive_cycles_equal_those_of_the_real_stack(tree, chunk_rows):
    run, expected = Script("a"), Counter()

    def run_function(stack, callees):
        for function, below in callees:
            following = run.call(function)
            run_function([*stack, function], below)
            run.back(following)
        run.work(2)
        expected.update(dict.fromkeys(stack, 2 + len(callees) + (len(stack) > 1)))

    run_function(["a"], tree)
    assert inclusive(run.profile(chunk_rows)) == expected


TARGETS = st.builds(
    lambda name, offset: ADDRESSES[name] + offset, st.sampled_from(FUNCTIONS), st.sampled_from([0, 2, -2])
)
PLACES = st.sampled_from([MAIN, LEFT, HEAP])
MOVES = st.one_of(
    st.tuples(st.sampled_from([Script.call, Script.jump, Script.back, Script.resume]), TARGETS),
    st.tuples(st.just(Script.interrupt), st.sampled_from([14, 15, 20])),
    st.tuples(st.just(Script.switch), PLACES, PLACES, TARGETS),
)


@given(st.lists(MOVES, min_size=20, max_size=80), st.integers(1, 50))
def test_any_flow_of_control_adds_up_and_exports_nested_slices(moves, chunk_rows):
    run = Script("a")
    run.work(1)
    for move, *arguments in moves:
        move(run, *arguments)
    profile = run.profile(chunk_rows)

    assert profile.cycles == len(run.rows)
    assert_adds_up(profile)
    begun, times = {}, {}
    for record in perfetto_trace(profile, "run")["traceEvents"]:
        if record["ph"] != "M":
            assert record["ts"] >= times.get(record["tid"], 0)
            times[record["tid"]] = record["ts"]
        if record["ph"] == "B":
            begun.setdefault(record["tid"], []).append(record["name"])
        elif record["ph"] == "E":
            assert begun[record["tid"]].pop() == record["name"]
    assert not any(begun.values())


def test_a_long_run_keeps_its_longest_events_and_all_its_cycles(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_EVENTS", 100)
    run = Script("a")
    for index in range(1000):
        following = run.call("c" if index == 990 else "b")
        run.work(500 if index == 990 else 2)
        run.back(following)
    profile = run.profile()
    assert [event_label(profile, event) for event in profile.timeline.events] == ["c", "a", "thread mode"]
    assert profile.calls["b"] == 999
    assert_adds_up(profile)


def test_too_many_paths_are_reported(monkeypatch):
    monkeypatch.setattr(stacks_module, "MAX_PATHS", 10)
    run = Script("a")
    for _ in range(100):
        run.back(run.call("b"))
    profile = run.profile()
    assert len(profile.paths) <= 11
    assert "without their callers" in profile.notes[0]
    assert_adds_up(profile)


def test_loops_nest_and_a_jump_back_to_shared_code_is_none():
    nested = [(0, 1), (1, 2), (2, 3), (3, 2), (3, 4), (4, 1), (4, 5)]
    cold_block_jumps_back = [(5, 6), (5, 9), (9, 6), (6, 7)]
    assert find_loops(nested + cold_block_jumps_back) == {2: {2, 3}, 1: {1, 2, 3, 4}}
