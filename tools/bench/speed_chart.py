"""Draws the README's chart, from the tables of docs/internals/benchmarks.md.

The SVG has no background, and its colours can be read on white and on black.
"""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from snn_bench import layers_of, read_workloads, shape_of

SHOWN = [("shallow", "fp32"), ("mnist", "fp32"), ("tabular", "fp32"), ("field", "bf16"), ("wide", "bf16")]
COLUMNS = {"snn": "snn, µs", "JAX": "JAX", "PyTorch": "PyTorch"}
BLUE, GREY, PALE_GREY = "#2f81f7", "#737d88", "#737d8866"
MARGIN, PANEL, LONGEST_BAR, LINE = 62, 160, 100, 18  # pixels
LABEL_LINE, ABOVE_BARS = 15, 50

Row = dict[str, str]  # cells by heading


def table_rows(page: str, name: str) -> Iterator[Row]:
    lines = page.partition(f"<!-- figures: {name} -->\n")[2].splitlines()
    table = takewhile(lambda line: line.startswith("|"), lines)
    heading, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table)
    return (dict(zip(heading, row, strict=True)) for row in rows)


def text(x: float, y: float, words: str, colour: str = GREY, *, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}"{weight}>{words}</text>'


def panel(x: int, top: int, labels: list[str], row: Row) -> Iterator[str]:
    for line, label in enumerate(labels):
        yield text(x, top + line * LABEL_LINE, label, bold=line == 0)
    cells = [row[column] for column in COLUMNS.values() if column in row]
    times = [0 if cell in ("", "-") else float(cell.replace(",", "")) for cell in cells]
    for line, (cell, time) in enumerate(zip(cells, times, strict=True)):
        y, ours = top + ABOVE_BARS + line * LINE, line == 0
        length = LONGEST_BAR * time / max(times) if time else 0
        fill = BLUE if ours else PALE_GREY
        yield f'<rect x="{x}" y="{y - 11}" width="{length:.1f}" height="13" fill="{fill}"/>'
        yield text(x + length + 5, y, cell, BLUE if ours else GREY, bold=ours)


def cases(page: str) -> Iterator[tuple[list[str], Row]]:
    """The labels and the figures of each panel."""
    rows = [*table_rows(page, "small"), *table_rows(page, "large")]
    by_case = {(row["Workload"], row.get("Precision", "fp32")): row for row in rows}
    for name, precision in SHOWN:
        workload = read_workloads()[name]
        labels = [shape_of(workload, "-"), layers_of(workload), f"batch {workload['batch']:,}, {precision}"]
        yield labels, by_case.get((name, precision), {})
    for row in table_rows(page, "modern"):
        yield [row["Network"], row["Layers"], f"batch {row['Batch']}, fp32"], row


def draw(page: str, path: Path) -> None:
    parts = [text(0, 12, "Microseconds for a training step. Each network has its own scale.")]
    top = height = 2 * LINE
    for index, (labels, row) in enumerate(cases(page)):
        if index % len(SHOWN) == 0:
            learners = [who for who, column in COLUMNS.items() if column in row]
            top = height
            height += ABOVE_BARS + (len(learners) + 1) * LINE
            for line, who in enumerate(learners):
                parts.append(
                    text(0, top + ABOVE_BARS + line * LINE, who, GREY if line else BLUE, bold=not line)
                )
        parts += panel(MARGIN + index % len(SHOWN) * PANEL, top, labels, row)
    width, height = MARGIN + len(SHOWN) * PANEL, height - LINE
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    path.write_text("\n".join([opening, *parts, "</svg>\n"]))
