"""The `boot_firmware` fixture. Every pytest run imports this file, so the rest is imported on use."""

from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from facehil.errors import NotMeasurableError

if TYPE_CHECKING:
    from facehil.firmware import Firmware
    from facehil.targets.base import Target


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("facehil").addoption(
        "--facehil-target",
        default="renode",
        metavar="TARGET",
        help="where boot_firmware runs images: renode (the default), pyrenode, qemu or serial:PORT",
    )


@pytest.fixture(scope="session")
def facehil_target(request: pytest.FixtureRequest) -> Iterator["Target"]:
    """One emulator or board for the whole run."""
    from facehil.targets import open_target

    with open_target(request.config.getoption("--facehil-target")) as target:
        yield target


@pytest.fixture(scope="session")
def boot_firmware(facehil_target: "Target") -> Callable[..., "Firmware"]:
    """Takes the arguments of facehil.Firmware, and boots the image in place of the one before."""
    from facehil.firmware import Firmware

    def boot(*arguments: Any, **options: Any) -> Firmware:
        return Firmware(*arguments, target=facehil_target, **options)

    return boot


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A test that needs what its target cannot give is skipped, with the reason."""
    try:
        return (yield)
    except NotMeasurableError as error:
        if "facehil_target" not in getattr(item, "fixturenames", ()):
            raise
        pytest.skip(str(error))


pytest_runtest_setup = pytest_runtest_call
