"""The sketchpad, the force fields and the playground, opened from disk with no kernel."""

import os
import re
import sys

import pytest
import torch
from playwright.sync_api import expect

from mllib import data, evaluation, losses, models
from mllib.data.strokes import as_lines
from mllib.widgets.host import packed
from tests.browser.hands import HOOK, PHONE, SLOW, STAR, by_finger, by_mouse, number, teach_and_ask
from tools import graphs, playground

COMPUTE = """async ([name, inputs]) => Object.fromEntries(
    Object.entries(await nearAndFar.compute(name, inputs)).map(([key, x]) => [key, [...x.data]]))"""


def computed(page, name, **inputs):
    found = page.evaluate(COMPUTE, [name, packed(inputs)])
    return {key: torch.tensor(values).float() for key, values in found.items()}


def visit(page, site, name, anchor=""):
    page.goto((site / f"{name}.html").as_uri() + anchor)


def test_every_graph_agrees_with_pytorch_at_a_size_that_it_was_not_exported_with(page, site):
    visit(page, site, "book/welcome")
    for name, graph in graphs.catalogue().items():
        inputs = dict(graph.example)
        for key, axes in graph.free.items():
            for axis in axes:
                inputs[key] = torch.cat([inputs[key], inputs[key].narrow(axis, 0, 2)], axis)
            if key in ("z", "x", "lines"):
                inputs[key] = inputs[key] + 0.2 * torch.rand_like(inputs[key])
        found, wanted = computed(page, name, **inputs), graph.function(**inputs)
        for key, value in wanted.items():
            got = found[key].view(value.shape)
            if key == "next" and "state" in inputs:  # Adam makes a full step of a rounding error
                clear = value[1].abs() > 1e-5
                assert clear.sum() > 1000
                got, value = (torch.cat([x[0, clear], 10 * x[1]]) for x in (got, value))
            torch.testing.assert_close(
                got, value, rtol=1e-3, atol=1e-5, msg=lambda m, n=name: n + m
            )


def test_the_page_computes_what_a_user_of_the_library_would(page, site):
    visit(page, site, "book/welcome")
    encoder = models.pretrained("omniglot-resnet")
    for strokes in ([STAR, HOOK], [[(3, 3)]], [[(0, 0), (0, 9)]]):
        wanted = evaluation.embed(encoder, data.draw_strokes(strokes)[None])[0]
        found = computed(page, "sketchpad-read", lines=as_lines(strokes))["z"]
        assert (found - wanted).norm() < 0.01 * wanted.norm()

    z, labels = torch.randn(12, 2).round().requires_grad_(), torch.arange(12) % 3  # some coincide
    loss = losses.contrastive_loss(z, labels, margin=1.3)
    found = computed(page, "forces-pair-pair", z=z, labels=labels, setting=torch.tensor(1.3))
    torch.testing.assert_close(found["value"][0], loss)
    torch.testing.assert_close(found["gradient"], torch.autograd.grad(loss, z)[0].flatten())

    network, train = playground.Network(), playground.digits()[0]
    state = torch.nn.utils.parameters_to_vector(network.parameters()).detach()
    state, adam = torch.stack([state, 0 * state, 0 * state]), torch.optim.Adam(network.parameters())
    for count in range(1, 11):
        batch = train.sample(32, seed=count)
        given = {"x": batch.images.view(16, 2, 64), "y": batch.labels.view(16, 2)}
        given |= {"count": count, "setting": 0.5, "rate": 1e-3, "state": state}
        found = computed(
            page, "playground-SupCon", **{k: torch.as_tensor(x) for k, x in given.items()}
        )
        loss, state = (
            losses.supcon_loss(network(batch.images)[0], batch.labels, 0.5),
            found["next"].view(3, -1),
        )
        torch.testing.assert_close(found["value"][0], loss, rtol=1e-3, atol=0)
        adam.zero_grad()
        loss.backward()
        adam.step()


@pytest.mark.parametrize("name", ["book/welcome", "book/playground", "chapters/02_pair_loss"])
def test_a_reader_who_only_reads_loads_no_runtime(page, site, name):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, site, name)
    page.locator(".nf-widget").first.hover()
    page.mouse.wheel(0, 2000)
    page.wait_for_timeout(300)
    assert [url for url in asked if "widgets.js" in url]
    assert not [url for url in asked if "/compute/" in url]


@pytest.mark.parametrize(
    ("name", "hand"), [("book/welcome", by_finger), ("chapters/07_omniglot", by_mouse)]
)
def test_the_sketchpad_reads_and_learns(page, site, name, hand):
    page.set_viewport_size(PHONE)
    visit(page, site, name)
    pad = page.get_by_role("group", name="Sketchpad")
    status, area = pad.get_by_role("status"), pad.get_by_label("Drawing area")
    hand(page, area, STAR)
    expect(status).to_contain_text("Best match: “star”", timeout=SLOW)
    expect(pad.locator(".nf-best")).to_contain_text(re.compile(r"star\d\.\d\d"))
    expect(area).to_have_class(re.compile("nf-faded"), timeout=SLOW)  # so the next stroke is alone
    teach_and_ask(page, pad, hand, '<b id="x">$y$</b>')
    assert page.locator("#x").count() == 0
    assert not page.faults


