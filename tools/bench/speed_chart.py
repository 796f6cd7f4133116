"""Draws the README's chart, from the tables of docs/internals/benchmarks.md.

The SVG has no background, and its colours can be read on white and on black.
"""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from snn_bench import read_workloads, shape_of

SHOWN = [("shallow", "fp32"), ("mnist", "fp32"), ("tabular", "fp32"), ("field", "bf16"), ("wide", "bf16")]
COLUMNS = {"snn": "snn, µs", "JAX": "JAX", "PyTorch": "PyTorch"}
BLUE, GREY, PALE_GREY = "#2f81f7", "#737d88", "#737d8866"
MARGIN, PANEL, LONGEST_BAR, LINE = 62, 150, 100, 18  # pixels

Row = dict[str, str]  # cells by heading


def table_rows(page: str, name: str) -> Iterator[Row]:
    lines = page.partition(f"<!-- figures: {name} -->\n")[2].splitlines()
    table = takewhile(lambda line: line.startswith("|"), lines)
    heading, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table)
    return (dict(zip(heading, row, strict=True)) for row in rows)


def text(x: float, y: float, words: str, colour: str = GREY, *, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}"{weight}>{words}</text>'


def panel(x: int, name: str, precision: str, row: Row) -> Iterator[str]:
    workload = read_workloads()[name]
    yield text(x, 2 * LINE, shape_of(workload, "-"), bold=True)
    yield text(x, 3 * LINE - 3, f"batch {workload['batch']:,}, {precision}")
    cells = [row.get(column, "-") for column in COLUMNS.values()]
    times = [0 if cell in ("", "-") else float(cell.replace(",", "")) for cell in cells]
    for line, (cell, time) in enumerate(zip(cells, times, strict=True)):
        y, ours = (4 + line) * LINE, line == 0
        length = LONGEST_BAR * time / max(times) if time else 0
        fill = BLUE if ours else PALE_GREY
        yield f'<rect x="{x}" y="{y - 11}" width="{length:.1f}" height="13" fill="{fill}"/>'
        yield text(x + length + 5, y, cell, BLUE if ours else GREY, bold=ours)


def draw(page: str, path: Path) -> None:
    rows = [*table_rows(page, "small"), *table_rows(page, "large")]
    by_case = {(row["Workload"], row.get("Precision", "fp32")): row for row in rows}
    parts = [text(0, 12, "Microseconds for a training step on an H100. Each network has its own scale.")]
    for line, who in enumerate(COLUMNS):
        parts.append(text(0, (4 + line) * LINE, who, GREY if line else BLUE, bold=line == 0))
    for index, case in enumerate(SHOWN):
        parts += panel(MARGIN + index * PANEL, *case, by_case.get(case, {}))
    width, height = MARGIN + len(SHOWN) * PANEL, 6 * LINE + 6
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    path.write_text("\n".join([opening, *parts, "</svg>\n"]))
