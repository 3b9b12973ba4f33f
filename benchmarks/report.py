"""Markdown tables and the chart, for docs/internals/performance.md."""

import importlib.metadata
import os
import platform
import re
import subprocess
from pathlib import Path

from benchmarks.measuring import median
from tests.support import postgres, programs

_COLOURS = ["#0b5cad", "#e08a1e", "#8a8f98", "#b5483a", "#7fb2e5"]


def table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def machine():
    def version(program):
        return re.search(r"\d+\.\d+(\.\d+)?", subprocess.check_output([program, "--version"], text=True))[0]

    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1] or platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    print(
        f"{os.cpu_count()} cores of {processor}, {memory:.0f} GiB. Python {platform.python_version()}, "
        f"grpcio {importlib.metadata.version('grpcio')}, Postgres {version(postgres.tool('postgres'))}, "
        f"etcd {version(programs.find('etcd'))}, Redis {version(programs.find('redis-server'))}.\n"
    )


def chart(path, samples, names):
    """One panel for each workload: medians as bars, and the range of the rounds as lines."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6.2), layout="constrained")
    for axes, (work, by_system) in zip(figure.subplots(3, 2).flat, samples.items(), strict=True):
        rates = [[sample.per_second for sample in by_system[name]] for name in names]
        medians = [median(by_system[name]) for name in names]
        axes.barh(names, medians, color=_COLOURS)
        axes.hlines(names, list(map(min, rates)), list(map(max, rates)), color="black", linewidth=1)
        for row, (middle, rounds) in enumerate(zip(medians, rates, strict=True)):
            axes.annotate(f"{middle:,.0f}", (max(rounds), row), (4, 0), textcoords="offset points", va="center")
        axes.set_title(work.replace("`", ""), loc="left", fontweight="bold", fontsize=11)
        axes.set(xticks=[], xlim=(0, max(map(max, rates)) * 1.18))
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Operations per second (ids for seen_many); longer is better. Lines span the rounds.", fontsize=10)
    figure.savefig(path, dpi=100)
