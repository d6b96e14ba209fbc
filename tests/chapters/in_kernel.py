"""Run inside a chapter's kernel, after its last cell."""

import gc
import json

from mllib import widgets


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
            field.value = between if isinstance(field.value, float) else values[-1] + 1
            if isinstance(field.value, int) and values[-1] - values[-2] > 1:
                field.value = values[-1] - 1
            before = len(json.loads(explorer.view.content)["frames"])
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
