"""A reader's mouse and finger."""

from playwright.sync_api import expect

PHONE = {"width": 390, "height": 664}  # what a phone's browser leaves for the page
SLOW = 60_000
STAR = [(50, 200), (105, 20), (165, 190), (20, 80), (200, 85), (55, 195)]
HOOK = [(40, 30), (40, 190), (180, 190), (180, 140)]


def _path(part, points):
    part.scroll_into_view_if_needed()
    box = part.bounding_box()
    return [(box["x"] + x, box["y"] + y) for x, y in points]


def by_mouse(page, part, points):
    first, *rest = _path(part, points)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=3)
    page.mouse.up()


def by_finger(page, part, points):
    (x, y), *rest = _path(part, points)
    screen = page.context.new_cdp_session(page)

    def touch(kind, *places):
        fingers = [{"x": x, "y": y} for x, y in places]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.wait_for_timeout(17)

    touch("touchStart", (x, y))
    for to_x, to_y in rest:
        for share in (0.25, 0.5, 0.75, 1):
            touch("touchMove", (x + share * (to_x - x), y + share * (to_y - y)))
        x, y = to_x, to_y
    page.wait_for_timeout(150)  # or it would be a flick
    touch("touchEnd")


def number(part, name):
    """Return the reading called ``name``."""
    return float(
        part.locator(f".nf-readout span:has-text('{name}') b").first.inner_text().strip("%")
    )


def teach_and_ask(page, pad, hand, name):
    status, area = pad.get_by_role("status"), pad.get_by_label("Drawing area")
    hand(page, area, HOOK)
    pad.get_by_role("textbox").fill(name)
    pad.get_by_role("textbox").press("Enter")
    expect(status).to_contain_text(f"Learned “{name}”", timeout=SLOW)
    expect(area.locator("path")).to_have_attribute("d", "")
    hand(page, area, [(0.8 * x + 0.1 * y, 0.9 * y) for x, y in HOOK])
    expect(status).to_contain_text(f"Best match: “{name}”", timeout=SLOW)
