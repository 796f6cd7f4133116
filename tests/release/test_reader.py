"""A reader that follows docs/*-format.md and shares no code with snn gives the answers that were kept."""

import csv
import itertools
import math
import struct
import zlib
from datetime import datetime, timedelta
from pathlib import Path

import pytest

KEPT = Path(__file__).parent / "1.0"


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, layout):
        values = struct.unpack_from("<" + layout, self.data, self.at)
        self.at += struct.calcsize("<" + layout)
        return values

    def u32(self):
        return self.take("I")[0]

    def text(self):
        return self.take(f"{self.u32()}s")[0][:-1].decode()

    def list(self):
        return [self.text() for _ in range(self.u32())]


def sections(name):
    file = Fields((KEPT / name).read_bytes())
    magic, _, version, size, count, crc = file.take("8s4sIQII")
    assert (magic, version, size) == (b"\x89SNN\r\n\x1a\n", 1, len(file.data))
    assert crc == zlib.crc32(file.data[:28])
    found = {}
    for _ in range(count):
        kind, flags, stored, _, payload_crc, _ = file.take("4sIQQII")
        payload, zeros = file.take(f"{stored}s{(32 - stored) % 64}s")
        assert payload_crc == zlib.crc32(payload + zeros)
        found.setdefault(kind.decode(), Fields(zlib.decompress(payload) if flags & 2 else payload))
    return found


def input_rows(name):
    """Each value is a number, or the name of a category."""
    file = sections(name)
    cols = file["COLS"]
    rows, *_, count = cols.take("QQIIIII")
    inputs = []
    for _ in range(count):
        _, role, _, size, _ = cols.take("BBBBQ")
        _, _, categories = cols.text(), cols.text(), cols.list()
        if role == 0:
            inputs.append(({1: "B", 4: "f", 8: "d"}[size], categories))
    for _ in range(rows):
        values = file["INPT"].take("".join(layout for layout, _ in inputs))
        yield [names[int(v)] if names else v for v, (_, names) in zip(values, inputs, strict=True)]


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


ACTIVATIONS = [
    lambda x, c: x,
    lambda x, c: max(x, 0),
    lambda x, c: math.tanh(x),
    lambda x, c: sigmoid(x),
    lambda x, c: x if x > 0 else c * x,
    lambda x, c: x if x > 0 else c * math.expm1(x),
    lambda x, c: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    lambda x, c: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    lambda x, c: x * sigmoid(x),
    lambda x, c: math.sin(c * x),
    lambda x, c: math.log1p(math.exp(x)),
    lambda x, c: math.exp(x),
    lambda x, c: max(-c, min(x, c)),
]


def grid_value(x, levels, features, log2_entries, resolution, growth, parameters):
    y = []
    for level in range(levels):
        (scale,) = struct.unpack("f", struct.pack("f", resolution * growth**level - 1))
        side = math.floor(scale + 0.5) + 2
        entries = min(side ** len(x), 2**log2_entries)
        table, sums = parameters(entries * features), [0.0] * features
        places = [min(max(v, 0), 1) * scale + 0.5 for v in x]
        for vertex in itertools.product(*[(math.floor(p), math.floor(p) + 1) for p in places]):
            entry = 0
            for axis, (v, prime) in enumerate(
                zip(vertex, [1, 2654435761, 805459861, 3674653429], strict=False)
            ):
                entry = entry + v * side**axis if entries == side ** len(x) else entry ^ v * prime % entries
            weight = math.prod(1 - abs(p - v) for p, v in zip(places, vertex, strict=True))
            sums = [total + weight * table[entry * features + i] for i, total in enumerate(sums)]
        y += sums
    return y


def read_node(graph):
    node = graph.take("BBBBIIIf")
    return node + graph.take("BBBI") if node[0] == 11 else node


