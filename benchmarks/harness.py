"""Times fastgraph, its peer and the floor on one input, one after the other."""

import ctypes
import gc
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
sys.path.append(str(ROOT / "tests"))  # For the shim into TensorFlow's C++.

sides = pytest.mark.parametrize("side", ["us", "peer"])
sides_with_floor = pytest.mark.parametrize("side", ["us", "peer", "floor"])

_first_side = {}  # By row, the seconds that its first side took.


class Fresh(NamedTuple):
    """Work that uses up its input: `run(prepare())`, of which only `run` is timed."""

    prepare: Any
    run: Any


def to_new_file(path, write):
    return Fresh(lambda: path.unlink(missing_ok=True), lambda _: write())


def shared(relative):
    if not (SHARED / relative).exists():
        pytest.skip(f"../shared/{relative} is absent")
    return SHARED / relative


def release_memory():
    """Every round then pays for fresh pages, as a first call does."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def measure(benchmark, work):
    """The best of several rounds. Results are freed outside the timed part, on every side."""
    fresh = isinstance(work, Fresh)
    prepare, run = work if fresh else (lambda: None, lambda _: work())
    held = [prepare()]
    start = time.perf_counter()
    held.append(run(held[0]))  # Warms caches and lazy imports, and sizes the rounds.
    seconds = time.perf_counter() - start
    first = _first_side.setdefault(benchmark.group, seconds)  # Every side is treated alike.
    if first < 0.002 and not fresh:
        benchmark.pedantic(work, rounds=30, iterations=max(1, int(0.002 / seconds)))
        return

    def setup():
        held.clear()
        if first > 0.005:
            release_memory()
        held.append(prepare())

    rounds = 3 if seconds > 1 else 7 if seconds > 0.005 else 50
    benchmark.pedantic(lambda: held.append(run(held[0])), setup=setup, rounds=rounds)
