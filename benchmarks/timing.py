"""Time contestants in turns, and report them as a table and a chart."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Contestants = dict[str, Callable[[Any], object]]


@dataclass
class Timing:
    calls: list[float] = field(default_factory=list)  # seconds each
    seconds: float = 0.0  # on the wall clock, which with several clients is less than the calls' sum

    def percentile_ms(self, percent: int) -> float:
        return 1000 * float(np.percentile(self.calls, percent))


@dataclass
class Comparison:
    """The first timing is the one that the others are divided by."""

    title: str
    timings: dict[str, Timing]
    rate_of: tuple[int, str] | None = None  # how many of what each contestant did, where the rate is what counts

    def cost(self, name: str) -> float:
        return self.timings[name].seconds if self.rate_of else self.timings[name].percentile_ms(50)

    def ratios(self) -> dict[str, float]:
        first = next(iter(self.timings))
        return {name: self.cost(name) / self.cost(first) for name in self.timings}


def in_blocks(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def race(contestants: Contestants, blocks: list[Sequence[Any]], clients: int = 1) -> dict[str, Timing]:
    """Give each block to every contestant in rotating order, so that a slow minute falls on all alike."""
    timings = {name: Timing() for name in contestants}
    names = list(contestants)
    with ThreadPoolExecutor(clients) as pool:
        for turn, block in enumerate(blocks):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                started = time.perf_counter()
                timings[name].calls += pool.map(partial(_seconds, contestants[name]), block)
                timings[name].seconds += time.perf_counter() - started
    return timings


def _seconds(call: Callable[[Any], object], item: Any) -> float:
    started = time.perf_counter()
    call(item)
    return time.perf_counter() - started


TABLE_HEAD = "| work | who | median ms | p95 ms | a second | ratio |\n| --- | --- | ---: | ---: | ---: | ---: |"


def table_rows(comparison: Comparison) -> str:
    rows = []
    for name, ratio in comparison.ratios().items():
        timing = comparison.timings[name]
        rate = f"{comparison.rate_of[0] / timing.seconds:.0f} {comparison.rate_of[1]}" if comparison.rate_of else ""
        times = f"{timing.percentile_ms(50):.1f} | {timing.percentile_ms(95):.1f}"
        rows.append(f"| {'' if rows else comparison.title} | {name} | {times} | {rate} | {ratio:.2f}x |")
    return "\n".join(rows)


def draw_chart(comparisons: list[Comparison], path: Path) -> None:
    """One panel a comparison, with each contestant's time as a multiple of ours."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    heights = [len(comparison.timings) for comparison in comparisons]
    longest = max(max(comparison.ratios().values()) for comparison in comparisons)
    figure = Figure(figsize=(7.5, 0.22 * sum(heights) + 0.35 * len(heights) + 0.4), layout="constrained")
    panels = figure.subplots(len(comparisons), height_ratios=heights, squeeze=False)[:, 0]
    for panel, comparison in zip(panels, comparisons, strict=True):
        ratios = comparison.ratios()
        colours = ["#2563eb" if name.startswith("retriever") else "#9ca3af" for name in ratios]
        bars = panel.barh(list(ratios), list(ratios.values()), color=colours)
        panel.bar_label(bars, fmt="%.1fx", padding=3, fontsize=8)
        panel.set_title(comparison.title, loc="left", fontsize=9, fontweight="bold")
        panel.set(xlim=(0, longest * 1.1), xticks=[], frame_on=False)
        panel.tick_params(length=0, labelsize=8)
        panel.invert_yaxis()
    figure.supxlabel("Time for the same work, as a multiple of the first bar. Shorter is faster.", fontsize=8)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
