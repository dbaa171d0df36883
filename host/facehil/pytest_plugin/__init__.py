"""The fixtures. Every pytest run imports this file, so the rest is imported on use."""

import os
import shutil
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from facehil.firmware import Firmware
    from facehil.pytest_plugin.recorder import Recorder
    from facehil.targets.base import Target

_RECORDER = pytest.StashKey["Recorder"]()
_COLLECTED = pytest.StashKey[dict[Path, list[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("facehil")
    group.addoption(
        "--facehil-target",
        default="renode",
        metavar="TARGET",
        help="where boot_firmware runs images: renode (the default), pyrenode, qemu or serial:PORT",
    )
    group.addoption(
        "--facehil-reports", metavar="FOLDER", help="holds baseline/ and latest/ (default: reports)"
    )
    group.addoption(
        "--facehil-require-baseline", action="store_true", help="fail on a figure with no baseline"
    )


@pytest.fixture(scope="session")
def facehil_target(request: pytest.FixtureRequest) -> Iterator["Target"]:
    """One emulator or board for the whole run."""
    from facehil.targets import open_target

    with open_target(request.config.getoption("--facehil-target")) as target:
        yield target


@pytest.fixture(scope="session")
def boot_firmware(request: pytest.FixtureRequest, facehil_target: "Target") -> Callable[..., "Firmware"]:
    """Takes the arguments of facehil.Firmware, and boots the image in place of the one before."""
    from facehil.firmware.gating import GatedFirmware

    gate = _recorder(request.config).gate
    return lambda *arguments, **options: GatedFirmware(gate, *arguments, target=facehil_target, **options)


@pytest.fixture(scope="session")
def check_figure(request: pytest.FixtureRequest) -> Callable[..., object]:
    """Takes the arguments of the keyword `Check Figure`."""
    return _recorder(request.config).gate.check_figure


def pytest_sessionstart(session: pytest.Session) -> None:
    session.config.stash[_COLLECTED] = {}
    shutil.rmtree(_reports(session.config) / "latest" / f".pytest-{os.getpid()}", ignore_errors=True)
    # Even if no test is left that uses the fixtures.
    if any(b'.py"' in file.read_bytes() for file in _reports(session.config).glob("baseline/*.json")):
        _recorder(session.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    if isinstance(collector, pytest.Module):
        collector.config.stash[_COLLECTED].setdefault(collector.path, [])
    return (yield)


def pytest_itemcollected(item: pytest.Item) -> None:
    item.config.stash[_COLLECTED].setdefault(item.path, []).append(item.nodeid.partition("::")[2])


def pytest_collection_finish(session: pytest.Session) -> None:
    fixtures = {name for item in session.items for name in getattr(item, "fixturenames", ())}
    if fixtures & {"facehil_target", "check_figure"}:
        _recorder(session.config)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """pytest-xdist: a worker has ended."""
    if "facehil" in getattr(node, "workeroutput", ()):
        _recorder(node.config)


def _recorder(config: pytest.Config) -> "Recorder":
    if _RECORDER not in config.stash:
        from facehil.pytest_plugin.recorder import Recorder

        config.stash[_RECORDER] = Recorder(config, _reports(config), config.stash[_COLLECTED])
        if not config.getoption("collectonly"):
            config.pluginmanager.register(config.stash[_RECORDER])
    return config.stash[_RECORDER]


def _reports(config: pytest.Config) -> Path:
    """Beside where pytest was started, unless a folder further up the project has a baseline."""
    start = config.invocation_params.dir
    if named := config.getoption("--facehil-reports"):
        return (start / named).resolve()
    above = (folder for folder in (start, *start.parents) if folder.is_relative_to(config.rootpath))
    return next((f for f in above if (f / "reports/baseline").is_dir()), start).resolve() / "reports"
