import gc
import importlib.util
import os

import pytest
from harness import measure, shared

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def pytest_configure(config):
    config.addinivalue_line("markers", "portable: also run with FASTGRAPH_PORTABLE=1")
    config.addinivalue_line("markers", "survey: beside plain protobuf code; run with --survey")


@pytest.fixture
def race(benchmark, side):
    """`race(row, peer's name, target, us=..., peer=..., floor=...)` times the current side."""

    def race(row, peer_name, target=1, near_floor=None, **work):
        benchmark.group = row
        benchmark.extra_info.update(side=side, peer=peer_name, target=target, near_floor=near_floor)
        measure(benchmark, work[side])

    return race


@pytest.fixture(scope="session")
def tf():
    module = pytest.importorskip("tensorflow")
    gc.freeze()  # Or every collection would walk TensorFlow's objects.
    return module


@pytest.fixture(scope="session")
def reference(tf):
    """TensorFlow's own generator."""
    spec = importlib.util.spec_from_file_location("reference", shared("reference/test_util.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.make_graph_def_with_constant_nodes
