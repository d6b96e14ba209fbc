"""A Sphinx extension that links mentions of chapters, glossary terms and mllib's names.

The sources stay plain, so a chapter reads just as well in Colab.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

GLOSSARY = "book/notation"
_CHAPTERS = re.compile(r"Chapters?\s\d+(?:(?:,\s|\sand\s|\sto\s|\sor\s)\d+\b(?![.,]?\d))*")
_NAME = re.compile(r"(?:mllib\.)?((?:[a-z]+\.)?\w+)(?:\(.*\))?", re.S)
_UNLINKED = (
    nodes.reference,
    nodes.title,
    nodes.term,
    nodes.FixedTextElement,
    addnodes.desc_signature,
)
_NOT_PROSE = (*_UNLINKED, nodes.literal, nodes.math, nodes.raw)
# These words are also plain English, so they are linked only where the text stresses them.
_EVERYDAY = {"positive", "negative", "view", "radius", "ways", "mask", "query", "alignment"}


def _inside(node: nodes.Node, kinds: tuple[type, ...]) -> bool:
    return node.parent is not None and (
        isinstance(node.parent, kinds) or _inside(node.parent, kinds)
    )


def _prose(tree: nodes.document) -> list[nodes.Text]:
    return [text for text in tree.findall(nodes.Text) if not _inside(text, _NOT_PROSE)]


def _link(app: Any, page: str, text: nodes.Text, places: list[tuple[Any, str, str]]) -> None:
    """Turn spans of ``text`` into links. Each of ``places`` is a span, a page and an anchor."""
    parts: list[nodes.Node] = []
    done = 0
    for (start, end), target, anchor in sorted(places):
        if start >= done:
            link = make_refnode(app.builder, page, target, anchor, nodes.Text(text[start:end]))
            link["classes"] += ["glossary"] * (target == GLOSSARY)
            parts += [nodes.Text(text[done:start]), link]
            done = end
    if parts:
        text.parent.replace(text, [*parts, nodes.Text(text[done:])])


def _chapters(app: Any, page: str, text: nodes.Text) -> Iterator[tuple[Any, str, str]]:
    files = {int(Path(x).name[:2]): x for x in app.env.found_docs if x.startswith("chapters/")}
    for mention in _CHAPTERS.finditer(text):
        for number in re.compile(r"(?:Chapter\s)?(\d+)").finditer(text, *mention.span()):
            if files.get(int(number[1]), page) != page:
                yield number.span(), files[int(number[1])], ""


def _anchor(entry: str) -> str:
    return "term-" + nodes.make_id(entry)


@cache
def _terms(folder: Path) -> dict[str, str]:
    """Map each word of the glossary to its entry's anchor."""
    entries = re.findall(r"^(.+)\n: ", (folder / f"{GLOSSARY}.md").read_text("utf-8"), re.M)
    return {word: _anchor(x) for x in entries if "$" not in x for word in x.lower().split(", ")}


def _first_mentions(text: nodes.Text, waiting: dict[str, str]) -> Iterator[tuple[Any, str, str]]:
    for word in sorted(waiting, key=len, reverse=True):
        found = re.search(rf"(?<![\w-]){re.escape(word)}s?(?![\w-])", text, re.I)
        if found and (word not in _EVERYDAY or isinstance(text.parent, nodes.strong)):
            yield found.span(), GLOSSARY, waiting.pop(word)


def _names(app: Any, page: str, tree: nodes.document) -> None:
    """Link code such as `losses.supcon_loss`, and a bare name that cannot be a plain word."""
    known: dict[str, Any] = {}
    for name, entry in app.env.get_domain("py").objects.items():
        short = name.removeprefix("mllib.")
        if not entry.aliased and short.count(".") == 1:
            last = short.partition(".")[2]
            known |= dict.fromkeys([short, last] if re.search("[A-Z_]", last) else [short], entry)
    for code in list(tree.findall(nodes.literal)):
        found = _NAME.fullmatch(code.astext())
        if found and (entry := known.get(found[1])) and not _inside(code, _UNLINKED):
            link = make_refnode(app.builder, page, entry.docname, entry.node_id, code.deepcopy())
            code.replace_self(link)


def _add_links(app: Any, tree: nodes.document, page: str) -> None:
    waiting = (
        {} if page.startswith((GLOSSARY, "book/api", "book/bib")) else dict(_terms(app.srcdir))
    )
    for text in _prose(tree):
        _link(app, page, text, [*_chapters(app, page, text), *_first_mentions(text, waiting)])
    _names(app, page, tree)
    if page == GLOSSARY:
        for entry in tree.findall(nodes.term):
            entry["ids"].append(_anchor(entry.astext()))


def setup(app: Any) -> dict[str, bool]:
    app.connect("doctree-resolved", _add_links)
    return {"parallel_read_safe": True}
