import shutil

import pytest

from scripted_runs import ADDRESSES, Script

_UNREACHED = """() =>
  [...document.querySelectorAll("a[href], button, input, select, summary, [tabindex='0']")]
  .filter((control) => control.checkVisibility() && !control.reached).map((control) => control.outerHTML)"""
_NEXT_STOP = """() => {
  const control = document.activeElement, again = control.reached;
  control.reached = true;
  return control === document.body ? "end" : again ? control.outerHTML : "new";
}"""


def check_keyboard(page):
    """Tab reaches every control once, and then leaves the page."""
    page.evaluate("() => Object.assign(document.querySelector('header'), { tabIndex: -1 }).focus()")
    stop = "new"
    while stop == "new":
        page.keyboard.press("Tab")
        stop = page.evaluate(_NEXT_STOP)
    assert stop == "end"
    assert page.evaluate(_UNREACHED) == []


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="pip install playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("apt install chromium")
    with playwright.sync_playwright() as driver:
        flags = ["--no-sandbox", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if the page raises an error or asks for any other file.

    The last page must also fit a phone, and let the keyboard through to its end.
    """
    page = browser.new_page()
    problems = []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=10_000)
    check_keyboard(page)
    page.close()
    assert problems == []


@pytest.fixture
def profile():
    run = Script("a")
    in_a = run.call("b")
    run.work(596)
    run.back(in_a)
    run.switch(ADDRESSES["z_main_thread"], ADDRESSES["_k_thread_obj_left"], "c")
    run.work(399)
    return run.profile()
