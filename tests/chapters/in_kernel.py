"""Run inside a chapter's kernel."""

import gc
from dataclasses import replace
from itertools import islice

import torch

from mllib import training, widgets
from mllib.data.strokes import as_lines
from mllib.widgets.host import packed


def train_briefly():
    """Cut every epoch to one step, and every run to twenty."""

    def fit(model, task, settings):
        epochs = min(20, -(-task.steps // task.steps_per_epoch))
        first = replace(task, batches=lambda: islice(task.batches(), 1))
        return training.fit(model, replace(first, steps_per_epoch=1, steps=epochs), settings)

    for module in (training.supervised, training.episodic, training.two_stage):
        module.fit = fit


def alive(kind):
    return [item for item in gc.get_objects() if type(item) is kind]


def ask(widget, request, /, **inputs):
    """Send what the widget's script would send, and return the replies."""
    replies, widget.view.send = [], lambda reply: replies.append(reply)
    widget.view._handle_custom_msg({"id": 1, "name": request, "inputs": inputs}, [])
    return replies


def fire_every_callback():
    explorers, fields = alive(widgets.Explorer), alive(widgets.ForceField)
    assert explorers or fields
    for explorer in explorers:
        for name, slider in ((n, s) for n, s in explorer.sliders.items() if s.live):
            values, before = slider.values, len(explorer.view.content["frames"])
            whole = all(isinstance(value, int) for value in values)
            for refused in (-1, 0, 1.5) if whole else (-1, 0):  # no slider here has a use for these
                assert "error" in ask(explorer, "add", name=name, value=refused)[-1]
            typed = (values[-2] + values[-1]) / 2
            if whole:
                typed = values[-1] + (-1 if values[-1] - values[-2] > 1 else 1)
            reply = ask(explorer, "add", name=name, value=typed)[-1]
            assert "result" in reply, reply
            assert len(explorer.view.content["frames"]) > before

    for field in fields:
        content = field.view.content
        given = {"labels": torch.tensor(content["labels"]), "setting": torch.tensor(0.3)}
        for graph in content["graphs"].values():
            reply = ask(field, graph, z=content["first"]["points"], **packed(given))[-1]
            assert reply["result"]["strongest"]["data"][0] > 0

    for pad in alive(widgets.Sketchpad):
        lines = packed({"lines": as_lines([[(0, 0), (0, 9), (9, 9)]])})
        z = ask(pad, "sketchpad-read", **lines)[-1]["result"]["z"]
        reply = ask(
            pad, "sketchpad-compare", support=z, query=z, **packed({"member": torch.eye(1)})
        )
        assert reply[-1]["result"]["distance"]["data"] == [0]
