"""Peak memory, each case in a process of its own."""

import subprocess
import sys
import tempfile

MIB = 1 << 20
SCRIPT = """
import re, sys, fastgraph
def status(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
path = sys.argv[1]
{setup}
before = status("VmRSS") if {beyond_setup} else 0
open("/proc/self/clear_refs", "w").write("5")  # Resets the peak.
result = {work}
print(status("VmHWM") - before)
"""
GENERATE = "fastgraph.make_graph_def_with_constant_nodes"
WRITE = "fastgraph.write_graph_def_of_size"

# Label, set-up, work, whether to count only what the work adds, and the limit in MiB.
CASES = [
    ("generator, 1 x 1 GiB", "", f"{GENERATE}([1 << 30])", True, 1024 + 1024 + 64),
    ("generator, 16 x 64 MiB", "", f"{GENERATE}([64 << 20] * 16)", True, 1024 + 64 + 64),
    ("generator, 1,024 x 1 MiB", "", f"{GENERATE}([1 << 20] * 1024)", True, 1024 + 1 + 64),
    ("stream 5 GiB, whole process", "", f"{WRITE}(path, 5 << 30, num_nodes=3)", False, 128),
    (
        "summarize 5 GiB, whole process",
        f"{WRITE}(path, 5 << 30)",
        "fastgraph.summarize(path)",
        False,
        128,
    ),
    (
        "save 1 GiB, beyond the graph",
        f"g = {GENERATE}([16 << 20] * 64)",
        "fastgraph.save(g, path)",
        True,
        None,
    ),
    ("load 1 GiB", f"{WRITE}(path, 1 << 30)", "fastgraph.load(path)", True, None),
]


def memory_rows():
    for label, setup, work, beyond_setup, limit in CASES:
        script = SCRIPT.format(setup=setup, work=work, beyond_setup=beyond_setup)
        with tempfile.TemporaryDirectory() as folder:
            peak = (
                int(subprocess.check_output([sys.executable, "-c", script, f"{folder}/g.pb"])) / MIB
            )
        verdict = f"{limit:,} MiB" + " **missed**" * (peak > limit) if limit else ""
        yield [label, f"{peak:,.0f} MiB", verdict]