def node_value(node, values, parameters):
    kind, activation, biased, octaves, first, second, width, c, *lattice = node
    x = values[first]
    if kind == 1:
        y = [sum(w * v for w, v in zip(parameters(len(x)), x, strict=True)) for _ in range(width)]
    elif kind == 2:
        y = [ACTIVATIONS[activation](v, c) for v in x]
    elif kind in (3, 4):
        total = math.log(sum(map(math.exp, x)))
        y = [math.exp(v - total) if kind == 3 else v - total for v in x]
    elif kind == 5:
        y = x
    elif kind == 6:
        mean = sum(x) / width
        spread = math.sqrt(sum((v - mean) ** 2 for v in x) / width + c)
        y = [g * (v - mean) / spread for g, v in zip(parameters(width), x, strict=True)]
    elif kind == 7:
        y = [a + b for a, b in zip(x, values[second], strict=True)]
    elif kind == 10:
        y = [*x, *values[second]]
    elif kind == 11:
        y = grid_value(x, *lattice, c, parameters)
    elif kind == 9:
        root = math.sqrt(sum(v * v for v in x) / width + c)
        y = [g * v / root for g, v in zip(parameters(width), x, strict=True)]
    else:
        assert kind == 8
        y = [f(2 * math.pi * 2**k * v / c) for v in x for k in range(octaves) for f in (math.sin, math.cos)]
    return [v + b for v, b in zip(y, parameters(width), strict=True)] if biased else y


def feature(raw, kind, offset, scale, fill):
    value = fill if math.isnan(raw) else raw
    return [(value - offset) * scale, value == offset, math.isnan(raw)][kind]


def embedding(table, width, row):
    axes = [table.take("ddII") for _ in range(2)]
    slots, entries, _, _ = table.take("4I")
    table.take(f"{slots}I")
    listed = [(table.take("II"), table.take(f"{width}f")) for _ in range(entries)]
    places = [((row[column] - offset) * scale, cells) for offset, scale, column, cells in axes]
    key = tuple(0 if math.isnan(p) else 1 if p < 0 else 2 + min(math.floor(p), cells) for p, cells in places)
    return dict(listed[1:]).get(key, listed[0][1])


