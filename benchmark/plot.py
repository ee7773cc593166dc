#!/usr/bin/env python3
"""Draws the charts of docs/performance.md as SVG. It needs matplotlib.

`ratios` reads what `compare.py --out` writes, and `prompts` the JSON of benchncnn_llm, with a line named for each file:

    benchmark/plot.py ratios table.jsonl docs/ratios.svg
    benchmark/plot.py prompts fp16.jsonl 4-bit.jsonl docs/prompts.svg
"""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib import pyplot

PEERS = {"ncnn": "ncnn", "torch": "PyTorch's CUDA graph"}


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def draw_ratios(paths: list[Path]) -> None:
    times = {(r["row"], r["peer"]): r["min_ms"] for path in paths for r in read(path) if "failure" not in r}
    rows = [row for row, peer in times if peer == "tessera"]
    _, panels = pyplot.subplots(1, len(PEERS), sharey=True, figsize=(9, 1 + len(rows) / 5), layout="constrained")
    for panel, (peer, name) in zip(panels, PEERS.items(), strict=True):
        ratios = [times.get((row, peer), 0) / times[row, "tessera"] for row in rows]
        bars = panel.barh(rows, ratios)
        panel.bar_label(bars, [f"{ratio:.3g}" if ratio else "" for ratio in ratios], padding=2)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=f"Times as fast as {name}", ylim=(len(rows), -1))
        panel.margins(x=0.15)


def draw_prompts(paths: list[Path]) -> None:
    _, panel = pyplot.subplots(figsize=(9, 4), layout="constrained")
    for path in paths:
        prompts = [record for record in read(path) if record["case"].endswith("prefill")]
        panel.plot([record["tokens"] for record in prompts], [record["min_ms"] for record in prompts], label=path.stem)
    panel.set(xlabel="Prompt tokens", ylabel="Milliseconds", xlim=0, ylim=0)
    panel.grid()
    panel.legend()


def main() -> None:
    charts = {"ratios": draw_ratios, "prompts": draw_prompts}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("chart", choices=charts)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    pyplot.rcParams["svg.fonttype"] = "none"
    charts[arguments.chart](arguments.results)
    pyplot.savefig(arguments.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
