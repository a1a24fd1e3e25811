import json
import shutil
import subprocess
from collections import Counter

import pytest
from support import SHARED, corpus_entries, graph_of, import_graph, parse

import fastgraph
from fastgraph import _dot, summarize, to_dot, validate
from fastgraph import function_testlib as ft

NAMES = [
    "a",
    "0",
    ".a",
    "a_b-c/d.e",
    "a>b",
    "",
    "_a",
    "/a",
    "-a",
    "a b",
    "a:1",
    "é",
    "a>",
    "a>_b",
    "a\n",
    "a@",
]


def kinds(graph):
    return [(problem.kind, problem.node) for problem in validate(graph)]


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (["a NoOp", "a NoOp"], [("repeated_name", "a")]),
        (["a Neg b", "c NoOp ^d"], [("dangling_input", "a"), ("dangling_input", "c")]),
        (["a Const", "b Neg a:x"], [("dangling_input", "b")]),
        (["a Const", "b Neg ^a a"], [("input_order", "b")]),
        (["a Neg a", "b Neg c", "c Neg b", "d Neg c"], [("cycle", "a"), ("cycle", "b")]),
        (["m Merge n", "n NextIteration m", "r RefMerge s", "s RefNextIteration r"], []),
        (["a Nope", "b Nope", "c Delay"], [("unknown_op", "a"), ("unknown_op", "c")]),
        ([], []),
    ],
)
def test_validate(nodes, expected, holder_class):
    if hasattr(holder_class(), "node_def") and "b Neg a:x" in nodes:
        expected = []  # That is how a function's nodes name an output.
    assert kinds(graph_of(*nodes, graph_class=holder_class)) == expected


def test_legal_names():
    assert [name for name in NAMES if not validate(graph_of((name, "NoOp", [])))] == NAMES[:5]


def test_legal_names_are_those_that_tensorflow_imports(tf):
    for name in NAMES[:5]:
        import_graph(tf, graph_of((name, "NoOp", [])))
    for name in NAMES[5:]:
        with pytest.raises(ValueError, match="invalid characters"):
            import_graph(tf, graph_of((name, "NoOp", [])))


def test_validate_library():
    graph = ft.gdef(
        [ft.ndef("call", "XTimesFour", [], {"_class": ["loc:@gone"]})], [ft.x_times_four()]
    )
    function = graph.library.function[0]
    function.node_def[0].attr["_class"].list.s.append(b"loc:@outer")
    function.ret["y"] = "gone:y:0"
    function.signature.control_output.append("done")
    assert [*map(str, validate(graph))] == [
        "node 'call': colocation 'loc:@gone' names no node",
        "function 'XTimesFour', node 'x2': op 'XTimesTwo' is neither registered nor in the library",
        "function 'XTimesFour': output 'y' returns 'gone:y:0', which names nothing",
        "function 'XTimesFour': control output 'done' has no return",
    ]


def test_function_names():
    assert validate(ft.gdef([], [ft.swap(), ft.swap()])) == []
    for functions in (
        [ft.is_zero(), ft.is_zero(verbatim=True)],
        [ft.random_uniform(verbatim=True)],
    ):
        assert kinds(ft.gdef([], functions)) == [("repeated_name", None)]


@pytest.mark.parametrize(
    ("source", "is_legal"),
    [(source, True) for source in ("x", "x:0", "n:y", "n:y:0")]
    + [(source, False) for source in ("n", "n:0", "n:nope:0", "^n", "^x", "x:y:0", "")],
)
def test_returns(source, is_legal):
    function = ft.create("F", ["x: float"], ["y: float"], [], [("n", "Neg", ["x"])], {"y": source})
    assert kinds(function) == ([] if is_legal else [("bad_return", None)])


@pytest.mark.parametrize("entry", corpus_entries())
def test_no_false_alarms_in_the_corpus(entry, corpus_graph):
    problems = validate(corpus_graph(entry))
    unknown = {p.message.split("'")[1] for p in problems if p.kind == "unknown_op"}
    assert unknown == set(entry["unregistered_ops"])
    assert not (problems and entry["import_graph_def_ok"])


