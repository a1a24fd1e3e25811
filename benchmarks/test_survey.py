"""Every other call, on graphs of many shapes, beside the plain code that a user would write."""

import functools

import inputs
import numpy as np
import plain
import pytest
from google.protobuf import text_format
from harness import Fresh, sides, to_new_file

import fastgraph
from fastgraph import GraphDef, function_testlib, graph_analyzer, graph_utils
from fastgraph._cli.main import main

pytestmark = [pytest.mark.survey, sides]


@functools.lru_cache(maxsize=1)
def shuffled(shape):
    return inputs.shuffled(inputs.shape(shape))


def calls(graph, other, path):
    last, doomed = graph.node[-1].name, {node.name for node in graph.node[::10]}
    out, other_path = path.with_name("out.pb"), path.with_name("other.pb")

    def on_copy(run):
        return Fresh(lambda: inputs.copy_of(other), run)

    to_file = functools.partial(to_new_file, out)

    def parse(source=path):
        return GraphDef.FromString(source.read_bytes())

    def command(*words):
        return lambda: main([*map(str, words)])

    return {
        "compare": (lambda: graph_utils.compare(graph, other), lambda: plain.compare(graph, other)),
        "find": (
            lambda: graph_utils.find_node_with_name(last, graph),
            lambda: plain.find(last, graph),
        ),
        "delete_nodes": (
            on_copy(lambda g: graph_utils.delete_nodes(doomed, g)),
            on_copy(lambda g: plain.delete(doomed, g)),
        ),
        "GraphIndex": (
            lambda: fastgraph.GraphIndex(graph).consumers(0),
            lambda: plain.index(graph),
        ),
        "diff": (lambda: fastgraph.diff(graph, other), lambda: plain.diff(graph, other)),
        "validate": (lambda: fastgraph.validate(graph), lambda: plain.validate(graph)),
        "summarize": (lambda: fastgraph.summarize(graph), lambda: plain.summarize(graph)),
        "extract": (
            lambda: fastgraph.extract_sub_graph(graph, [last]),
            lambda: plain.extract(graph, last),
        ),
        "sort": (on_copy(fastgraph.topological_sort), on_copy(plain.sort)),
        "byte_size": (lambda: fastgraph.byte_size(graph), graph.ByteSize),
        "load": (lambda: fastgraph.load(path), parse),
        "save": (
            to_file(lambda: fastgraph.save(graph, out)),
            to_file(lambda: out.write_bytes(graph.SerializeToString())),
        ),
        "CLI info": (command("info", path), lambda: plain.summarize(parse())),
        "CLI check": (command("check", path), lambda: plain.validate(parse())),
        "CLI diff": (
            command("diff", path, other_path),
            lambda: plain.diff(parse(), parse(other_path)),
        ),
        "CLI extract": (
            to_file(command("extract", path, out, "--keep", last)),
            to_file(lambda: out.write_bytes(plain.extract(parse(), last).SerializeToString())),
        ),
    }


CALLS = (
    "compare find delete_nodes GraphIndex diff validate summarize extract sort byte_size load save"
)
COMMANDS = [f"CLI {name}" for name in ("info", "check", "diff", "extract")]


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        pytest.param(shape, name, marks=[pytest.mark.portable] * (shape == "30k nodes"))
        for shape in inputs.SHAPES
        for name in [*CALLS.split(), *COMMANDS]
    ],
)
def test_graph_calls(race, tmp_path_factory, shape, name):
    graph, other = inputs.shape(shape), shuffled(shape)
    path = tmp_path_factory.getbasetemp() / shape / "g.pb"
    if not path.exists():
        path.parent.mkdir()
        fastgraph.save(graph, path)
        fastgraph.save(other, path.with_name("other.pb"))
    ours, theirs = calls(graph, other, path)[name]
    race(f"{name} / {shape}", "plain", us=ours, peer=theirs)


@pytest.mark.parametrize("shape", ["10 nodes", "inception_v3", "keras_lstm"])
@pytest.mark.parametrize("name", ["load text", "save text", "to_dot"])
def test_text(race, tmp_path, shape, name):
    graph, path = inputs.shape(shape), tmp_path / "g.pbtxt"
    fastgraph.save(graph, path)
    ours, theirs = {
        "load text": (
            lambda: fastgraph.load(path),
            lambda: text_format.Parse(path.read_text(), GraphDef()),
        ),
        "save text": (lambda: fastgraph.save(graph, path), lambda: path.write_text(str(graph))),
        "to_dot": (lambda: fastgraph.to_dot(graph), lambda: plain.dot(graph)),
    }[name]
    race(f"{name} / {shape}", "plain", us=ours, peer=theirs)


def add_plainly(graph):
    node = graph.node.add(name=f"Add/_{len(graph.node) + 1}", op="Add", input=["a", "b"])
    node.attr["T"].type = 1


def add_scalar_plainly(graph):
    node = graph.node.add(name=f"Const/_{len(graph.node) + 1}", op="Const")
    node.attr["dtype"].type = node.attr["value"].tensor.dtype = 1
    node.attr["value"].tensor.tensor_shape.SetInParent()
    node.attr["value"].tensor.float_val.append(1.5)


ADDERS = {
    "add_node": (
        lambda g: graph_utils.add_node("", "Add", ["a", "b"], {"T": fastgraph.dtypes.float32}, g),
        add_plainly,
    ),
    "add_scalar_const_node": (
        lambda g: graph_utils.add_scalar_const_node(1.5, g),
        add_scalar_plainly,
    ),
}


@pytest.mark.parametrize("count", [10, 10**5, 10**6])
@pytest.mark.parametrize("name", ADDERS)
def test_adding(race, name, count):
    def repeat(add):
        return Fresh(GraphDef, lambda graph: any(add(graph) is graph for _ in range(count)))

    race(
        f"{name} / {count:,} calls",
        "plain",
        us=repeat(ADDERS[name][0]),
        peer=repeat(ADDERS[name][1]),
    )


TENSORS = {
    "a scalar": lambda: 1.5,
    "a list of 1,000": lambda: list(range(1000)),
    "1M bools": lambda: np.ones(10**6, bool),
    "100k strings": lambda: np.array([b"text"] * 10**5, object),
    "64 MiB": lambda: np.ones(16 << 20, np.float32),
}


@pytest.mark.parametrize("label", TENSORS)
@pytest.mark.parametrize("name", ["make_tensor_proto", "make_ndarray"])
def test_tensors(race, tf, name, label):
    value = TENSORS[label]()
    value = tf.make_tensor_proto(value) if name == "make_ndarray" else value
    ours, theirs = (functools.partial(getattr(module, name), value) for module in (fastgraph, tf))
    race(f"{name} / {label}", "TensorFlow", us=ours, peer=theirs)


@pytest.mark.parametrize("size", [100, 4 << 20, 256 << 20])
def test_exact_size(race, reference, size):
    sizes = [min(size, 16 << 20)] * max(1, size >> 24)
    race(
        f"make_graph_def_of_size / {size:,} B",
        "reference",
        us=lambda: fastgraph.make_graph_def_of_size(size),
        peer=lambda: reference(sizes),
    )


@pytest.mark.parametrize("name", ["x_times_two", "TestGraphs"])
def test_fixtures(race, name):
    make = getattr(function_testlib, name, None) or graph_analyzer.TestGraphs
    messages = [make()] if name == "x_times_two" else vars(make()).values()
    texts = [(str(message), type(message)) for message in messages]
    race(
        f"{name} / once",
        "parsing its text",
        us=make,
        peer=lambda: [text_format.Parse(t, c()) for t, c in texts],
    )
