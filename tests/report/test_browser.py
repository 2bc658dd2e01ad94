import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def visit():
    """Open a file offline. Returns the page, and all that it asked for or complained of besides itself."""
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)

        def open_file(path, width=1280):
            page, events = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
            page.on("request", lambda request: events.append(request.url))
            page.on("console", lambda message: events.append(message.text))  # such as a request that was blocked
            page.on("pageerror", lambda error: events.append(str(error)))
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            return page, [event for event in events if event != path.as_uri() and not event.startswith("data:")]

        yield open_file
        browser.close()


@pytest.fixture
def alone(sweep, tmp_path):
    """The sweep's page, away from its figures."""
    return shutil.copy(sweep[0] / "report.html", tmp_path / "page.html")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_whole_asks_for_nothing_and_fits(visit, alone, width):
    page, events = visit(alone, width)
    assert events == []
    sizes = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.width])")
    assert len(sizes) >= 12 and all(natural >= 700 and shown >= 300 for natural, shown in sizes)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.getAttribute('href')))")
    assert page.locator("h2").first.bounding_box()["y"] < 400


def test_a_request_would_be_noticed(visit, alone):
    alone.write_text(alone.read_text().replace("<main>", '<main><img src="beside.png">'))
    assert any("beside.png" in event for event in visit(alone)[1])


def test_markup_in_names_stays_text(visit, alone, sweep, markup):
    page, _ = visit(alone)
    assert page.locator("h1").inner_text() == sweep[0].name
    assert page.locator(".subject").inner_text().startswith(markup[0])
    assert set(markup) <= set(page.locator("td").all_inner_texts())
    assert page.locator("script, h1 *, img:not([src^='data:'])").count() == 0
    assert page.evaluate("window.ran") is None
