"""Imports run one way, and change nothing."""

import ast
import graphlib
import subprocess
import sys

LAYERS = [
    {"tracing", "inputs", "sphere", "shadows", "precision", "runtime", "files", "progress"},
    {"checks", "_fast", "_older"},
    {"__init__"},
    {"losses", "models", "data"},
    {"evaluation"},
    {"training"},
    {"experiments", "estimators"},
    {"plots", "exercises", "cli"},
    {"widgets"},
]


def test_each_module_imports_only_from_lower_layers(root):
    level = {name: height for height, names in enumerate(LAYERS) for name in names}
    for path in (root / "mllib").rglob("*.py"):
        parts = path.relative_to(root / "mllib").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "mllib" not in ast.unparse(node), f"{path} must use relative imports"
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                for name in [node.module] if node.module else [n.name for n in node.names]:
                    assert level[name.split(".")[0]] < level[parts[0]], f"{path} imports {name}"


def test_no_two_modules_import_each_other(root):
    graph = {}
    for path in (root / "mllib").rglob("[!_]*.py"):
        nodes = [n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if hasattr(n, "level")]
        names = [(n.level, n.module or alias.name) for n in nodes for alias in n.names if n.level]
        graph[path.with_suffix("")] = {
            path.parents[level - 1].joinpath(*name.split(".")) for level, name in names
        }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) >= len(graph)


def test_importing_is_light_and_changes_no_setting():
    script = """
import os, sys, torch
def state():
    return (torch.get_num_threads(), torch.get_rng_state().tolist(), dict(os.environ),
            torch.backends.cudnn.benchmark, torch.get_float32_matmul_precision())
before = state()
from mllib import data, evaluation, losses, models, training
assert state() == before
print({"matplotlib", "seaborn", "ipywidgets", "anywidget", "sklearn"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
