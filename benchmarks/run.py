"""Runs the benchmarks, and prints us, the peer, the floor, the ratio and the target as Markdown.

Usage: python benchmarks/run.py [--survey] [--chart FILE.svg] [-k EXPRESSION]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from memory import memory_rows


def timings(markers, selection, portable):
    """Each file has a process of its own, because the state of the heap affects the times."""
    rows = {}
    for file in sorted(Path(__file__).parent.glob("test_*.py")):
        rows |= timings_of(file, markers, selection, portable)
    return rows


def timings_of(file, markers, selection, portable):
    """For each row, its settings and the best time of each side."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = [
            "-q",
            "-m",
            markers,
            "-k",
            selection,
            "--benchmark-quiet",
            "--benchmark-disable-gc",
        ]
        command = [sys.executable, "-m", "pytest", file, *options]
        environment = {**os.environ, "FASTGRAPH_PORTABLE": str(int(portable))}
        command += [f"--benchmark-json={report}", f"--basetemp={folder}/files"]
        status = subprocess.run(command, env=environment, stdout=sys.stderr).returncode
        if status not in (0, 5):  # 5: nothing was selected.
            raise SystemExit(status)
        results = json.loads(report.read_text())["benchmarks"] if report.exists() else []
    rows = {}
    for result in results:
        row = rows.setdefault(result["group"] + ", portable reader" * portable, {})
        info = result["extra_info"]
        row.update(info, peer_name=info["peer"])
        row.setdefault("seconds", {})[info["side"]] = result["stats"]["min"]
    return rows


def duration(seconds):
    unit, scale = ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:,.{0 if seconds * scale >= 100 else 1}f} {unit}"


def times(ratio):
    return f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}x"


def speedup(row):
    return row["seconds"]["peer"] / row["seconds"]["us"]


def target_row(label, row):
    seconds = row["seconds"]
    target = f"{row['target']:.2g}x" + " **missed**" * (speedup(row) < row["target"])
    floor = ""
    if "floor" in seconds:
        over = seconds["us"] / seconds["floor"]
        floor = f"{duration(seconds['floor'])} ({times(over)})"
        if row["near_floor"]:
            target += f"; floor {row['near_floor']}x" + " **missed**" * (over > row["near_floor"])
    peer = f"{duration(seconds['peer'])} ({row['peer_name']})"
    return [label, duration(seconds["us"]), peer, floor, times(speedup(row)), target]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def print_survey(rows):
    """One table for the calls that take a graph, and one for the rest."""
    by_call = {}
    for label, row in rows.items():
        call, shape = label.split(" / ")
        ratio = times(speedup(row))
        by_call.setdefault(call, {})[shape] = f"**{ratio}**" if speedup(row) < 1 else ratio
    shapes = [*max(by_call.values(), key=len)]
    on_graphs = {call: found for call, found in by_call.items() if set(found) <= set(shapes)}
    cells = [
        [call, *(found.get(shape, "") for shape in shapes)] for call, found in on_graphs.items()
    ]
    print_table(["Call", *shapes], cells)
    others = [label for label in rows if label.split(" / ")[0] not in on_graphs]
    print_table(
        TARGET_HEADER, [target_row(label.replace(" / ", ", "), rows[label]) for label in others]
    )


def draw_chart(rows, path):
    from matplotlib import pyplot

    rows = {label: row for label, row in reversed(rows.items()) if row["target"] > 1}
    figure, axes = pyplot.subplots(figsize=(9, 1 + 0.27 * len(rows)), layout="constrained")
    bars = axes.barh([*rows], [*map(speedup, rows.values())], log=True, color="#7fb2dd")
    axes.bar_label(bars, [times(speedup(row)) for row in rows.values()], padding=8)
    axes.scatter(
        [row["target"] for row in rows.values()], [*rows], 120, "black", "|", label="target"
    )
    axes.set(xlabel="times as fast as the peer", xlim=(1, 2 * max(map(speedup, rows.values()))))
    axes.margins(y=0.01)
    axes.legend(loc="lower right")
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


TARGET_HEADER = ["Work", "fastgraph", "Peer", "Floor (us / floor)", "Ratio", "Target"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--survey", action="store_true", help="time all other calls instead")
    parser.add_argument("--chart", help="also draw the rows that have a target")
    parser.add_argument("-k", default="", help="select benchmarks, as pytest does")
    args = parser.parse_args()

    markers = "survey" if args.survey else "not survey"
    rows = timings(markers, args.k, False) | timings(f"{markers} and portable", args.k, True)
    if args.survey:
        print_survey(rows)
    else:
        print_table(TARGET_HEADER, [target_row(label, row) for label, row in rows.items()])
        if not args.k:
            print_table(["Peak memory", "fastgraph", "Limit"], memory_rows())
    if args.chart:
        draw_chart(rows, args.chart)
