"""C++ and Rust functions are shown, and can be named, as they were written."""

import pytest

from facehil.elf import read_elf
from facehil.elf.lookup import find_function
from facehil.elf.names import demangle
from facehil.errors import FacehilError
from small_images import link, needs_gcc

KERNEL = """
extern volatile int sink;
#define KEPT __attribute__((noinline, used))
namespace tflite {{ namespace {{ KEPT int Eval(int *, const char *) {{ return sink + {0}; }} }} }}
"""
MAIN = """
volatile int sink;
#define KEPT __attribute__((noinline, used))
namespace dsp {
template <int N> struct Fir { KEPT int step(int x) const { return sink * x + N; }
    KEPT int operator()(int) { return N; } };
template struct Fir<8>;
template <class T> KEPT T *largest(T *values) { return values + sink; }
template short *largest(short *);
KEPT int scale(int x) { return sink * x; }
KEPT int scale(char x) { return sink - x; }
}
extern "C" void reset() {}
"""


@pytest.mark.parametrize(
    ("symbol", "label"),
    [
        ("_ZN4core9panicking9panic_fmt17h4c5a5a772c35d4daE", "core::panicking::panic_fmt"),
        ("_ZN3app4step17h4c5a5a772c35d4daE.llvm.1234567", "app::step"),
        (
            "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
            "<&T as core::fmt::Debug>::fmt",
        ),
        ("_RNvNtCs1234_7mycrate3dsp6filter", "mycrate::dsp::filter"),
        ("_RNvNtCs1234_7mycrate3dsp6filter.llvm.99", "mycrate::dsp::filter"),
        (".Lanon.fad58de7366495db4650cfefac2fcd61.15", "(anonymous constants)"),
        ("_ZL4stepi.constprop.0", "step(int).constprop.0"),
        ("_Reset", "_Reset"),
        ("_Zero", "_Zero"),
    ],
)
def test_labels(symbol, label):
    assert demangle(symbol) == label


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    sources = {"main.cc": MAIN, "conv.cc": KERNEL.format(1), "pool.cc": KERNEL.format(2)}
    return read_elf(link(tmp_path_factory.mktemp("names"), sources, "gcc", ("-g", "-fno-exceptions")))


@needs_gcc
@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("step", "dsp::Fir<8>::step(int) const"),
        ("Fir::step", "dsp::Fir<8>::step(int) const"),
        ("dsp::Fir<8>::step", "dsp::Fir<8>::step(int) const"),
        ("Fir::operator()", "dsp::Fir<8>::operator()(int)"),
        ("dsp::largest", "short* dsp::largest<short>(short*)"),
        ("largest<short>", "short* dsp::largest<short>(short*)"),
        ("main.cc:scale(char)", "dsp::scale(char)"),
    ],
)
def test_a_part_of_the_name_is_enough(elf, name, label):
    assert find_function(elf, name).label == label


@needs_gcc
def test_twins_are_told_apart_by_their_files(elf):
    conv = find_function(elf, "conv.cc:Eval")
    assert conv.file == "conv.cc"
    assert find_function(elf, f"{conv.label} (conv.cc)") == conv
    assert find_function(elf, f"{conv.label} (pool.cc)").file == "pool.cc"


@needs_gcc
@pytest.mark.parametrize("name", ["Eval", "scale"])
def test_each_choice_that_is_offered_picks_one(elf, name):
    with pytest.raises(FacehilError, match="does not pick one") as caught:
        find_function(elf, name)
    choices = str(caught.value).partition("Name ")[2].removesuffix(".").split(" or ")
    assert len({find_function(elf, choice).address for choice in choices}) == 2
