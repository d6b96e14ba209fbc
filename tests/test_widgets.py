import itertools

import pytest
import torch
from torch import nn

from mllib import checks, losses, models, plots, widgets
from mllib.widgets.host import WIDGET_MIME, packed
from tests.chapters.in_kernel import ask


@pytest.fixture
def explorer():
    def scene(x, side):
        checks.positive(x=x)
        scene.calls.append((x, side))
        return plots.Scene([plots.Panel("p", [plots.Points([x, x])])], {"at": f"{x} {side}"})

    scene.calls = []
    return widgets.Explorer(scene, "title", x=torch.tensor([1.0, 3.0]), side=["left", "right"])


def readouts(explorer):
    return [frame["readout"][0][1] for frame in explorer.view.content["frames"]]


def places(explorer):
    content = explorer.view.content
    return [content["pool"][frame["panels"][0]["marks"][0][1]][-1] for frame in content["frames"]]


def test_a_typed_value_computes_only_what_is_new(explorer):
    assert [control["live"] for control in explorer.view.content["controls"]] == [True, False]
    replies = ask(explorer, "add", name="x", value=2)
    assert "scene" in replies[0]["progress"]
    assert explorer.function.calls[4:] == [(2, "left"), (2, "right")]
    assert readouts(explorer) == [
        f"{x} {side}" for x in (1.0, 2, 3.0) for side in ("left", "right")
    ]


def test_a_failed_value_is_explained_and_loses_nothing(explorer):
    before = explorer.view.content
    assert "x must be positive" in ask(explorer, "add", name="x", value=-1)[-1]["error"]
    assert (explorer.view.content, explorer.sliders["x"].values) == (before, [1, 3])


@pytest.mark.parametrize(
    ("typed", "told", "values"),
    [(1.5, "whole number", [1, 3]), (float("inf"), "finite", [1, 3]), (2.0, "result", [1, 2, 3])],
)
def test_a_box_for_whole_numbers_refuses_a_fraction(typed, told, values):
    explorer = widgets.Explorer(lambda n: plots.Scene([], {"n": "x" * n}), n=[1, 3])
    assert told in str(ask(explorer, "add", name="n", value=typed)[-1])
    assert explorer.sliders["n"].values == values


def test_all_frames_share_their_axes_and_a_large_value_flattens_none(explorer):
    assert places(explorer) == [45, 45, 955, 955]
    explorer.add("x", 1000)
    assert places(explorer) == [45, 45, 955, 955, 955, 955]

    def scene(x):
        return plots.Scene([plots.Panel("p", [plots.Line([0, 1], [0, x])])])

    assert places(widgets.Explorer(scene, x=[1, 2, 500])) == [500, 955, 955]


def test_the_bundle_serves_a_kernel_a_page_and_a_preview(explorer, monkeypatch):
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    shown, _ = explorer._repr_mimebundle_()
    assert set(shown) == {WIDGET_MIME, "text/html", "image/png", "text/plain"}
    assert shown[WIDGET_MIME]["model_id"] == explorer.view.model_id


def test_jupyterlab_gets_nothing_that_needs_a_model_but_colab_does(explorer, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", "a.ipynb")
    assert WIDGET_MIME not in explorer._repr_mimebundle_()[0]
    bundle = explorer.view._repr_mimebundle_()[0], {WIDGET_MIME: {"colab": {}}}
    monkeypatch.setattr(explorer.view, "_repr_mimebundle_", lambda: bundle)
    shown, metadata = explorer._repr_mimebundle_()
    assert (WIDGET_MIME in shown, metadata) == (True, bundle[1])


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


def test_a_slider_starts_at_the_float32_value_that_was_meant():
    slider = widgets.Slider("t", torch.linspace(0.1, 1.5, 15), start=0.3)
    assert slider.values.index(slider.start) == 2


def test_the_sketchpad_learns_classifies_and_explains():
    pad, across, down = widgets.Sketchpad(nn.Flatten()), [[(0, 0), (9, 0)]], [[(0, 0), (0, 9)]]
    pad.teach("across", across)
    with pytest.raises(ValueError, match="at least two"):
        pad.classify(down)
    with pytest.raises(ValueError, match="a name first"):
        pad.teach(" ", down)
    pad.teach("down", down)
    pad.teach("down", [[(0, 0), (1, 9)]])
    assert list(pad.classify([[(5, 5), (5, 80)]])) == ["down", "across"]
    assert "image/png" in pad._repr_mimebundle_()[0]
    pad.forget()
    assert "image/png" in pad._repr_mimebundle_()[0]


def test_only_the_shipped_resnet_may_be_replaced_by_the_pages_copy():
    encoders = models.pretrained("omniglot-resnet"), models.ResNet(views=8), nn.Flatten()
    assert [widgets.Sketchpad(f).view.content["portable"] for f in encoders] == [True, False, False]


def test_a_force_field_answers_with_the_losss_own_gradient():
    z, labels = torch.randn(6, 2, requires_grad=True), torch.arange(6) % 2
    field, loss = widgets.ForceField("pair", z, labels), losses.contrastive_loss(z, labels, 1.7)
    inputs = packed({"z": z, "labels": labels, "setting": torch.tensor(1.7)})
    found = ask(field, "forces-pair-pair", **inputs)[-1]["result"]
    assert found["value"]["data"] == pytest.approx([loss.item()])
    wanted = torch.autograd.grad(loss, z)[0].flatten().tolist()
    assert found["gradient"]["data"] == pytest.approx(wanted, abs=1e-6)
    with pytest.raises(ValueError, match="2 to 40"):
        widgets.ForceField("pair", torch.randn(6, 3), labels)
