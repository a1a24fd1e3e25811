"""Graphs to time. They are built with protobuf alone, and then parsed, as if read from a file."""

import functools
import random

from harness import shared

import fastgraph

OPS = ["Add", "Mul", "Sub", "Maximum", "MatMul", "RealDiv"]


def reparsed(graph):
    return fastgraph.GraphDef.FromString(graph.SerializeToString())


def copy_of(graph):
    copy = fastgraph.GraphDef()
    copy.CopyFrom(graph)
    return copy


@functools.lru_cache(maxsize=2)
def model(count, prefix="model", fan_in=2):
    """A random DAG with scoped names, a type attr on each node, and some control inputs."""
    rng, graph = random.Random(count), fastgraph.GraphDef()
    names = [f"{prefix}/block_{i // 50}/op_{i}" for i in range(count)]
    for i, name in enumerate(names):
        inputs = [names[i - 1], *(names[rng.randrange(i)] for _ in range(fan_in - 1))] if i else []
        inputs += [f"^{names[i // 2]}"] if i % 10 == 9 else []
        op = rng.choice(OPS) if i else "Placeholder"
        graph.node.add(name=name, op=op, input=inputs).attr["T"].type = 1
    return reparsed(graph)


def shuffled(graph):
    rng, copy = random.Random(1), copy_of(graph)
    copy.node.sort(key=lambda _: rng.random())
    return reparsed(copy)


def in_functions(count):
    graph = fastgraph.GraphDef()
    for number in range(count // 50):
        graph.node.add(
            name=f"call_{number}", op=f"f{number}", input=[f"^call_{number - 1}"][:number]
        )
        function = graph.library.function.add(signature={"name": f"f{number}"})
        function.node_def.extend(model(50).node)
    return reparsed(graph)


def mixed_sizes():
    rng, graph = random.Random(2), copy_of(model(2000))
    for node in graph.node[::4]:
        node.op = "Const"
        node.ClearField("input")
        size = int(10 * 400_000 ** rng.random())
        tensor = {"dtype": 4, "tensor_shape": {"dim": [{"size": size}]}}
        node.attr["value"].tensor.CopyFrom(
            fastgraph.TensorProto(**tensor, tensor_content=bytes(size))
        )
    return reparsed(graph)


def wide():
    graph = copy_of(model(100_000, fan_in=1))
    graph.node.add(name="sum", op="AddN", input=[node.name for node in graph.node])
    return reparsed(graph)


SHAPES = {
    "10 nodes": lambda: model(10),
    "30k nodes": lambda: model(30_000),
    "300k nodes": lambda: model(300_000),
    "long names": lambda: model(50_000, prefix="a_long_shared_scope/" * 10),
    "wide fan-in": wide,
    "mixed sizes": mixed_sizes,
    "in functions": lambda: in_functions(50_000),
    "inception_v3": lambda: fastgraph.load(shared("corpus/inception_v3.meta")),
    "keras_lstm": lambda: fastgraph.load(shared("corpus/keras_lstm.saved_model.pb")),
}


@functools.cache
def shape(name):
    return SHAPES[name]()
