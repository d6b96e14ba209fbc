import re

import pytest


@pytest.mark.parametrize("page", ["README.md", "book/library.md"])
def test_the_examples_run(page, root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (root / page).read_text("utf-8"), flags=re.S)
    exec("\n".join(examples), {})
    scores = re.findall(r"([\d.]+) ± ", capsys.readouterr().out)
    assert scores
    assert all(float(score) > 70 for score in scores)
