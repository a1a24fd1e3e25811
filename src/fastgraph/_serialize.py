"""A graph's deterministic serialization, piece by piece and at any size."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.message import EncodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from fastgraph import _core
from fastgraph._limits import MAX_NESTING, MAX_NODE_BYTES
from fastgraph._schema import AnyMessage
from fastgraph._wire_file import CONTAINERS, END_GROUP, FIXED32, FIXED64, LENGTH, VARINT
from fastgraph.errors import InvalidArgumentError

# A length comes before what it measures. Up to this much waits in memory until its length is
# known; the rest is serialized twice.
_HELD_BYTES = 32 << 20


class Nested(NamedTuple):
    """A library or a function."""

    number: int
    message: AnyMessage


class NodesOf(NamedTuple):
    holder: AnyMessage


def parts(message: AnyMessage) -> Iterator[bytes | Nested | NodesOf]:
    """The fields of a graph, a library or a function in wire order; the small ones serialized."""
    for field, value in message.ListFields():
        if field.name in ("node", "node_def"):
            yield NodesOf(message)
        elif (message.DESCRIPTOR.name, field.number) in CONTAINERS:
            for child in value if field.name == "function" else [value]:
                yield Nested(field.number, child)
        else:
            yield serialize_whole(type(message)(**{field.name: value}))
    if unknown := unknown_bytes(message):
        yield unknown


def serialize_whole(message: AnyMessage) -> bytes:
    return _within_nesting_limit(message, message.SerializeToString(deterministic=True))


def _within_nesting_limit(message: AnyMessage, fields: bytes) -> bytes:
    check, depth = _nesting_check(message.DESCRIPTOR)
    if check.exceeds(fields, depth):
        raise too_deep()
    return fields


@functools.cache
def _nesting_check(descriptor: Any) -> tuple[_core.NestingCheck, int]:
    depth = {"FunctionDefLibrary": 1, "FunctionDef": 2}.get(descriptor.name, 0)
    return _core.NestingCheck(descriptor), depth


def too_deep() -> InvalidArgumentError:
    return InvalidArgumentError(f"The graph has messages nested more than {MAX_NESTING} deep.")


def unknown_bytes(message: AnyMessage) -> bytes:
    """The fields that the message's class does not know, but not those of its children."""
    return _encode_unknown(UnknownFieldSet(message))


def _encode_unknown(fields: Any) -> bytes:
    encoded = []
    for field in fields:
        number, wire_type, data = field.field_number, field.wire_type, field.data
        value = data if wire_type == VARINT else len(data) if wire_type == LENGTH else 0
        encoded.append(_core.field_header(number, value, wire_type))
        if wire_type == LENGTH:
            encoded.append(data)
        elif wire_type in (FIXED32, FIXED64):
            encoded.append(struct.pack("<I" if wire_type == FIXED32 else "<Q", data))
        elif wire_type != VARINT:
            encoded += [_encode_unknown(data), _core.field_header(number, 0, END_GROUP)]
    return b"".join(encoded)


def node_pieces(holder: AnyMessage) -> Iterator[bytes]:
    """The serialized nodes, cut between nodes. Raises for one that could not be parsed back."""
    try:
        for piece in _core.SerializedNodes(holder):
            if len(_within_nesting_limit(holder, piece)) > MAX_NODE_BYTES:
                yield from _one_by_one(piece)
            else:
                yield piece
    except EncodeError as error:
        raise _node_too_large() from error


def _one_by_one(piece: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(piece) and (header := _core.peek_field(piece[start : start + 16])):
        _, _, header_size, size = header
        if size > MAX_NODE_BYTES:
            raise _node_too_large()
        yield piece[start : start + header_size + size]
        start += header_size + size


def _node_too_large() -> InvalidArgumentError:
    return InvalidArgumentError(
        f"The graph has a node of more than {MAX_NODE_BYTES:,} bytes, which nothing could read "
        "back. Split its tensor over several nodes."
    )


class _Layout:
    """The pieces of a message, with all its nested lengths worked out."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.items: list[bytes | NodesOf] = []

    def add(self, message: AnyMessage) -> int:
        """Adds the fields of a message, and returns their size."""
        return sum(self.add_part(part) for part in parts(message))

    def add_part(self, part: bytes | Nested | NodesOf) -> int:
        if isinstance(part, bytes):
            self.items.append(part)
            return len(part)
        if isinstance(part, NodesOf):
            return self._add_nodes(part)
        slot = len(self.items)
        self.items.append(b"")
        if self.room > 0 and part.number == 1 and _core.is_light(part.message):
            size = self.add_part(serialize_whole(part.message))
            self.room -= size
        else:
            size = self.add(part.message)
        self.items[slot] = header = _core.field_header(part.number, size)
        return len(header) + size

    def _add_nodes(self, nodes: NodesOf) -> int:
        held, size = [], 0
        for piece in node_pieces(nodes.holder):
            size += len(piece)
            if size <= self.room:
                held.append(piece)
        if size <= self.room:
            self.items += held
            self.room -= size
        else:
            self.items.append(nodes)
        return size


def pieces(graph: AnyMessage) -> Iterator[bytes]:
    """Joined, these are `graph.SerializeToString(deterministic=True)`."""
    for part in parts(graph):
        items = [part]
        if isinstance(part, Nested):
            layout = _Layout(_HELD_BYTES)
            layout.add_part(part)
            items = [*layout.items]
        for item in items:
            if isinstance(item, NodesOf):
                yield from node_pieces(item.holder)
            elif isinstance(item, bytes):
                yield item


def byte_size(graph: AnyMessage) -> int:
    """The serialized size of a GraphDef or a FunctionDef, at any size and in little memory."""
    _core.nodes_of(graph)  # Checks the type.
    return sum(
        sum(map(len, node_pieces(graph)))
        if isinstance(part, NodesOf)
        else _Layout(_HELD_BYTES).add_part(part)
        for part in parts(graph)
    )
