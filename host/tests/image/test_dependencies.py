"""What is tested is what the sources say, wherever they are."""

import os
import shutil

import pytest

from facehil.errors import FacehilError
from facehil.recognisers.build import build_image, compiler
from small_images import needs_gcc
from toy_recogniser import Toy


class Project:
    """The toy recogniser in a folder of its own, with a word of flash that a test defines."""

    def __init__(self, root, firmware):
        self.root, self.firmware, self.toy = root, firmware, Toy()
        self.toy.sources = (*Toy.sources, self.write("own $ #1/extra.c", ""))

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def define(self, start, value="VALUE"):
        self.write(
            "own $ #1/extra.c", f'{start}\n__attribute__((section(".vectors"))) const int word = {value};\n'
        )

    def build(self):
        return build_image(self.toy, Toy.GALLERY, firmware_dir=self.firmware)

    def assert_refused(self, name):
        path = self.write(name, "#error stale\n")
        with pytest.raises(FacehilError, match=r"(?s)does not build.*stale"):
            self.build()
        path.unlink()


@pytest.fixture
def project(tmp_path, edited_firmware, monkeypatch):
    monkeypatch.setenv("FACEHIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, edited_firmware())


@pytest.mark.parametrize("cc", ["", pytest.param("arm-none-eabi-gcc", marks=needs_gcc)])
def test_an_included_file_counts_whatever_its_name_and_place(project, monkeypatch, cc):
    monkeypatch.setenv("FACEHIL_CC", cc)
    tuning = project.write("elsewhere/tuning.def", "#define VALUE 1")
    layout = project.write("elsewhere/more layout", "")
    with (project.firmware / "standin/link.ld").open("a") as script:
        script.write(f'INCLUDE "{layout}"\n')
    project.define('#include "../elsewhere/tuning.def"')
    first = project.build()
    with monkeypatch.context() as patch:
        patch.setattr(compiler.Compiler, "build", None)
        assert project.build() == first

    status = tuning.stat()
    tuning.write_text("#define VALUE 2")
    os.utime(tuning, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.build().digest != first.digest
    layout.write_text('ASSERT(0, "stale")')
    with pytest.raises(FacehilError, match="stale"):
        project.build()


def test_new_files_and_variables_count(project, monkeypatch):
    project.write("late/sub/value.h", "#define VALUE 1")
    project.write("other/sub/value.h", "#error stale")
    monkeypatch.setenv("CPATH", "early:late")
    project.define('#include "sub/value.h"\n#if __has_include("local.h")\n#include "local.h"\n#endif')
    project.build()
    for name in ("own $ #1/sub/value.h", "early/sub/value.h", "own $ #1/local.h"):
        project.assert_refused(name)
    project.assert_refused("firmware/core/stdint.h")
    project.assert_refused("firmware/core/added.c")
    with monkeypatch.context() as patch, pytest.raises(FacehilError, match="stale"):
        patch.setenv("CPATH", "other")
        project.build()
    (project.firmware / "core/crc32.c").unlink()
    with pytest.raises(FacehilError, match="undefined symbol"):
        project.build()


@pytest.mark.parametrize(("source", "directive"), [("blob.S", "incbin"), ("blob.s", "include")])
def test_what_the_assembler_reads_counts(project, source, directive):
    project.toy.sources += (project.write(source, f'.section .vectors,"a"\n.{directive} "blob"\n'),)
    digests = set()
    for text in (".word 1\n", ".word 2\n"):
        project.write("blob", text)
        digests.add(project.build().digest)
    assert len(digests) == 2


@needs_gcc
def test_another_compiler_behind_the_same_name_counts(project, monkeypatch):
    project.define("")
    monkeypatch.setenv("FACEHIL_CC", str(project.root / "cc"))
    digests = set()
    for value in (1, 2):
        script = f'#!/bin/sh\nexec {shutil.which("arm-none-eabi-gcc")} -DVALUE={value} "$@"\n'
        project.write("cc", script).chmod(0o755)
        digests.add(project.build().digest)
    assert len(digests) == 2


def test_a_file_that_is_edited_during_the_build_counts(project, monkeypatch):
    project.define("", "1")
    run_tool = compiler.run_tool

    def edit_at_the_link(command):
        if "-T" in command:
            monkeypatch.setattr(compiler, "run_tool", run_tool)
            project.define("#error stale")
        return run_tool(command)

    monkeypatch.setattr(compiler, "run_tool", edit_at_the_link)
    with pytest.raises(FacehilError, match="stale"):
        project.build()