def assert_summary_is_right(summary, graph):
    functions = graph.library.function
    nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
    sizes = Counter()
    for node in nodes:
        sizes[node.op] += node.ByteSize()
    assert summary.total_bytes == 2**31 - 1 - summary.headroom_bytes == graph.ByteSize()
    assert summary.num_nodes == len(graph.node)
    assert {op.name: op.nodes for op in summary.ops} == Counter(node.op for node in nodes)
    assert [(op.name, op.bytes) for op in summary.ops] == sorted(
        sizes.items(), key=lambda p: (-p[1], p[0])
    )
    assert set(summary.functions) == {
        (f.signature.name, len(f.node_def), f.ByteSize()) for f in functions
    }
    assert [n.bytes for n in summary.largest_nodes] == sorted(
        (n.ByteSize() for n in nodes), reverse=True
    )[:10]


def test_summarize(tmp_path):
    graph = fastgraph.make_graph_def_with_constant_nodes([100, 900_000], f=[400_000, 50], g=[])
    graph.MergeFrom(
        graph_of("x Placeholder", "y Add x Const_0:0", "z Neg y", "init NoOp", "w Neg ^x")
    )
    graph.MergeFrom(graph_of(("wide", "AddN", ["y"] * 100_000)))
    summary = summarize(graph)
    assert_summary_is_right(summary, graph)
    assert (summary.inputs, summary.outputs) == (["x"], ["z", "w", "wide"])
    assert [node[:3] for node in summary.largest_nodes[:2]] == [
        (None, "Const_1", "Const"),
        ("f", "Const_2", "Const"),
    ]
    fastgraph.save(graph, tmp_path / "g.pb")
    assert summarize(tmp_path / "g.pb") == summary
    assert summarize(fastgraph.GraphDef()).total_bytes == 0
    assert summarize(ft.swap())[-2:] == (["i0", "i1"], ["o0", "o1"])


@pytest.mark.parametrize("entry", corpus_entries())
def test_summarize_the_corpus(entry, corpus_graph):
    graph = corpus_graph(entry)
    assert_summary_is_right(summarize(graph), graph)
    if entry["format"] == "binary":
        assert summarize(SHARED / "corpus" / entry["file"])[2:] == summarize(graph)[2:]


def test_dot_edges():
    graph = graph_of("a A", "b B a:1 ^a gone")
    graph.library.function.append(ft.x_add_x())
    lines = [line.strip() for line in to_dot(graph).splitlines()]
    assert [line for line in lines if "->" in line] == [
        *["n0_0 -> n0_1 [label=1];", "n0_0 -> n0_1 [style=dashed];", "n0_missing2 -> n0_1;"],
        *["n1_arg0 -> n1_0;", "n1_arg0 -> n1_0;", "n1_0 -> n1_ret0;"],
    ]


def test_dot_escapes_names():
    assert r'label="a\"];\\N&amp;lt;\\x1b\nOp"' in to_dot(graph_of(('a"];\\N&lt;\x1b', "Op", [])))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_names_as_they_are():
    texts = ['a"] ; x -> y [', "back\\", "\\N\\l", "&amp;<b>é</b>", "{a|b}"]
    dot = to_dot(graph_of(*((text, "Op", []) for text in texts)))
    drawn = json.loads(
        subprocess.run(
            ["dot", "-Tjson"], input=dot.encode(), capture_output=True, check=True
        ).stdout
    )
    assert [
        next(d["text"] for d in node["_ldraw_"] if "text" in d) for node in drawn["objects"]
    ] == texts


def test_dot_limits():
    assert to_dot(fastgraph.make_graph_def_with_topology("chain", _dot.MAX_DRAWN_NODES))
    wide = parse("node {}")
    wide.node[0].input.extend(["x"] * (_dot.MAX_DRAWN_EDGES + 1))
    for graph in (wide, fastgraph.make_graph_def_with_topology("chain", _dot.MAX_DRAWN_NODES + 1)):
        with pytest.raises(ValueError, match="too large to draw"):
            to_dot(graph)
