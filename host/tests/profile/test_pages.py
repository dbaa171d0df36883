"""The profile and footprint pages, used in a real browser."""

import shutil

import pytest

from controller_images import controller_elf
from facehil import Firmware
from facehil.footprint import measure_footprint
from facehil.footprint.views import write_footprint_page
from facehil.profile.views import write_profile
from facehil.results.plots import plot
from scripted_runs import ADDRESSES, Script
from small_images import link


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
    """Opens a file, and fails the test if the page raises an error or asks for any other file."""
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
    page.close()
    assert problems == []


def test_profile_page(visit, tmp_path):
    run = Script("a")
    in_a = run.call("b")
    run.work(596)
    run.back(in_a)
    run.switch(ADDRESSES["z_main_thread"], ADDRESSES["_k_thread_obj_left"], "c")
    run.work(399)
    page = visit(write_profile(run.profile(), tmp_path, "<b>run</b>"))
    assert page.inner_text("h1") == "<b>run</b>"

    page.fill("#flame-search", "c")
    assert page.inner_text("#flame-matched") == "402 cycles, 40.2%"  # c and switch
    page.click("#flame-graph .box:has-text('left')")
    assert page.locator("#flame-graph .box").all_inner_texts() == ["All 100.0%", "left 39.9%", "c 39.9%"]

    canvas = page.locator("#timeline-canvas")
    on_core_row = {"x": canvas.bounding_box()["width"] - 50, "y": 38}
    canvas.scroll_into_view_if_needed()
    page.evaluate("() => new Promise(requestAnimationFrame)")  # scrolling hides the tooltip
    canvas.hover(position=on_core_row)
    assert page.inner_text(".tooltip").startswith("left\n399 cycles")
    canvas.dblclick(position=on_core_row)
    assert page.inner_text("#timeline-range") == "Cycles 521 to 1,000"
    page.click("#zoom-all")
    page.click("#zoom-in")
    assert page.inner_text("#timeline-range") == "Cycles 250 to 750"

    canvas.press("ArrowRight")
    assert page.inner_text("#timeline-range") == "Cycles 350 to 850"
    canvas.press("p")
    assert page.inner_text("#timeline-range").startswith("left: c: 399 cycles")

    page.click("#function-table th:has-text('Inclusive')")
    assert page.locator("#function-table td:first-child").all_inner_texts() == ["a", "b", "c", "switch"]
    page.click("#function-table a:text-is('c')")
    assert page.locator("#listing-1 tr:has-text('nop')").first.is_visible()
    page.fill("[data-filters='#function-table']", "swi")
    assert page.locator("#function-table tbody tr:visible").count() == 1


def test_treemap_areas_are_sizes_and_groups_open(visit, tmp_path):
    sources = {
        "main.c": "extern char small[], large[]; int i; void reset(void) { i = small[i] + large[i]; }",
        "tables.c": "const char small[1000] = {1}, large[3000] = {2};",
    }
    write_footprint_page(measure_footprint(link(tmp_path, sources)), tmp_path / "page.html")
    page = visit(tmp_path / "page.html")

    page.click("#map .box:has-text('tables.c')", position={"x": 20, "y": 8})

    assert page.inner_text("#path button:last-child") == "tables.c: 4,000 bytes"
    large, small = (box.bounding_box() for box in page.locator("#map .box").all())
    assert large["width"] * large["height"] == pytest.approx(3 * small["width"] * small["height"], rel=0.01)
    page.select_option("#memory", label="SRAM")
    assert page.inner_text("#path button").startswith("SRAM: 2,05")


def test_plot_labels_stay_text_and_take_the_pages_colour():
    with plot('a "curve"') as drawing:
        drawing.axes.semilogx([0.001, 1000], [1, 2], label="<b>$x$</b>")
        drawing.axes.legend()
    assert "&lt;b&gt;$x$&lt;/b&gt;" in drawing.svg
    assert "currentColor" in drawing.svg and "mathdefault" not in drawing.svg


def test_real_time_page(visit, renode, tmp_path):
    firmware = Firmware(controller_elf("PRIORITY_INVERSION"), target=renode)
    with firmware.measure() as lap:
        firmware.run_for(0.03)
    page = visit(lap.response_time("control").write_page(tmp_path / "control.html"))
    assert page.inner_text(".note b").startswith("Priority inversion: control waited")
    stepped = []
    for _ in range(60):
        page.press("#timeline-canvas", "n")
        stepped.append(page.inner_text("#timeline-range"))
    assert any(text.startswith("control: waits for state_lock, held by logger") for text in stepped)
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") != "timeline-canvas"
