import numpy as np
import pytest
from harness import sides
from peer import CppGraph, answer, call

import fastgraph
from fastgraph import dtypes, testlib


def build_mix(rounds):
    """The same graph as build_mix in tests/peer.cc."""
    g, matrix = testlib.Graph(), np.ones((2, 2), np.float32)
    for i in range(rounds):
        a, b = testlib.constant(g, matrix), testlib.constant(g, float(i))
        total = testlib.add(g, a, b)
        relu = testlib.relu(g, testlib.matmul(g, total, a, False, True))
        total = testlib.multi(g, "AddN", [total, relu, testlib.unary(g, "Neg", relu)])
        testlib.no_op(g, [testlib.identity(g, testlib.cast(g, total, dtypes.int32)), b])
    return testlib.to_graph_def(g)


@sides
@pytest.mark.parametrize(("label", "rounds"), [("10", 1), ("100k", 10**4), ("1M", 10**5)])
def test_build_and_export(race, tf, label, rounds):
    sample = CppGraph(call("build_mix", 3))
    assert (
        fastgraph.diff(build_mix(3), answer(call("serialize", sample.address), fastgraph.GraphDef))
        == []
    )
    race(
        f"testlib, build and export {label} nodes",
        "C++",
        2 if rounds > 1 else 1,
        us=lambda: build_mix(rounds),
        peer=lambda: CppGraph(call("build_mix", rounds)),
    )
