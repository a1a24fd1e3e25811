import functools

import inputs
import pytest
from harness import Fresh, sides
from peer import CppGraph, call

import fastgraph
from fastgraph._cli.main import main

GRAPHS = {
    "1M wired nodes": lambda: inputs.model(10**6),
    "500k small constants": lambda: fastgraph.make_graph_def_with_constant_nodes([200] * 500_000),
    "1 GiB of constants": lambda: fastgraph.make_graph_def_of_size(1 << 30),
    "1 GiB in one function": lambda: fastgraph.make_graph_def_with_constant_nodes(
        [], f=[16 << 20] * 64
    ),
}


@sides
@pytest.mark.parametrize("action", ["load", "save", "convert, CLI"])
@pytest.mark.parametrize("label", GRAPHS)
def test_binary(race, tmp_path, label, action):
    graph, source, target = GRAPHS[label](), tmp_path / "in.pb", tmp_path / "out.pb"
    fastgraph.save(graph, source)

    def parse():
        return fastgraph.GraphDef.FromString(source.read_bytes())

    ours, plain = {
        "load": (lambda: fastgraph.load(source), parse),
        "save": (
            lambda: fastgraph.save(graph, target),
            lambda: target.write_bytes(graph.SerializeToString()),
        ),
        "convert, CLI": (
            lambda: main(["convert", str(source), str(target)]),
            lambda: target.write_bytes(parse().SerializeToString()),
        ),
    }[action]
    clear = functools.partial(target.unlink, missing_ok=True)
    race(
        f"{action}, {label}",
        "one protobuf call and the I/O",
        us=Fresh(clear, lambda _: ours()),
        peer=Fresh(clear, lambda _: plain()),
    )
    source.unlink()
    clear()


@sides
@pytest.mark.parametrize("action", ["load", "save"])
@pytest.mark.parametrize("label", ["inception_v3", "32 MiB of constants"])
def test_text(race, tf, tmp_path, label, action):
    is_model = label in inputs.SHAPES
    graph = inputs.shape(label) if is_model else fastgraph.make_graph_def_of_size(32 << 20)
    path, cpp = tmp_path / "g.pbtxt", CppGraph.of(graph)
    fastgraph.save(graph, path)
    text = path.read_bytes()
    ours, theirs = {
        "load": (lambda: fastgraph.load(path), lambda: CppGraph(call("parse_text", text))),
        "save": (lambda: fastgraph.save(graph, path), lambda: call("print_text", cpp.address)),
    }[action]
    race(f"{action} text, {label}", "C++, without the I/O", us=ours, peer=theirs)