def test_the_sketchpad_undoes_removes_and_renames(page, site):
    visit(page, site, "book/welcome")
    pad = page.get_by_role("group", name="Sketchpad")
    status, area = pad.get_by_role("status"), pad.get_by_label("Drawing area")
    by_mouse(page, area, STAR)
    star = area.locator("path").get_attribute("d")
    by_mouse(page, area, HOOK)
    pad.get_by_role("button", name="Undo").click()
    expect(area.locator("path")).to_have_attribute("d", star)

    pad.get_by_role("button", name="Rename star").click()
    page.keyboard.type("sun\n")
    expect(status).to_contain_text("Best match: “sun”", timeout=SLOW)
    pad.get_by_role("textbox").fill("sun")
    pad.get_by_role("button", name="Teach").dblclick()
    expect(pad.locator(".nf-example")).to_have_count(5)
    expect(status).to_contain_text("Learned")
    for _ in range(2):
        pad.get_by_role("button", name="Remove example 1 of sun").click()
    by_mouse(page, area, STAR)
    expect(status).to_contain_text("Best match", timeout=SLOW)
    expect(pad).not_to_contain_text("sun")


@pytest.mark.parametrize(
    ("name", "hand", "rest"),
    [("02_pair_loss", by_finger, 0), ("03_triplets", by_mouse, 0), ("04_supcon", by_finger, 0.448)],
)
def test_a_force_field_follows_a_drag_and_lets_go(page, site, name, hand, rest):
    page.set_viewport_size(PHONE)
    visit(page, site, f"chapters/{name}")
    field = page.get_by_role("group", name="Force field")
    assert field.bounding_box()["height"] < PHONE["height"] - 56
    first, point = field.locator(".nf-readout").inner_text(), field.locator(".nf-point").first
    field.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    hand(page, point, [(22, 22), (30, 70)])
    expect(field.locator(".nf-readout")).not_to_have_text(first, use_inner_text=True, timeout=SLOW)
    assert page.evaluate("scrollY") == scrolled

    field.get_by_role("button", name="Start again").click()
    expect(field.locator(".nf-readout")).to_have_text(first, use_inner_text=True)
    field.get_by_role("button", name="Let go").click()
    for _ in range(600):
        if abs(number(field, "loss") - rest) < 0.002:
            break
        page.wait_for_timeout(100)
    assert number(field, "loss") == pytest.approx(rest, abs=0.002)
    settled = field.locator(".nf-readout").inner_text()
    field.get_by_role("slider").press("End")
    expect(field.locator(".nf-readout")).not_to_have_text(settled, use_inner_text=True)
    assert not page.faults


def trained(page, steps):
    group = page.get_by_role("group", name="Playground")
    group.get_by_role("button", name="Train").click()
    count = "+document.querySelector('.nf-count b').textContent.replace(',', '')"
    page.wait_for_function(f"{count} >= {steps}", timeout=2 * SLOW)
    group.get_by_role("button", name="Pause").click()
    return group.locator(".nf-picture").all()


@pytest.mark.parametrize("preset", ["collapse", "hard-mining", "too-fast", "no-temperature"])
def test_a_link_sets_up_the_failure_that_it_names(page, site, preset):
    page.set_viewport_size(PHONE)
    visit(page, site, "book/playground", f"#{preset}")
    expect(page.get_by_role("button", name="Train")).to_be_in_viewport()
    healthy, failed = trained(page, 600)
    assert number(healthy, "recall@1") > max(72, number(failed, "recall@1") + 12)
    if preset in ("collapse", "hard-mining"):
        assert number(failed, "radius") < 0.01
    assert not page.faults


def test_the_playground_holds_digits_out_and_changes_its_loss_on_the_way(page, site):
    visit(page, site, "book/playground", "#unseen-digits")
    (run,) = trained(page, 400)
    assert number(run, "recall@1") > 85
    assert number(run, "held out") < 65
    page.get_by_role("checkbox", name="7").uncheck()
    page.get_by_role("slider", name="batch").press("Home")
    page.get_by_label("loss", exact=True).select_option("triplet")
    page.get_by_role("radio", name="all").check()
    steps = int(page.locator(".nf-count b").inner_text().replace(",", ""))
    trained(page, steps + 100)
    assert not page.faults


def test_each_preset_has_its_heading(root):
    headings = re.findall(r"^### (.+)", (root / "book" / "playground.md").read_text("utf-8"), re.M)
    assert [x.lower().replace(" ", "-") for x in headings] == list(playground.PRESETS)


def test_without_node_the_book_shows_stills_and_says_what_to_install(page, build, tmp_path):
    site = build("", PATH=os.pathsep.join([os.path.dirname(sys.executable), str(tmp_path)]))
    assert not (site / "_static" / "compute").exists()
    visit(page, site, "chapters/02_pair_loss")
    field = page.get_by_role("group", name="Force field")
    assert number(field, "loss") > 0
    field.get_by_role("button", name="Let go").click()
    expect(field).to_contain_text("Install Node.js")
