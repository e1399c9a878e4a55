"""The Markdown table that the benchmarks print."""

from __future__ import annotations


def head() -> None:
    print("| Measure | placement-guard | Against | Ratio |\n|---|---|---|---|")


def row(measure: str, ours: str, against: str = "", ratio: float | None = None) -> None:
    times = "" if ratio is None else f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"
    print(f"| {measure} | {ours} | {against} | {times} |", flush=True)
