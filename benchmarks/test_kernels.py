"""Beside the C++ in the TensorFlow wheel, which is timed on graphs that it has already parsed."""

import functools
import random

import inputs
import pytest
from harness import Fresh, sides
from peer import CppGraph, call, lines

import fastgraph
from fastgraph import _core, graph_utils

pytestmark = pytest.mark.usefixtures("tf")
IN_PLACE = _core.portable_reason(fastgraph.GraphDef()) is None
COUNTS = {"1k": 1000, "1M": 10**6}


def with_last_node_changed(graph):
    copy = inputs.reparsed(graph)
    copy.node[-1].op = "Other"
    return copy


def with_inputs_reversed(graph):
    copy = inputs.copy_of(graph)
    for node in copy.node:
        node.input.reverse()
    return inputs.shuffled(copy)


def shuffled_in_memory(graph):
    rng, copy = random.Random(1), inputs.copy_of(graph)
    copy.node.sort(key=lambda _: rng.random())
    return copy


PAIRS = {
    "1k, shuffled": (lambda: inputs.model(1000), inputs.shuffled),
    "1M, shuffled": (lambda: inputs.model(10**6), inputs.shuffled),
    "1M, shuffled in memory": (lambda: inputs.model(10**6), shuffled_in_memory),
    "1M, same order": (lambda: inputs.model(10**6), inputs.reparsed),
    "1M, last node differs": (lambda: inputs.model(10**6), with_last_node_changed),
    "1M, inputs permuted": (lambda: inputs.model(10**6), with_inputs_reversed),
    "long names": (inputs.SHAPES["long names"], inputs.shuffled),
    "wide fan-in": (inputs.wide, with_inputs_reversed),
    "inception_v3": (inputs.SHAPES["inception_v3"], inputs.shuffled),
}


@functools.lru_cache(maxsize=1)
def pair(label):
    make, vary = PAIRS[label]
    graphs = make(), vary(make())
    return graphs, [*map(CppGraph.of, graphs)]


def race_on_pair(race, row, target, label, ours, cpp_name):
    (a, b), (cpp_a, cpp_b) = pair(label)

    def peer():
        return call(cpp_name, cpp_a.address, cpp_b.address)

    race(f"{row}, {label}", "C++", target, us=lambda: ours(a, b), peer=peer)


@sides
@pytest.mark.parametrize(
    "label", [pytest.param(k, marks=[pytest.mark.portable] * (k == "1M, shuffled")) for k in PAIRS]
)
def test_compare(race, label):
    target = {"1k, shuffled": 10, "1M, shuffled": 30 if IN_PLACE else 3}.get(label, 1)
    assert graph_utils.compare(*pair(label)[0]) is ("differs" not in label)
    race_on_pair(race, "compare", target, label, graph_utils.compare, "compare")


@sides
def test_compare_large_constants(race):
    a = fastgraph.make_graph_def_of_size(3 << 30, num_nodes=3000, seed=1)
    b = shuffled_in_memory(a)
    bare = [fastgraph.GraphDef(node=[{"name": n.name, "op": n.op} for n in g.node]) for g in (a, b)]
    cpp_a, cpp_b = map(CppGraph.of, bare)  # It cannot parse 3 GiB, and would not read the tensors.
    race(
        "compare, 3 GiB of constants",
        "C++, without the tensors",
        us=lambda: graph_utils.compare(a, b),
        peer=lambda: call("compare", cpp_a.address, cpp_b.address),
    )


@sides
@pytest.mark.parametrize(
    "label", ["1k, shuffled", "1M, shuffled", "1M, same order", "inception_v3"]
)
def test_diff(race, label):
    assert fastgraph.diff(*pair(label)[0]) == []
    race_on_pair(race, "diff", 2 if "1M" in label else 1, label, fastgraph.diff, "equal")


@sides
@pytest.mark.parametrize(("size", "target"), [("1k", 3), ("1M", 10)])
def test_delete(race, size, target):
    graph = inputs.model(COUNTS[size])
    names = {node.name for node in random.Random(1).sample(graph.node[:], COUNTS[size] // 10)}
    cpp_names = call("name_set", lines(names))
    race(
        f"delete_nodes, 10% of {size}",
        "C++",
        target,
        us=Fresh(lambda: inputs.reparsed(graph), lambda g: graph_utils.delete_nodes(names, g)),
        peer=Fresh(lambda: CppGraph.of(graph), lambda g: call("erase", g.address, cpp_names)),
    )


@sides
@pytest.mark.parametrize(("size", "target"), [("1k", 1), ("1M", 2)])
@pytest.mark.parametrize("kind", ["", ", of a common length"])
def test_find(race, size, target, kind):
    graph = inputs.model(COUNTS[size])
    cpp, name = CppGraph.of(graph), graph.node[-1].name[:-1] + "x" if kind else "missing"
    race(
        f"find_node_with_name, miss in {size}{kind}",
        "C++",
        target,
        us=lambda: graph_utils.find_node_with_name(name, graph),
        peer=lambda: call("find", cpp.address, name.encode()),
    )


@sides
@pytest.mark.parametrize(("size", "target"), [("1k", 1), ("1M", 5)])
def test_sort(race, size, target):
    graph = inputs.shuffled(inputs.model(COUNTS[size]))
    race(
        f"topological_sort, {size} shuffled",
        "C++",
        target,
        us=Fresh(lambda: inputs.reparsed(graph), fastgraph.topological_sort),
        peer=Fresh(lambda: CppGraph.of(graph), lambda g: call("sort", g.address)),
    )


@sides
def test_extract(race, tf):
    graph = inputs.model(100_000)
    wanted = [graph.node[-1].name]
    race(
        "extract_sub_graph, 100k",
        "TensorFlow's Python",
        10,
        us=lambda: fastgraph.extract_sub_graph(graph, wanted),
        peer=lambda: tf.compat.v1.graph_util.extract_sub_graph(graph, wanted),
    )
