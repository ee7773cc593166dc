"""Collects times, and sets them side by side."""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

OURS = "tessera"
# A time counts only if the results were this close to the CPU's. Peers sum in fp16, so they are allowed more.
OUR_TOLERANCE, PEER_TOLERANCE = 1e-2, 1e-1


class Results:
    def __init__(self, stem: Path | None) -> None:
        self.stem = stem
        self.records: list[dict[str, Any]] = []
        self.is_complete = True

    def add(self, row: str, peer: str, answers: dict[str, Any]) -> None:
        record: dict[str, Any] = {"row": row, "peer": peer} | answers
        if times := record.pop("ms", None):
            record |= {"min_ms": min(times), "median_ms": statistics.median(times), "timings": len(times)}
            if record["error"] > (OUR_TOLERANCE if peer == OURS else PEER_TOLERANCE):
                record["failure"] = f"wrong results, with an error of {record['error']:.1e}, in {min(times):.3f} ms"
        self.records.append(record)
        self.is_complete &= peer != OURS or "failure" not in record
        print(f"{row}, {peer}: {record.get('failure') or _times(record)}", file=sys.stderr, flush=True)
        if self.stem:
            lines = "".join(json.dumps(record) + "\n" for record in self.records)
            Path(f"{self.stem}.jsonl").write_text(lines, encoding="utf-8")
            Path(f"{self.stem}.md").write_text(self.markdown() + "\n", encoding="utf-8")

    def markdown(self) -> str:
        rows, peers = (list(dict.fromkeys(record[key] for record in self.records)) for key in ("row", "peer"))
        rivals = [peer for peer in peers if peer != OURS]
        sound = {(r["row"], r["peer"]): r for r in self.records if "failure" not in r}

        def ratio(row: str, peer: str, key: str) -> float | None:
            both = (row, OURS) in sound and (row, peer) in sound
            return sound[row, peer][key] / sound[row, OURS][key] if both else None

        def ratios(some_rows: list[str], peer: str) -> str:
            least, middle = (
                [x for row in some_rows if (x := ratio(row, peer, key))] for key in ("min_ms", "median_ms")
            )
            if not least:
                return "-"
            means = f"{statistics.geometric_mean(least):.2f} ({statistics.geometric_mean(middle):.2f})"
            return means + (f", of {len(least)}" if len(some_rows) > 1 else "")

        table = [["", *(f"{peer}, ms" for peer in peers), *(f"{peer} / {OURS}" for peer in rivals), "MiB", "errors"]]
        table.append(["---", *["---:"] * (len(table[0]) - 1)])
        for row in rows:
            found = [sound.get((row, peer)) for peer in peers]
            errors = ", ".join(f"{record['error']:.0e}" if record else "-" for record in found)
            memory = ", ".join(f"{record['device_mib']:.0f}" for record in found if record and "device_mib" in record)
            table.append(
                [_escaped(row), *map(_times, found), *(ratios([row], peer) for peer in rivals), memory, errors]
            )
        if rivals and len(rows) > 1:
            table.append(["**geometric mean**", *[""] * len(peers), *(ratios(rows, peer) for peer in rivals), "", ""])

        devices = ", ".join(sorted({record["device"] for record in sound.values()}))
        lines = [f"Minimum (median), from host inputs to host outputs, on {devices or 'no device'}.", ""]
        lines += [f"| {' | '.join(cells)} |" for cells in table]
        failures = [_escaped("- {row}, {peer}: {failure}".format_map(r)) for r in self.records if "failure" in r]
        return "\n".join([*lines, "", *failures]).rstrip()


def _times(record: dict[str, Any] | None) -> str:
    return f"{record['min_ms']:.3f} ({record['median_ms']:.3f})" if record else "-"


def _escaped(text: str) -> str:
    return "".join(f"\\{c}" if c in "\\|*<[`" else c for c in text)
