import json
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from robot.utils import unescape

from facehil.cli.scaffold.scaffold import face_project, write_project
from facehil.cli.scaffold.starter import _cell
from facehil.errors import FacehilError
from own_images import checksum_elf, run
from small_images import link


def test_from_a_wheel_outside_the_checkout_in_a_path_with_spaces(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = tmp_path / "my home"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", home, Path(__file__).parents[3]], check=True)
    wheel = next(home.glob("*.whl"))
    venv.create(home / "env", symlinks=True)
    python = home / "env" / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed from this environment, whose own facehil comes later on the path.
    (next(home.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(
        "\n".join(site.getsitepackages())
    )

    def succeed(*command, cwd=home / "a project"):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    succeed(python.with_name("facehil"), "init", "a project", cwd=home)
    assert str(home) in succeed(python, "-c", "import facehil.util.paths as p; print(p.SIM_DIR)")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"facehil", "FaceHil.py"}
    assert "pytest11" in next(home.glob("env/lib/*/*/facehil-*/entry_points.txt")).read_text()

    # The other suites take most of a minute, and run from the checkout.
    succeed(python, "-m", "robot", "--dryrun", "robot/")
    succeed(python, "-m", "robot", "--suite", "Footprint", "robot/")
    assert json.loads((home / "a project/reports/latest/summary.json").read_text())["flash_bytes"] > 0

    with (home / "a project/firmware/src/main.c").open("a") as source:
        source.write('#error "the copy is what gets built"\n')
    with pytest.raises(AssertionError, match="the copy is what gets built"):
        succeed(python, "-m", "robot", "--suite", "Footprint", "robot/")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / ".gitignore").write_text("mine\n")
    assert len(write_project(tmp_path, face_project(tmp_path))) > 30
    assert write_project(tmp_path, face_project(tmp_path)) == []
    assert (tmp_path / ".gitignore").read_text() == "mine\n"

    (tmp_path / "firmware" / "prj.conf").write_text("mine\n")
    (tmp_path / "robot" / "facehil.resource").unlink()
    with pytest.raises(FacehilError, match=r"prj\.conf is in the way, so nothing was written"):
        write_project(tmp_path, face_project(tmp_path))
    assert (tmp_path / "firmware" / "prj.conf").read_text() == "mine\n"
    assert not (tmp_path / "robot" / "facehil.resource").exists()


def test_a_users_own_firmware_folder_is_not_mixed_with_ours(tmp_path):
    (tmp_path / "firmware").mkdir()
    (tmp_path / "firmware" / "blink.c").touch()
    done = run("facehil", "init", cwd=tmp_path)
    assert done.returncode == 2 and "holds other firmware" in done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["blink.c", "firmware"]


def test_a_starter_suite_passes_as_written(tmp_path):
    image = tmp_path / "build  ${dir}" / "app=1.elf"
    image.parent.mkdir()
    image.write_bytes(checksum_elf().read_bytes())
    assert run("facehil", "init", "--firmware", image, cwd=tmp_path).returncode == 0
    moved = tmp_path.rename(tmp_path.with_name("moved project"))
    done = run("robot", "robot/", cwd=moved)
    assert "5 passed, 0 failed, 1 skipped" in done.stdout
    figures = json.loads((moved / "reports/latest/summary.json").read_text())["figures"]
    ratios = {f["id"]: f["definition"]["at_most"] / f["measured"]["value"] for f in figures}
    assert 1.1 <= ratios["Firmware: Flash"] < 1.25
    assert 1.1 <= ratios["Firmware: First call of fill_crc_table"] < 1.25


def test_an_image_for_another_chip_that_crashes_gets_size_checks_and_a_warning(tmp_path):
    source = """
        extern char stack_top[];
        void reset(void) { __builtin_trap(); }
        void on_fault(void) { for (;;) {} }
        __attribute__((used, section(".vectors")))
        const void *const vectors[] = {stack_top, reset, [2 ... 6] = on_fault};
    """
    image = link(tmp_path, {"main.c": source}, flash=0x1000_0000)
    remarks = json.loads(run("facehil", "init", "new", "--firmware", image, "--json", cwd=tmp_path).stdout)[
        "remarks"
    ]
    assert "bare core" in remarks[0] and "undefined instruction" in remarks[1]
    assert "2 passed, 0 failed, 1 skipped" in run("robot", "robot/", cwd=tmp_path / "new").stdout


@pytest.mark.parametrize("text", [" a  b ", r"c:\new", "${x} @{y} %{z}", "# a = b | c", "a\tb\nc\xa0", "..."])
def test_a_users_text_stays_text_in_a_suite(text):
    cell = _cell(text)
    assert unescape(cell) == text
    assert cell.isprintable() and "  " not in cell and cell == cell.strip() and cell[0] not in "#$."


def test_doctor_names_what_is_missing_and_downloads_nothing(tmp_path):
    settings = {"FACEHIL_CACHE": str(tmp_path), "FACEHIL_CC": "no-such-gcc", "PATH": str(tmp_path)}
    done = run("facehil", "doctor", "--json", cwd=tmp_path, **settings)
    checks = {
        check["name"]: (check["status"], check["detail"]) for check in json.loads(done.stdout)["checks"]
    }
    assert done.returncode == 1
    assert checks["C compiler"][0] == "missing" and "no-such-gcc" in checks["C compiler"][1]
    assert checks["Renode"][0] == checks["Default faces"][0] == "fetched later"
    assert checks["QEMU"][0] == "optional" and "apt install qemu-system-arm" in checks["QEMU"][1]
    assert list(tmp_path.iterdir()) == []


def test_doctor_is_content_here(tmp_path):
    done = run("facehil", "doctor", cwd=tmp_path)
    assert done.returncode == 0 and "MISSING" not in done.stdout