def operation_inputs(operation, words, row):
    kind, column, _, width, offset, scale, fill, start, _, limit, gain, shift, _ = operation
    table, raw = Fields(words[4 * start :]), row[column]
    z = ((fill if math.isnan(raw) else raw) - offset) * scale

    def limited(x):
        return max(min(x, limit), -limit) if limit else x

    def bins():
        arrays = [table.take(f"{width}f") for _ in range(3)]
        return [
            min(max((z - low) * slope, 0), 1) * gain - mean for low, slope, mean in zip(*arrays, strict=True)
        ]

    return [
        lambda: [limited(z)],
        lambda: [feature(raw, 1, offset + i, scale, fill) for i in range(width)],
        lambda: [math.isnan(raw)],
        lambda: [limited(z) / math.hypot(1, limited(z) * gain)],
        lambda: [limited(math.copysign(math.log1p(abs(z)), z) * gain + shift)],
        bins,
        lambda: [raw == value for value in table.take(f"{width}f")],
        lambda: [max(0, 1 - abs(math.remainder(z * width - i, width))) for i in range(width)],
        lambda: [z // 1 % width == i for i in range(width)],
        lambda: embedding(table, width, row),
    ][kind]()


def unpacked_stage(packed):
    """As STAG would hold it, but with every slot free."""
    operations = [packed.take("4I3d2I3fI") for _ in range(packed.take("II")[0])]
    data = packed.data[: packed.at]
    for kind, _, _, width, *_, words, _, _, _, _ in operations:
        (table,) = packed.take("64s" if kind == 9 else f"{4 * words}s")
        if kind == 9:
            _, _, _, first, _, _, _, second, slots, entries, _, _ = Fields(table).take("ddIIddII4I")
            (scale,) = packed.take("f")
            table += bytes(4 * slots)
            for _ in range(entries):
                cells = [packed.take(f"{((n + 2).bit_length() + 7) // 8}s")[0] for n in (first, second)]
                numbers = [code * scale for code in packed.take(f"{width}b")]
                table += struct.pack(f"<4s4s{width}f", *cells, *numbers)
        data += table.ljust(4 * words, b"\0")
    assert packed.at == len(packed.data)
    return Fields(data)


def stage_inputs(stage, row):
    operations = [stage.take("4I3d2I3fI") for _ in range(stage.take("II")[0])]
    return [x for operation in operations for x in operation_inputs(operation, stage.data[stage.at :], row)]


def int8_parameters(section, nodes):
    """As WGHT would hold them."""
    types, values = section.take(f"{len(nodes)}B{-len(nodes) % 4}x"), []
    for is_int8, (kind, _, biased, _, first, _, width, _) in zip(types, nodes, strict=True):
        fan_in = {1: nodes[first][6], 6: 1, 9: 1}.get(kind, 0)
        if is_int8:
            scales, codes = (
                section.take(f"{width}f"),
                section.take(f"{width * fan_in}b{-width * fan_in % 4}x"),
            )
            values += [code * scales[i // fan_in] for i, code in enumerate(codes)]
        else:
            values += section.take(f"{width * fan_in}f")
        values += section.take(f"{width * biased}f")
    assert section.at == len(section.data)
    return Fields(struct.pack(f"<{len(values)}f", *values))


def predict(name, row):
    file = sections(name)
    scales = []
    if "SCHM" in file:
        schema, names = file["SCHM"], file["NAME"]
        _, _, feature_count, _, _, scale_count = schema.take("6I")
        features = [schema.take("IIddd") for _ in range(feature_count)]
        scales = [schema.take("dd") for _ in range(scale_count)]
        for i in range(names.u32()):
            *_, categories = names.text(), names.text(), names.u32(), names.list()
            row[i] = categories.index(row[i]) if categories else row[i]
        if "SI08" in file:
            file["STAG"] = unpacked_stage(file["SI08"])
        if "STAG" in file:
            row = stage_inputs(file["STAG"], row)
        else:
            row = [feature(row[column], *rest) for column, *rest in features]

    nodes = [read_node(file["GRPH"]) for _ in range(file["GRPH"].u32())]
    if "WI08" in file:
        file["WGHT"] = int8_parameters(file["WI08"], nodes)
    weights, layout = (file["WF16"], "e") if "WF16" in file else (file["WGHT"], "f")
    values = [row]
    for node in nodes[1:]:
        values.append(node_value(node, values, lambda count: weights.take(f"{count}{layout}")))
    assert weights.at == len(weights.data)
    return [v * s + o for v, (o, s) in zip(values[-1], scales, strict=True)] if scales else values[-1]


@pytest.mark.parametrize("name", ["kinds.snn", "kinds.snnd"])
def test_released_files_remember_no_settings_lines_or_dates(name):
    assert not {"READ", "LINE", "DATE"} & sections(name).keys()


@pytest.mark.parametrize(
    ("model", "data", "answers"),
    [
        ("kinds.snn", "kinds.snnd", "kinds.answers"),
        ("deflated.snn", "kinds.snnd", "kinds.answers"),
        ("layers.snn", "rents.snnd", "layers.answers"),
        ("halves.snn", "rents.snnd", "halves.answers"),
        ("../int8/layers.snn", "rents.snnd", "../int8/layers.answers"),
        ("bars.snn", "bars.snnd", "bars.answers"),
        ("bare.snn", "bars.snnd", "bare.answers"),
    ],
)
def test_the_documented_format_gives_the_kept_answers(model, data, answers):
    rows = list(input_rows(data))
    lines = list(csv.reader((KEPT / answers).read_text().splitlines()))[-len(rows) :]
    for row, line in zip(rows, lines, strict=True):
        outputs = predict(model, row)
        assert outputs == pytest.approx([float(cell) for cell in line[-len(outputs) :]], rel=1e-5, abs=1e-5)


def test_the_documented_hash_grid_gives_the_kept_answers():
    folder = KEPT.parent / "grid"
    rows = list(csv.reader((folder / "points.csv").read_text().splitlines()))[1:]
    answers = (folder / "grid.answers").read_text().splitlines()[-len(rows) :]
    for (*point, _), answer in zip(rows, answers, strict=True):
        outputs = predict(folder / "grid.snn", [float(cell) for cell in point])
        assert outputs == pytest.approx([float(answer)], rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", ["stage", "int8"])
def test_the_documented_input_stage_gives_the_kept_answers(name):
    folder = KEPT.parent / name
    rows = list(csv.reader((KEPT.parent / "stage/rich.csv").read_text().splitlines()))[1:]
    answers = (folder / "rich.answers").read_text().splitlines()[-len(rows) :]
    for (time, shop, item, size, x, _), answer in zip(rows, answers, strict=True):
        days = (datetime.fromisoformat(time) - datetime(1899, 12, 30)) / timedelta(days=1)
        outputs = predict(folder / "rich.snn", [days, shop, item, float(size), float(x or "nan")])
        assert outputs == pytest.approx([float(answer)], rel=1e-5, abs=1e-5)
