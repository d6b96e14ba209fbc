"""Make a batch of a few rows take the routes that a large one would."""

from mllib._fast import blocks, when

ROUTES = {
    "plain": {},
    "blocks": {(blocks, "CPU_PAIRS"): 9, (blocks, "FEWEST_ROWS"): 2},
    "shortcuts": {(when, "SMALL_CUBE"): 0, (when, "LARGE_BATCH"): 1},
}
ROUTES["both"] = ROUTES["blocks"] | ROUTES["shortcuts"]


def take(route, monkeypatch):
    for (module, name), value in ROUTES[route].items():
        monkeypatch.setattr(module, name, value)
