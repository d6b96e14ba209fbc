"""The built book, opened from disk with no kernel and no network."""

import re

import pytest
from playwright.sync_api import expect

from mllib import plots, widgets
from tests.browser.hands import PHONE
from tests.chapters.reading import CHAPTERS, code, read
from tools.phone import DPI
from tools.publishing import BRANCH

BOOK = CHAPTERS[0].parents[1] / "book"
PAGES = sorted(path.relative_to(BOOK).as_posix()[:-3] for path in BOOK.rglob("*.md"))
PAGES = [name for name in PAGES if not name.startswith("_")]
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
WIDTHS = "all => all.map(e => [e.naturalWidth, e.clientWidth])"
PICTURE = (
    "e => e.querySelector('.nf-panels').innerHTML + e.querySelector('.nf-galleries').innerHTML"
)


def settled(page, explorer):
    """Return the picture once two frames in a row agree."""
    previous = None
    while (now := explorer.evaluate(PICTURE)) != previous:
        previous = now
        page.wait_for_timeout(200)
    return now


def together(explorer):
    """Do the controls and all that they change fit on a phone, below the page's header?"""
    top, last = (explorer.locator(x).bounding_box() for x in (".nf-controls", ".nf-galleries"))
    return last["y"] + last["height"] - top["y"] <= PHONE["height"] - 48


@every_chapter
def test_every_control_changes_its_picture(page, site, path):
    file = site / "chapters" / f"{path.stem}.html"
    assert file.stat().st_size < 3e6
    page.set_viewport_size(PHONE)
    page.goto(file.as_uri())
    explorers = page.locator(".nf-explorer")
    expect(explorers).to_have_count(sum("Explorer(" in c.source for c in code(read(path))))
    for explorer in explorers.all():
        for slider in explorer.get_by_role("slider").all():
            assert slider.get_attribute("aria-label")
            start = slider.input_value()
            slider.press("Home")
            first = settled(page, explorer)
            slider.press("ArrowRight")
            assert slider.input_value() == "1"
            slider.press("End")
            assert settled(page, explorer) != first
            assert together(explorer)
            slider.fill(start)
        for words in explorer.get_by_role("radiogroup").all():
            words.get_by_role("radio").first.check()
            first = settled(page, explorer)
            words.get_by_role("radio").last.check()
            assert settled(page, explorer) != first
            assert together(explorer)
    assert page.url == file.as_uri(), "an arrow key turned the page"
    assert not page.faults


@pytest.mark.parametrize(
    "name", [f"chapters/{p.stem}" for p in CHAPTERS] + [f"book/{p}" for p in PAGES]
)
def test_a_page_renders_its_maths_and_fits_a_phone(page, site, name):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((site / f"{name}.html").as_uri())
    expect(page.locator(".math:not(:has(mjx-container))")).to_have_count(0, timeout=30_000)
    assert page.locator("mjx-merror").count() == 0
    assert "$" not in "".join(page.locator("article p").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for part in page.locator(
        ".nf-widget, div.math, div.math > mjx-container, article :has(> table)"
    ).all():
        assert part.evaluate("e => e.scrollWidth <= e.clientWidth + 1"), part.inner_text()
    for width, shown in page.locator(".cell_output img:not(.nf-widget *)").evaluate_all(WIDTHS):
        assert 9 * DPI / 72 * shown / width > 10  # the smallest text of a figure, in pixels
    assert "colab.research" not in page.content()
    assert not page.faults


def test_touch_dark_mode_and_the_phone_menu(page, site):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((site / "chapters" / f"{CHAPTERS[0].stem}.html").as_uri())
    slider = page.locator(".nf-explorer input").first
    slider.tap(position={"x": 4, "y": 16})
    assert slider.input_value() == "0"
    settled(page, page.locator(".nf-explorer"))
    ink = page.locator(".nf-panel text").first.evaluate("e => getComputedStyle(e).fill")
    assert ink == page.locator("article p").first.evaluate("e => getComputedStyle(e).color")
    page.evaluate("scrollTo(0, 0)")
    page.locator(".primary-toggle:visible").tap()
    expect(page.get_by_role("link", name="Notation and glossary")).to_be_visible()


def test_a_users_text_stays_text(page, tmp_path):
    text = '</script><b id="x">"bold"</b><!--'

    def scene(word):
        marks = [plots.Points([0, 0], names=[word], label=word), plots.Bars([1], names=[word])]
        gallery = plots.Gallery(word, [[[[0.0]]]], [word])
        return plots.Scene([plots.Panel(word, marks, word, word), gallery], {word: word})

    explorer = widgets.Explorer(scene, text, word=widgets.Slider(text, [text]))
    file = tmp_path / "page.html"
    file.write_text(explorer._repr_mimebundle_()[0]["text/html"], "utf-8-sig")
    page.goto(file.as_uri())
    assert page.locator(".nf-explorer").text_content().count(text) == 13
    assert page.locator("#x").count() == 0
    assert not page.faults


def test_an_address_gives_buttons_and_fills_the_set_up_cells(build):
    site = build("https://github.com/OWNER/NAME")
    for path in CHAPTERS:
        link = f"colab.research.google.com/github/OWNER/NAME/blob/{BRANCH}/chapters/{path.name}"
        assert link in (site / "chapters" / f"{path.stem}.html").read_text("utf-8")
        setup = code(read(site / "_sources" / "chapters" / path.name))[0].source
        assert re.search(r'REPOSITORY = "https://github.com/OWNER/NAME@[0-9a-f]{40}"', setup)
    copy = (site / "_sources" / "chapters" / CHAPTERS[1].name).read_text("utf-8")
    assert "(https://owner.github.io/NAME/book/playground.html#collapse)" in copy
