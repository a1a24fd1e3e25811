import inputs
import pytest
from harness import sides, to_new_file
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
    race(
        f"{action}, {label}",
        "one protobuf call and the I/O",
        us=to_new_file(target, ours),
        peer=to_new_file(target, plain),
    )
    source.unlink()
    target.unlink(missing_ok=True)


@sides
@pytest.mark.parametrize("action", ["load", "save"])
@pytest.mark.parametrize("label", ["inception_v3", "32 MiB of constants"])
def test_text(race, tf, tmp_path, label, action):
    is_model = label in inputs.SHAPES
    graph = inputs.shape(label) if is_model else fastgraph.make_graph_def_of_size(32 << 20)
    source, target, cpp = tmp_path / "in.pbtxt", tmp_path / "out.pbtxt", CppGraph.of(graph)
    fastgraph.save(graph, source)
    ours, theirs = {
        "load": (
            lambda: fastgraph.load(source),
            lambda: CppGraph(call("read_text", bytes(source))),
        ),
        "save": (
            lambda: fastgraph.save(graph, target),
            lambda: call("write_text", cpp.address, bytes(target)),
        ),
    }[action]
    race(
        f"{action} text, {label}",
        "C++",
        us=to_new_file(target, ours),
        peer=to_new_file(target, theirs),
    )
