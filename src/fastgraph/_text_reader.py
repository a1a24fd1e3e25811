"""Reads a graph from protobuf's text format: strictly in the GraphDef, leniently around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from google.protobuf import text_format

from fastgraph import _schema
from fastgraph._limits import MAX_NESTING
from fastgraph._locate import choose_graph
from fastgraph._serialize import byte_size
from fastgraph.errors import FileFormatError, InvalidArgumentError

_GAP = r"(?:\s|#[^\n]*\n)*"
_FIRST_FIELD = re.compile(_GAP + r"(\w+)")
_SAVED_MODEL_FIELDS = {"saved_model_schema_version", "meta_graphs"}
_META_GRAPH_FIELDS = {"meta_info_def", "graph_def", "saver_def", "collection_def", "signature_def"}

# Just enough of the grammar to find the end of a message: brackets, and what can hide them.
# A string need not close, or one that is cut short would be scanned again from each of its quotes.
_LANDMARK = re.compile(
    r"""(?=[g{}<>"'#])(?:(?P<open>(?P<graph>\bgraph_def""" + f"{_GAP}(?::{_GAP})?)?" + r"""[{<])"""
    r"""|(?P<close>[}>])|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?|#[^\n]*)"""
)


def parse_text(text: str, tags: frozenset[str] | None) -> _schema.AnyMessage:
    first_field = match[1] if (match := _FIRST_FIELD.match(text)) else None
    if first_field in _SAVED_MODEL_FIELDS or first_field in _META_GRAPH_FIELDS:
        text = _unwrap(text, first_field in _SAVED_MODEL_FIELDS, tags)
    else:
        text = choose_graph([(None, text)], tags)
    graph = _parse(text, _schema.GraphDef(), lenient=False)
    try:
        size = byte_size(graph)  # Holds text to the limits that binary has.
    except InvalidArgumentError as error:
        raise FileFormatError(str(error).rstrip(".")) from error
    if size == 0:
        raise FileFormatError("it holds no graph")
    return graph


def _parse(text: str, message: Any, lenient: bool) -> Any:
    try:
        return text_format.Parse(text, message, allow_unknown_field=lenient)
    except text_format.ParseError as error:
        # protobuf quotes the whole line, which may be a tensor of megabytes.
        detail = re.sub(r"^\d+:\d+ : (?:'.*': )?", "", str(error))
        line = error.GetLine() or text.count("\n") + 1
        raise FileFormatError(f"line {line}: {detail[:200].rstrip('.')}") from error
    except RecursionError as error:
        raise FileFormatError(f"messages are nested more than {MAX_NESTING} deep") from error


def _unwrap(text: str, is_saved_model: bool, tags: frozenset[str] | None) -> str:
    """The text of the chosen GraphDef, on the lines where it stood."""
    cuts = list(_graph_bodies(text, depth_of_graphs=int(is_saved_model)))
    outline, position = [], 0
    for number, (start, end) in enumerate(cuts):
        outline += [text[position:start], f"cut: {number}", "\n" * text.count("\n", start, end)]
        position = end
    outline.append(text[position:])

    kind = "SavedModelOutline" if is_saved_model else "MetaGraphOutline"
    wrapper = _schema.message_class(f"fastgraph.{kind}", _schema.own_pool())()
    _parse("".join(outline), wrapper, lenient=True)
    candidates = [
        (meta.meta_info_def.tags, cuts[meta.graph_def.cut] if meta.HasField("graph_def") else None)
        for meta in (wrapper.meta_graphs if is_saved_model else [wrapper])
    ]
    start, end = choose_graph(candidates, tags)
    return "\n" * text.count("\n", 0, start) + text[start:end]


def _graph_bodies(text: str, depth_of_graphs: int) -> Iterator[tuple[int, int]]:
    depth, start = 0, None
    for match in _LANDMARK.finditer(text):
        if match["open"]:
            if match["graph"] and depth == depth_of_graphs:
                start = match.end()
            depth += 1
        elif match["close"]:
            depth -= 1
            if start is not None and depth == depth_of_graphs:
                yield start, match.start()
                start = None
    if depth > 0:
        lines = text.count("\n") + 1
        raise FileFormatError(f"line {lines}: the text ends inside a message")
