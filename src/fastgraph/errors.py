"""fastgraph's exceptions. Each derives from `Error` and from the built-in that fits."""

__all__ = [
    "Error",
    "FileFormatError",
    "GraphMismatchError",
    "InvalidArgumentError",
    "InvalidTypeError",
    "MissingDependencyError",
    "OutOfMemoryError",
]


class Error(Exception):
    """The base of every exception that fastgraph defines."""


class InvalidArgumentError(Error, ValueError):
    """An argument has the right type and an unusable value."""


class InvalidTypeError(Error, TypeError):
    """An argument has the wrong type."""


class FileFormatError(Error, ValueError):
    """A file does not hold a whole graph."""


class OutOfMemoryError(InvalidArgumentError, MemoryError):
    """A request was refused because it cannot fit in memory."""


class MissingDependencyError(Error, ImportError):
    """An optional package is needed and is not installed."""


class GraphMismatchError(Error, AssertionError):
    """`assert_equal_graph_def` found differences."""
