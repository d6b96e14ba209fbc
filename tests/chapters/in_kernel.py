"""Run inside a chapter's kernel."""

import gc
import json
from dataclasses import replace
from itertools import islice

from mllib import training, widgets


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


def fire_every_callback():
    explorers = alive(widgets.Explorer)
    assert explorers
    for explorer in explorers:
        assert explorer.boxes
        for name, box in explorer.boxes.items():
            field, button = box.children
            values = explorer.sliders[name].values
            between = (values[-2] + values[-1]) / 2
            before = len(json.loads(explorer.view.content)["frames"])
            whole = all(isinstance(value, int) for value in values)
            for refused in (-1, 0, 1.5) if whole else (-1, 0):  # no slider here has a use for these
                field.value = refused
                button.click()
                assert explorer.status.value.startswith("Could not"), explorer.status.value
            field.value = between
            if whole:
                field.value = values[-1] + (-1 if values[-1] - values[-2] > 1 else 1)
            button.click()
            assert explorer.status.value.startswith("Added"), explorer.status.value
            assert len(json.loads(explorer.view.content)["frames"]) > before

    for pad in alive(widgets.Sketchpad):
        cross, hook = [[[0, 5], [9, 5]], [[5, 0], [5, 9]]], [[[0, 0], [0, 9], [9, 9]]]
        for action, name, strokes, reply in [
            ("teach", "cross", cross, "Learned"),
            ("teach", "hook", hook, "Learned"),
            ("classify", "", hook, "Best match: “hook”"),
            ("forget", "", [], "Draw a character"),
        ]:
            pad.view._handle_custom_msg({"action": action, "name": name, "strokes": strokes}, [])
            assert pad.view.content["message"].startswith(reply), pad.view.content["message"]
