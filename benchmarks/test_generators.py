import random
import subprocess
import sys

import plain
import pytest
from harness import Fresh, sides, sides_with_floor, to_new_file

import fastgraph
from fastgraph._cli.main import main

MIB = 1 << 20


@sides_with_floor
@pytest.mark.parametrize(
    ("label", "size", "count", "target", "near_floor"),
    [
        ("3 x 100 B", 100, 3, 8, None),
        ("100,000 x 200 B", 200, 100_000, 80, None),
        ("20,000 x 10 kB", 10_000, 20_000, 1, None),
        ("512 x 1 MiB", MIB, 512, 3, 1.2),
        ("8 x 64 MiB", 64 * MIB, 8, 7, 1.2),
        ("1 x 512 MiB", 512 * MIB, 1, 1, 1.5),
    ],
)
def test_generator(race, reference, label, size, count, target, near_floor):
    sizes, payload = [size] * count, b"x" * size
    floor = Fresh(lambda: payload, lambda _: plain.assign(payload, count))
    if size < MIB:  # Small nodes are parsed faster than they are assigned.
        data = fastgraph.make_graph_def_with_constant_nodes(sizes).SerializeToString()
        floor = Fresh(lambda: data, fastgraph.GraphDef.FromString)
    race(
        f"generator, {label}",
        "reference",
        target,
        near_floor,
        us=lambda: fastgraph.make_graph_def_with_constant_nodes(sizes),
        peer=lambda: reference(sizes),
        floor=floor,
    )


@sides_with_floor
@pytest.mark.parametrize("interface", ["library", "CLI"])
def test_stream(race, reference, tmp_path, interface):
    path, block = tmp_path / "g.pb", b"x" * MIB

    def bare_write():
        with open(path, "wb") as file:
            for _ in range(1024):
                file.write(block)

    ours = {
        "library": lambda: fastgraph.write_graph_def_of_size(path, 1 << 30),
        "CLI": lambda: main(["generate", str(path), "--size", "1GiB"]),
    }
    race(
        f"stream 1 GiB to a file, {interface}",
        "reference, serialize, write",
        15,
        1.3,
        us=to_new_file(path, ours[interface]),
        peer=to_new_file(
            path, lambda: path.write_bytes(reference([16 * MIB] * 64).SerializeToString())
        ),
        floor=to_new_file(path, bare_write),
    )
    path.unlink()


@sides_with_floor
@pytest.mark.parametrize("topology", ["chain", "random"])
def test_topology(race, topology):
    def ours():
        return fastgraph.make_graph_def_with_topology(topology, 10**6, seed=1)

    data = ours().SerializeToString()
    race(
        f"topology, {topology}, 1M",
        "protobuf loop",
        4,
        us=ours,
        peer=lambda: plain.wire_up(topology, 10**6, random.Random(1)),
        floor=lambda: fastgraph.GraphDef.FromString(data),
    )


@sides
def test_topology_command(race, tmp_path):
    path, rng = tmp_path / "g.pb", random.Random(1)
    line = ["generate", str(path), "--topology", "random", "--nodes", "1000000"]
    race(
        "topology, random, 1M, CLI",
        "protobuf loop, write",
        4,
        us=to_new_file(path, lambda: main(line)),
        peer=to_new_file(
            path, lambda: path.write_bytes(plain.wire_up("random", 10**6, rng).SerializeToString())
        ),
    )


@sides
def test_import(race):
    def importing(modules):
        return lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)

    race(
        "import, with interpreter start-up",
        "NumPy and protobuf",
        1 / 1.5,
        us=importing("fastgraph"),
        peer=importing("numpy, google.protobuf.descriptor_pb2"),
    )
