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
_WRAPPER_FIELD = re.compile(
    r"\b(?:(?P<saved_model>saved_model_schema_version|meta_graphs)|meta_info_def|graph_def)\b"
)

_LONG_LINE = re.compile(r"^.{4096,}", re.MULTILINE)
_QUOTE_OR_COMMENT = re.compile("[\"'#]")
_STRETCH_OF_STRING = {q: re.compile(rf"[^{q}\\]*(?:\\.[^{q}\\]*){{0,1000}}") for q in "\"'"}

# Just enough of the grammar to find the end of a message: brackets, and what can hide them.
# A string need not close, or one that is cut short would be scanned again from each of its quotes.
_LANDMARK = re.compile(
    r"""(?=[g{}<>"'#])(?:(?P<open>(?P<graph>\bgraph_def""" + f"{_GAP}(?::{_GAP})?)?" + r"""[{<])"""
    r"""|(?P<close>[}>])|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?|#[^\n]*)"""
)


def parse_text(text: str, tags: frozenset[str] | None) -> _schema.AnyMessage:
    text = _LONG_LINE.sub(_split_long_strings, text)
    first = _FIRST_FIELD.match(text)
    if (
        first
        and first[1] not in _schema.GraphDef.DESCRIPTOR.fields_by_name
        and (wrapper := _WRAPPER_FIELD.search(text, first.start(1)))
    ):
        text = _unwrap(text, bool(wrapper["saved_model"]), tags)
    graph = _parse(text, _schema.GraphDef(), lenient=False)
    try:
        size = byte_size(graph)  # Holds text to the limits that binary has.
    except InvalidArgumentError as error:
        raise FileFormatError(str(error).rstrip(".")) from error
    if size == 0:
        raise FileFormatError("it holds no graph")
    return graph


def _split_long_strings(match: re.Match[str]) -> str:
    """Into adjacent ones, which protobuf joins. It spends 250 bytes on each escape in a string."""
    line, parts, start, at = match[0], [], 0, 0
    while (opening := _QUOTE_OR_COMMENT.search(line, at)) and (quote := opening[0]) != "#":
        at = opening.end()
        while stretch := _STRETCH_OF_STRING[quote].match(line, at):
            at = stretch.end()
            if not line.startswith("\\", at, -1):
                break
            parts += [line[start:at], f"{quote} {quote}"]
            start = at
        at += 1
    return "".join([*parts, line[start:]])


def _parse(text: str, message: Any, lenient: bool) -> Any:
    try:
        return text_format.Parse(text, message, allow_unknown_field=lenient)
    except text_format.ParseError as error:
        # protobuf quotes the whole line, which may be a tensor of megabytes.
        detail = re.sub(r"^\d+:\d+ : (?:'.*': )?", "", str(error))
        line = error.GetLine() or text.count("\n") + 1
        raise FileFormatError(f"line {line}: {detail[:200].rstrip('.')}") from error
    except ValueError as error:  # An enum's number that is out of range, which comes with no line.
        raise FileFormatError(str(error)[:200]) from error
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
