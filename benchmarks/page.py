"""How fast the built book computes, timed through its own buttons in Chromium."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from mllib.experiments.records import machine
from tools.playground import LOSSES

SITE = Path(__file__).parent.parent / "_build" / "html" / "book"
# Times are in milliseconds: from the lifting of the pen to the answer, and of each frame.
_ANSWER = """() => { window.answered = new Promise((resolve) => addEventListener("pointerup",
    (event) => new MutationObserver(() => resolve(performance.now() - event.timeStamp)).observe(
        document.querySelector(".nf-classes"), {childList: true}), {once: true})) }"""
_TRAIN = """async () => {
    const steps = () => +document.querySelector(".nf-count b").textContent.replace(",", "");
    while (steps() < 100) await new Promise(requestAnimationFrame);
    const first = steps(), frames = [performance.now()];
    while (frames.at(-1) - frames[0] < 3000) frames.push(await new Promise(requestAnimationFrame));
    return [steps() - first, frames.slice(1).map((time, i) => time - frames[i])];
}"""


def _answer(page: Any, turn: int) -> float:
    page.get_by_role("button", name="Clear").click()
    box = page.get_by_label("Drawing area").bounding_box()
    page.mouse.move(box["x"] + 30 + turn, box["y"] + 30)
    page.mouse.down()
    for x, y in [(190, 40), (40, 190), (190, 190)]:
        page.mouse.move(box["x"] + x, box["y"] + y, steps=30)
    page.evaluate(_ANSWER)
    page.mouse.up()
    return page.evaluate("answered")


def _training(page: Any, loss: str) -> str:
    family, _, mining = loss.partition("-") if loss.startswith("triplet") else (loss, "", "")
    page.get_by_role("button", name="Start again").click()
    page.get_by_label("loss", exact=True).select_option(family)
    if mining:
        page.get_by_role("radio", name=mining, exact=True).check()
    page.get_by_role("button", name="Train").click()
    steps, frames = page.evaluate(_TRAIN)
    page.get_by_role("button", name="Pause").click()
    rate = 1000 * steps / sum(frames)
    return f"| Playground, {loss} | {rate:,.0f} steps a second | {max(frames):.0f} ms |"


def table() -> Iterator[str]:
    yield from ["| Work | Speed | Longest frame |", "|---|--:|--:|"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto((SITE / "welcome.html").as_uri())
        _, *later = (_answer(page, turn) for turn in range(11))  # the first waits for the runtime
        yield f"| Sketchpad, a drawing | {statistics.median(later):.0f} ms | |"
        page.goto((SITE / "playground.html").as_uri())
        yield from (_training(page, loss) for loss in LOSSES)
        chip = machine()["hardware"].partition(",")[0]
        yield f"\nMeasured on {chip}, in Chromium {browser.version}, with one worker thread.\n"
