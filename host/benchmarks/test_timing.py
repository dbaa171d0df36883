"""Our recorder against Renode's stock tracer, and the model against a parser in plain Python."""

import struct

import pytest

from facehil.timing import Span, capture, total_cycles
from sequences import assemble

# Reads a table from flash and stores a quotient after every 64 words.
PROGRAM = """
    poke 0x40023C00, 0x702
    put r0, 0x20000000
    movs r7, #7
1:  put r1, table
    movs r2, #32
2:  ldrd r3, r4, [r1], #8
    ldr r5, [r0]
    eors r3, r5
    and r4, r4, #0x55555555
    cmp r3, r4
    it hi
    addhi r6, r3
    subs r2, #1
    bne 2b
    udiv r3, r6, r7
    str r3, [r0]
    b 1b
"""
RUN_S = 0.2  # 2 M instructions at the reset clock


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return assemble(tmp_path_factory.mktemp("timing"), PROGRAM, "table: .fill 64, 4, 0x12345678")[0]


@pytest.fixture(scope="module")
def seconds():
    return {}


def record(renode, elf, path):
    renode.boot(elf)
    renode.skip_loops(False)
    with capture(renode, path) as trace:
        renode.run_for(RUN_S)
    return trace


def record_with_the_stock_tracer(stock, elf, path):
    stock.boot(elf)
    stock.trace(path)
    stock.run_for(0.025)
    return stock.stop_tracing()


def count_records_in_plain_python(path):
    content, count = path.read_bytes(), 0
    at = 12 + content[11]
    while at < len(content):
        at += 5 + struct.unpack_from("<IB", content, at)[1]
        while content[at]:
            at += 26
        count, at = count + 1, at + 1
    return count


def test_stock_tracer(benchmark, stock, elf, tmp_path, seconds):
    instructions = benchmark.pedantic(record_with_the_stock_tracer, (stock, elf, tmp_path / "t"), rounds=2)
    seconds["stock instruction"] = benchmark.stats["min"] / instructions


def test_recorder(benchmark, renode, elf, tmp_path, seconds, ratios):
    trace = benchmark.pedantic(record, (renode, elf, tmp_path / "t"), rounds=3, warmup_rounds=1)
    if "stock instruction" in seconds:
        ratios["recorder_ratio"] = seconds["stock instruction"] * trace.instructions / benchmark.stats["min"]


def test_parsing_alone_in_plain_python(benchmark, renode, elf, tmp_path, seconds):
    trace = record(renode, elf, tmp_path / "t")
    assert benchmark.pedantic(count_records_in_plain_python, (trace.path,), rounds=2) == trace.instructions
    seconds["python"] = benchmark.stats["min"]


def test_model(benchmark, renode, elf, tmp_path, seconds, ratios):
    trace = record(renode, elf, tmp_path / "t")
    spans = [Span(0, trace.instructions)]
    (total,) = benchmark.pedantic(total_cycles, (trace, spans), rounds=5, warmup_rounds=1)
    assert total.cycles > total.instructions
    ratios["model_records_per_s"] = trace.instructions / benchmark.stats["min"]
    if "python" in seconds:
        ratios["model_ratio"] = seconds["python"] / benchmark.stats["min"]
