"""Draws a graph in Graphviz's DOT language."""

from __future__ import annotations

from collections.abc import Iterator

from fastgraph import _core
from fastgraph._bodies import bodies
from fastgraph._display import printable, shorten
from fastgraph._schema import AnyMessage
from fastgraph.errors import InvalidArgumentError

MAX_DRAWN_NODES = 20_000
MAX_DRAWN_EDGES = 100_000

# A label treats "&" as the start of an entity, and a backslash as the start of a command.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(graph: AnyMessage) -> str:
    """The graph as DOT text, with each function in a box of its own.

    Control inputs are dashed, arguments and returns are ovals, and missing producers are red.
    """
    parts = list(bodies(graph))
    nodes = [_core.nodes_of(body) for _, body in parts]
    _check_size(sum(map(len, nodes)), MAX_DRAWN_NODES, "nodes")
    _check_size(sum(len(n.input) for each in nodes for n in each), MAX_DRAWN_EDGES, "edges")

    lines = ["digraph G {", '  node [shape=box, style=rounded, fontname="Helvetica"];']
    for number, (function, body) in enumerate(parts):
        statements = _statements(body, f"n{number}_", function is not None)
        if function is None:
            lines += [f"  {statement};" for statement in statements]
        else:
            lines += [f"  subgraph cluster_{number} {{", f"    label={_label(function)};"]
            lines += [*(f"    {statement};" for statement in statements), "  }"]
    return "\n".join([*lines, "}", ""])


def _check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InvalidArgumentError(
            f"The graph is too large to draw: it has {count:,} {what}, and the limit is "
            f"{limit:,}. Extract the part that you want to see first."
        )


def _label(*lines: str) -> str:
    return (
        '"' + "\\n".join(printable(shorten(line, 200)).translate(_ESCAPES) for line in lines) + '"'
    )


def _statements(body: AnyMessage, prefix: str, in_function: bool) -> Iterator[str]:
    """Users' names appear only in labels; the identifiers are ours."""
    ids: dict[str, str] = {}
    arguments: dict[str, str] = {}
    edges: list[tuple[str, str]] = []
    for row, node in enumerate(_core.nodes_of(body)):
        ids.setdefault(node.name, f"{prefix}{row}")
        edges += [(text, f"{prefix}{row}") for text in node.input]
        yield f"{prefix}{row} [label={_label(node.name, node.op)}]"
    if in_function:
        for at, arg in enumerate(body.signature.input_arg):
            ids.setdefault(arg.name, f"{prefix}arg{at}")
            arguments[arg.name] = f"{prefix}arg{at}"
            yield f"{prefix}arg{at} [label={_label(arg.name)}, shape=oval]"
        for at, (name, source) in enumerate(sorted(body.ret.items())):
            edges.append((source, f"{prefix}ret{at}"))
            yield f"{prefix}ret{at} [label={_label(name)}, shape=oval]"

    for text, consumer in edges:
        name = _core.producer_name(text, in_function)
        if name not in ids:
            ids[name] = f"{prefix}missing{len(ids)}"
            yield f"{ids[name]} [label={_label(name, '(missing)')}, color=red, fontcolor=red]"
        node, port = _core.split_input(text)
        if text.startswith("^"):
            yield f"{ids[name]} -> {consumer} [style=dashed]"
        else:
            yield f"{arguments.get(node, ids[name])} -> {consumer}" + f" [label={port}]" * (
                port > 0
            )
