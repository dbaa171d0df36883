"""Inputs of any size for the benchmarks, drawn from a seed."""

import cv2
import numpy as np

from controller_images import controller_elf
from facehil.frontends.downloads.orl import orl_folder
from facehil.frontends.inputs.pictures import read_picture
from small_images import link

PEOPLE = 40
MAIN = """
extern char stack_top[];
void reset(void);
__attribute__((section(".vectors"), used)) const void *const vectors[] = {{stack_top, reset}};
typedef unsigned step(unsigned);
extern step {names};
step *const steps[] = {{{names}}};
volatile unsigned result;
__attribute__((noinline)) void work(void)
{{
    for (unsigned i = 0; i < {turns}; i++) result = steps[i % {count}](result);
}}
__attribute__((noinline)) void _exit(int status) {{ for (;;) __asm__ volatile("wfi" : : "r"(status)); }}
void reset(void) {{ work(); _exit(0); }}
"""
STEP = """
static const unsigned short table{n}[24] = {{{table}}};
unsigned step{n}(unsigned x)
{{
    for (unsigned i = 0; i < 24 + (x & 1); i++) x = (x ^ x >> {shift}) * 69069 + table{n}[(x >> 8) % 24];
    return x;
}}
"""
START = """
#define R(address) (*(volatile unsigned *)(address))
#define KEPT __attribute__((noinline, used, retain))
extern char stack_top[];
void reset(void);
__attribute__((section(".vectors"), used)) const void *const vectors[] = {stack_top, reset};
"""
UNIT_TESTS = (
    START
    + r"""
KEPT void print(const char *text)
{
    register int r0 __asm__("r0") = 4;
    register const char *r1 __asm__("r1") = text;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
void reset(void)
{
    char line[] = "sum.c:1:test_0000:PASS\n";
    for (int n = 0; n < COUNT; n++) {
        for (volatile int i = 0; i < 1500; i++) {}
        for (int place = 16, rest = n; place > 12; place--, rest /= 10) line[place] = '0' + rest % 10;
        print(line);
    }
    print("1 Tests 0 Failures 0 Ignored\n");
    for (;;) {}
}
"""
)
CLASSIFIER = (
    START
    + """
signed char pixels[64];
volatile int scores[10];
KEPT void classify(void)
{
    for (int row = 0; row < 10; row++)
        for (int i = 0; i < 640; i++) scores[row] += pixels[i % 64] * (i ^ row);
}
void reset(void) { for (;;) classify(); }
"""
)
THERMOSTAT = (
    START
    + """
static unsigned swap(unsigned byte)
{
    for (R(0x4001300C) = byte; !(R(0x40013008) & 1);) {}
    return R(0x4001300C);
}
KEPT int add(int a, int b) { return a + b; }
void reset(void)
{
    R(0x40023830) = 3; R(0x40023844) = 1 << 12;
    R(0x40020018) = 1 << 4; R(0x40020000) |= 5 << 8;       /* PA4 selects */
    R(0x40020420) = 0x555 << 12; R(0x40020400) = 0x2A << 6; /* SPI1 on PB3 to PB5 */
    R(0x40013000) = 0x35C;
    for (;;) {
        R(0x40020018) = 1 << 20; swap(0x80);
        R(0x40020018) = 1 << 4 | (swap(0) & 1 ? 1 << 5 : 1 << 21);
        for (volatile int i = 0; i < 1500; i++) {}
    }
}
"""
)


def portrait(person, photo):
    return read_picture(orl_folder() / f"s{person + 1}/{photo % 7 + 1}.pgm")


def faces(folder, photos_each):
    """A folder a person of ORL's photos, each with noise of its own."""
    random = np.random.default_rng(photos_each)
    for person in range(PEOPLE):
        (folder / str(person)).mkdir(parents=True)
        for photo in range(photos_each):
            picture = portrait(person, photo and 1 + photo % 6)  # a repeat of the first would be no probe
            noise = random.integers(0, 12, picture.shape, np.uint8)
            cv2.imwrite(str(folder / f"{person}/{photo}.pgm"), cv2.add(picture, noise))
    return folder


def camera_photos(folder, count, columns, rows):
    """Colour JPEGs with grain, each of one person."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(0, 8, (rows, columns, 3), np.uint8)
    for person in range(count):
        framed = np.pad(portrait(person, 6), ((30, 30), (70, 70)), constant_values=70)
        cv2.imwrite(str(folder / f"{person}.jpg"), cv2.resize(framed, (columns, rows))[..., None] + grain)
    return folder


def image(folder, files, calls):
    """An ELF with 30 functions a file. Its `work` calls them in turn, for about 300 instructions each."""
    folder.mkdir()
    random, numbers = np.random.default_rng(files), range(30 * files)
    steps = [
        STEP.format(n=n, table=str(random.integers(0, 2**16, 24).tolist())[1:-1], shift=3 + n % 20)
        for n in numbers
    ]
    sources = {f"part{file}.c": "".join(steps[file::files]) for file in range(files)}
    sources["main.c"] = MAIN.format(
        names=", ".join(f"step{n}" for n in numbers), turns=calls, count=len(steps)
    )
    return link(folder, sources)


def two_images(folder, files, calls):
    """In `old` and `new`."""
    folder.mkdir()
    for name in ("old", "new"):
        image(folder / name, files, calls)
    return folder


def unit_tests(folder, count):
    """It prints as Unity does, by semihosting, and each test takes about 10,000 instructions."""
    folder.mkdir()
    return link(folder, {"main.c": UNIT_TESTS}, flags=("-g", f"-DCOUNT={count}"))


def classifier(folder, samples):
    """`image.elf` and `data.csv`, with 64 values a sample."""
    folder.mkdir()
    link(folder, {"main.c": CLASSIFIER})
    np.savetxt(folder / "data.csv", np.random.default_rng(0).integers(0, 10, (samples, 65)), "%d", ",")
    return folder


def controller(folder, seconds):
    """Its size is how long it runs, as is the thermostat's."""
    return controller_elf()


def thermostat(folder, turns):
    """PA5 shows the lowest bit of an SPI sensor's first register."""
    folder.mkdir()
    return link(folder, {"main.c": THERMOSTAT})
