import itertools
import json

import pytest
import torch
from torch import nn

from mllib import checks, plots, widgets
from mllib.widgets.assets import WIDGET_MIME


@pytest.fixture
def explorer():
    def scene(x, side):
        checks.positive(x=x)
        scene.calls.append((x, side))
        return plots.Scene([plots.Panel("p", [plots.Points([x, x])])], {"at": f"{x} {side}"})

    scene.calls = []
    return widgets.Explorer(scene, "title", x=torch.tensor([1.0, 3.0]), side=["left", "right"])


def readouts(explorer):
    return [frame["readout"][0][1] for frame in json.loads(explorer.view.content)["frames"]]


def test_a_typed_value_computes_only_what_is_new(explorer):
    assert list(explorer.boxes) == ["x"]
    field, button = explorer.boxes["x"].children
    field.value = 2
    button.click()
    assert explorer.function.calls[4:] == [(2, "left"), (2, "right")]
    assert readouts(explorer) == [f"{x}.0 {side}" for x in (1, 2, 3) for side in ("left", "right")]


def test_a_failed_value_is_explained_and_loses_nothing(explorer):
    before, (field, button) = explorer.view.content, explorer.boxes["x"].children
    field.value = -1
    button.click()
    assert "x must be positive" in explorer.status.value
    assert (explorer.view.content, explorer.sliders["x"].values, button.disabled) == (
        before,
        [1, 3],
        False,
    )


@pytest.mark.parametrize(
    ("typed", "told", "values"),
    [(1.5, "whole number", [1, 3]), (float("inf"), "finite", [1, 3]), (2.0, "Added", [1, 2, 3])],
)
def test_a_box_for_whole_numbers_refuses_a_fraction(typed, told, values):
    explorer = widgets.Explorer(lambda n: plots.Scene([], {"n": "x" * n}), n=[1, 3])
    field, button = explorer.boxes["n"].children
    field.value = typed
    button.click()
    assert told in explorer.status.value
    assert explorer.sliders["n"].values == values


def test_all_frames_share_their_axes(explorer):
    content = json.loads(explorer.view.content)
    panels = [frame["panels"][0] for frame in content["frames"]]
    assert len({panel["axes"] for panel in panels}) == 1
    assert [content["pool"][panel["marks"][0][1]][0] for panel in panels] == [45, 45, 955, 955]


def test_the_bundle_serves_a_kernel_a_page_and_a_preview(explorer):
    shown, _ = explorer._repr_mimebundle_()
    assert set(shown) == {WIDGET_MIME, "text/html", "image/png", "text/plain"}
    assert shown[WIDGET_MIME]["model_id"] == explorer.widget.model_id


def test_colabs_metadata_is_passed_on(explorer, monkeypatch):
    bundle = explorer.view._repr_mimebundle_()[0], {WIDGET_MIME: {"colab": {}}}
    monkeypatch.setattr(explorer.view, "_repr_mimebundle_", lambda: bundle)
    assert explorer._repr_mimebundle_()[1] == bundle[1]


@pytest.mark.parametrize(
    ("sliders", "message"),
    [
        ({"x": []}, "no values"),
        ({"x": itertools.count()}, "more than 2,000"),
        ({"x": range(50), "y": range(50)}, "more than 2,000"),
        ({"x": [1]}, "must return a Scene"),
    ],
)
def test_bad_explorers_are_refused(sliders, message):
    with pytest.raises((ValueError, TypeError), match=message):
        widgets.Explorer(lambda **_: None, **sliders)


def test_the_sketchpad_learns_classifies_and_explains():
    pad, across, down = widgets.Sketchpad(nn.Flatten()), [[(0, 0), (9, 0)]], [[(0, 0), (0, 9)]]
    pad.teach("across", across)
    pad.view._handle_custom_msg({"action": "classify", "strokes": down}, [])
    assert "at least two" in pad.view.content["message"]
    pad.view._handle_custom_msg({"action": "teach", "name": " ", "strokes": down}, [])
    assert "a name first" in pad.view.content["message"]
    pad.teach("down", down)
    pad.teach("down", [[(0, 0), (1, 9)]])
    assert list(pad.classify([[(5, 5), (5, 80)]])) == ["down", "across"]


def test_a_slider_starts_at_the_float32_value_that_was_meant():
    slider = widgets.Slider("t", torch.linspace(0.1, 1.5, 15), start=0.3)
    assert slider.values.index(slider.start) == 2
