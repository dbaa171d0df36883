"""Inputs of any size for the benchmarks, drawn from a seed."""

import cv2
import numpy as np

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
void reset(void) {{ work(); for (;;) __asm__("wfi"); }}
"""
STEP = """
static const unsigned short table{n}[24] = {{{table}}};
unsigned step{n}(unsigned x)
{{
    for (unsigned i = 0; i < 24 + (x & 1); i++) x = (x ^ x >> {shift}) * 69069 + table{n}[(x >> 8) % 24];
    return x;
}}
"""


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
