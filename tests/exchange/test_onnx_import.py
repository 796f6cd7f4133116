"""Graphs written in ONNX's text form, against ONNX Runtime."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import assert_close, convert, layers, onnx_outputs, outputs, predict, random, refusal, run
from onnx import numpy_helper, parser


def graph(body: str, opset: int = 18, shape: str = "N,4", results: str = "float[?,?] y") -> onnx.ModelProto:
    """In `body`, W3x4 is a random tensor of that shape, P4 a positive one, #1,2 integers and $0.5 a float."""
    constants = {}

    def name_constant(match: re.Match[str]) -> str:
        kind, text = match[0][0], match[0][1:]
        name = f"c{len(constants)}"
        if kind in "WP":
            value = random(*map(int, text.split("x")), seed=len(constants))
            constants[name] = np.abs(value) + 0.5 if kind == "P" else value
        else:
            constants[name] = np.array(text.split(","), np.int64) if kind == "#" else np.float32(text)
        return name

    body = re.sub(r"\b[WP]\d[\dx]*|#-?\d+(,-?\d+)*|\$[-\d.e]+", name_constant, body).replace(";", "\n")
    header = f'<ir_version: 9, opset_import: ["": {opset}, "ai.onnx.ml": 1]>'
    model = parser.parse_model(f"{header} g (float[{shape}] x) => ({results}) {{ {body} }}")
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), n) for n, v in constants.items())
    return model


def check(body: str, opset: int = 18, shape: str = "N,4", results: str = "float[?,?] y") -> list[str]:
    """Compares the import with ONNX Runtime, and returns its layers."""
    onnx.save(graph(body, opset, shape, results), "m.onnx")
    convert("m.onnx")
    sizes = [7 if size == "N" else int(size) for size in shape.split(",")]
    rows = 3 * random(*sizes)
    want = onnx_outputs("m.onnx", rows)[0]
    assert_close(outputs(rows.reshape(-1, int(layers()[0].split()[1]))), want, 2e-5)
    return layers()[1:]


H = "h = Gemm(x, W4x6, W6);"
GELU_TANH = "s = Mul(h, h); c = Mul(s, h); k = Mul(c, $0.044715); u = Add(h, k); v = Mul(u, $0.7978845608);"
ROOT_MEAN_SQUARE = "s = Mul(h, h); v = ReduceMean(s, #1); e = Add(v, $0.001); r = Sqrt(e); n = Div(h, r);"
STEADIED = "m = ReduceMax(h, #1); d = Sub(h, m); e = Exp(d);"
CENTRED = "m = ReduceMean(h, #-1); d = Sub(h, m); s = Pow(d, $2); v = ReduceMean(s, #1); e = Add(v, $0.001);"

FOLDED = {
    "y = Gemm<alpha=0.5, beta=-2.0>(x, W4x4, W4)": "dense 4",
    "y = Gemm<transB=1>(x, W4x4, W1x4)": "dense 4",
    "y = Gemm(x, W4x3, $2)": "dense 3",
    "y = Gemm(x, W4x3)": "dense 3 no_bias",
    "t = Transpose(x); y = Gemm<transA=1>(t, W4x4, W4)": "dense 4",
    "t = Gemm<transA=1, transB=1>(W4x3, x, W3x1); y = Transpose(t)": "dense 3",
    "t = Transpose(x); u = MatMul(W4x4, t); y = Transpose(u)": "dense 4 no_bias",
    "w = Transpose(W3x4); t = MatMul(x, w); y = Add(W3, t)": "dense 3",
    "t = MatMul(x, W4); y = Unsqueeze(t, #1)": "dense 1 no_bias",
    "a = Sub(x, W4); b = Div(a, P4); y = Gemm(b, W4x2)": "dense 2 no_bias",
    "a = BatchNormalization(x, W4, W4, W4, P4); y = Gemm(a, W4x2, W2)": "dense 2",
    H + "n = BatchNormalization<epsilon=0.1>(h, W6, W6, W6, P6); y = Relu(n)": "dense 6 relu",
    H + "r = Tanh(h); n = BatchNormalization(r, W6, W6, W6, P6); y = MatMul(n, W6x2)": "dense 6 tanh/dense 2",
    H + "t = Tanh(h); y = Slice(t, #-1, #-100, #1, #-2)": "dense 3 tanh",
    H + "y = Slice(h, #0,1, #9223372036854775807,3)": "dense 2",
    H + "a, b, c, y = Split<axis=-1>(h, #1,0,2,3)": "dense 3",
    "h = Gemm(x, W4x7, W7); a, b, y = Split<axis=1, num_outputs=3>(h)": "dense 1",
    H + "y = Gather<axis=1>(h, #5,-6,5)": "dense 3",
    H + "r = Reshape(h, #0,2,-1); t = Transpose<perm=[0,2,1]>(r); y = Flatten(t)": "dense 6",
    H + "s = Shape<end=1>(h); t = Concat<axis=0>(s, #-1); y = Reshape(h, t)": "dense 6",
    H + "u = Unsqueeze(h, #1,-1); s = Squeeze(u, #3,1); n = Neg(s); y = Identity(n)": "dense 6",
    H + "y = LeakyRelu<alpha=0.3>(h)": "dense 6 leaky_relu 0.3",
    H + "y = PRelu(h, $0.25)": "dense 6 leaky_relu 0.25",
    H + "y = Elu<alpha=0.5>(h)": "dense 6 elu 0.5",
    H + "y = Dropout(h, $0.25)": "dense 6/dropout 0.25",
    H + "y = LogSoftmax(h)": "dense 6 log_softmax",
    H + "y = LayerNormalization<epsilon=0.5>(h, W6)": "dense 6/layer_norm 0.5 no_bias",
    H + "r = Relu(h); g = Gemm(r, W6x6, W6); y = Add(g, h)": "h1: dense 6/relu/dense 6/add h1",
    "h = Gemm(x, W4x1, W1); p = Sigmoid(h); q = Sub($1, p); y = Concat<axis=1>(q, p)": "dense 2 softmax",
    H + "y = Softplus(h)": "dense 6 softplus",
    H + "m = Mul($3, h); y = Sin(m)": "dense 6 sin 3",
    H + "y = Cos(h)": "dense 6 sin",
    H + "y = Clip(h, $-0.5, $0.5)": "dense 6 clamp 0.5",
    H + "y = Clip(h, $0, $6)": "dense 6 relu/clamp 6",
    # Spelled out.
    H + "e = Exp(h); a = Add(e, $1); y = Log(a)": "dense 6 softplus",
    H + ROOT_MEAN_SQUARE + "y = Mul(n, W6)": "dense 6/rms_norm 0.001",
    H + ROOT_MEAN_SQUARE + "a = Add(n, W6); y = Gemm(a, W6x2)": "dense 6/rms_norm 0.001/dense 2",
    H + "s = Sigmoid(h); y = Mul(s, h)": "dense 6 silu",
    H + "n = Neg(h); e = Exp(n); d = Add(e, $1); y = Div(h, d)": "dense 6 silu",
    H + "u = Div(h, $1.4142135); e = Erf(u); a = Add(e, $1); m = Mul(h, a); y = Mul(m, $0.5)": "dense 6 gelu",
    H
    + "m = Mul($0.5, h); u = Mul(h, $0.70710678); e = Erf(u); a = Add($1, e); y = Mul(m, a)": "dense 6 gelu",
    H + GELU_TANH + "t = Tanh(v); a = Add(t, $1); g = Mul(a, $0.5); y = Mul(h, g)": "dense 6 gelu_tanh",
    H + CENTRED + "r = Sqrt(e); n = Div(d, r); g = Mul(n, W6); y = Add(g, W6)": "dense 6/layer_norm 0.001",
    H + CENTRED + "r = Sqrt(e); i = Reciprocal(r); g = Mul(i, W6); a = Mul(h, g); b = Mul(m, g);"
    "c = Sub(W6, b); y = Add(a, c)": "dense 6/layer_norm 0.001",
    H + STEADIED + "s = ReduceSum(e, #1); y = Div(e, s)": "dense 6 softmax",
    H + "p = Softmax(h); y = Log(p)": "dense 6 log_softmax",
}


@pytest.mark.parametrize("body", FOLDED)
def test_forms_fold_into_the_fewest_layers(body):
    assert "/".join(check(body)) == FOLDED[body]


@pytest.mark.parametrize(
    "body",
    [
        H + "y = Clip(h, $-1, $2)",
        H + 'y = Clip(h, "", $0.5)',
        H + "y = Clip(h, $2, $1)",
        H + "y = Clip(h, $-1e6, $1e6)",
        H + "y = Clip(h, $1, $2)",
        H + "y = Clip(h, $-3, $-0.5)",
        H + "y = Max(W6, h)",
        H + "y = Min(h, W6)",
        "y = Mul(x, W4)",
        "y = Add(x, W4)",
        "y = Neg(x)",
        "y = BatchNormalization(x, W4, W4, W4, P4)",
        "a = Sub(x, W4); y = Div(a, P4)",
        H + "y = HardSigmoid(h)",
        H + "y = Selu(h)",
        H + "y = LeakyRelu<alpha=-2.0>(h)",
        H + "y = Celu<alpha=2.0>(h)",
        H + "p = Softmax(h); y = Slice(p, #1, #2, #1)",
        H + "t = Tanh(h); y = Mul(t, W6)",
        H + "r = Relu(h); c = Concat<axis=1>(x, r, h); y = Gemm(c, W16x3, W3)",
        H + "r = Relu(h); t = Tanh(x); y = Concat<axis=-1>(t, r)",
        H + "g = Gemm(x, W4x6); s = Sigmoid(h); y = Mean(h, g, s)",
        H + "v = Gemm(x, W4x1, W1); m = ReduceMean(h, #1); a = Sub(h, m); y = Add(v, a)",
        H + "y = Gemm<beta=0.5>(x, W4x6, h)",
        "n = Mul(x, W4); h = Gemm(n, W4x4); y = Sub(x, h)",
        "a, b = Split<axis=1, num_outputs=2>(x); n = Tanh(a); g = Gemm(b, W2x2); y = Add(n, g)",
        "c = Clip(x, $-1, $1); y = LayerNormalization(c, W4, W4)",
        "s = ai.onnx.ml.Scaler<offset=[1.0, 0.0, -1.0, 2.0], scale=[1.0, 2.0, 0.0, 4.0]>(x);"
        "y = Gemm(s, W4x2)",
        "k = Constant<value_floats=[1.0, 2.0]>(); j = Constant<value_float=3.0>(); h = Gemm(x, W4x2, k);"
        "y = Div(h, j)",
        H + "e = Exp(h); n = Mul(e, W6); s = Shape(n); y = Expand(h, s)",
        H + "s = Shape(h); z = ConstantOfShape<value=float[1]{2}>(s); y = Mul(h, z)",
    ],
)
def test_other_forms_give_the_same_outputs(body):
    check(body)


@pytest.mark.parametrize(
    "body",
    [
        "y = Clip(x, $-100, $100)",
        "y = Clip(x, $0, $6)",
        "y = Clip(x, $-1e-3, $50)",
        "y = Max(x, $-1e4)",
        "y = Min(x, W4)",
        "h = Mul(x, P4); c = Clip(h, $-1, $1); y = Mul(c, $1e4)",
    ],
)
def test_clipping_keeps_the_digits_of_small_values_and_holds_large_ones_at_the_bound(body):
    onnx.save(graph(body), "m.onnx")
    convert("m.onnx")
    rows = random(40, 4) * np.logspace(-8, 12, 40, dtype=np.float32)[:, None]
    np.testing.assert_allclose(outputs(rows), onnx_outputs("m.onnx", rows)[0], rtol=1e-6)


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (7, H + "y = Dropout<ratio=0.1>(h)"),
        (7, H + "y = BatchNormalization<spatial=0>(h, W6, W6, W6, P6)"),
        (9, H + "y = Slice<starts=[1], ends=[-1], axes=[1]>(h)"),
        (10, H + "y = Clip<min=0.0>(h)"),
        (11, H + "a, y = Split<axis=1, split=[2, 4]>(h)"),
        (11, H + "u = Unsqueeze<axes=[-1]>(h); y = Squeeze<axes=[2]>(u)"),
        (12, H + "r = Reshape(h, #-1,2,3); s = Softmax(r); y = Flatten(s)"),
        (13, H + "y = ReduceSum(h, #1)"),
        (17, H + "y = ReduceMean<axes=[1]>(h)"),
        (20, H + "y = Gelu(h)"),
        (20, H + 'y = Gelu<approximate="tanh">(h)'),
        (24, H + "y = Swish<alpha=1.702>(h)"),
    ],
)
def test_each_opset_has_its_own_forms(opset, body):
    check(body, opset)


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        ("5,4", H + "y = Reshape(h, #5,6)"),
        ("1,2,2", "f = Reshape(x, #1,4); y = Gemm(f, W4x2)"),
        ("2,2", "f = Flatten<axis=0>(x); y = Gemm(f, W4x2)"),
        ("4", "h = MatMul(W3x4, x); y = Unsqueeze(h, #0)"),
        ("N,1,4", "h = MatMul(x, W4x3); y = Squeeze(h, #1)"),
        ("N,2,2", "n = BatchNormalization(x, W2, W2, W2, P2); f = Flatten(n); y = Gemm(f, W4x2)"),
    ],
)
def test_inputs_of_other_shapes(shape, body):
    check(body, shape=shape)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (H + "y = Tan(h)", 'node "y" (Tan): snn runs dense networks'),
        (H + "y = Softmax<axis=0>(h)", "mixes the rows"),
        (H + "r = Reshape(h, #-1,2,3); s = Softmax(r); y = Flatten(s)", "parts of a row"),
        (H + "r = Reshape(h, #1,-1); y = Softmax(r)", "mixes the rows"),
        ("y = Gemm<transA=1>(x, W7x3)", "mixes the rows"),
        (H + "y = Slice(h, #0, #1, #0)", "mixes the rows"),
        (H + "m = ReduceMean(h, #0); y = Sub(h, m)", "mixes the rows"),
        (H + "y = Add(h, W7x6)", "treats the rows of a batch differently"),
        (H + "s = Shape<end=1>(h); f = Cast<to=1>(s); y = Div(h, f)", "not a finite number"),
        (H + "s = Softplus(h); g = Greater(h, $2); y = Where(g, h, s)", "(Greater)"),
        (H + "y = Mul(h, h)", "(Mul): it is not part of an activation"),
        (H + "k = Mul(h, $1.001); s = Sigmoid(k); t = Mul(s, h); y = Mul(t, s)", "(Mul)"),
        (H + GELU_TANH.replace("0.044715", "0.0449") + "t = Tanh(v); a = Add(t, $1); y = Mul(h, a)", "(Mul)"),
        (H + "s = Mul(h, h); v = ReduceMean(s, #1); r = Sqrt(v); e = Add(r, $0.001); y = Div(h, e)", "(Mul)"),
        (H + "i = Cast<to=7>(h); y = Cast<to=1>(i)", "loses part of the value"),
        (H + "y = PRelu(h, h)", "not constants"),
        (H + "t = Cast<to=9>($1); y = Dropout(h, $0.5, t)", "training mode"),
        (H + "y = Relu<threshold=1.0>(h)", 'attribute "threshold"'),
        (H + "y = com.example.Relu(h)", "no such operator of com.example"),
        ("y = Gemm(x, W5x3)", "its weights take 5 values, and it is given 4"),
        ("y = Gemm(x, W4x3, W4)", "do not broadcast"),
        ("y = Relu(z); z = Gemm(x, W4x3)", "nothing before it gives"),
        ("y = Gemm(x, W4x3); y = Relu(x)", "two of its values"),
        ("y = Identity(x)", "no layer between"),
        ("w = ConstantOfShape(#4,200000000); y = Gemm(x, w)", "far more memory"),
        ("y = Expand(x, #1000000,1,4)", "past the limit"),
    ],
)
def test_what_snn_would_answer_differently_is_refused(body, words):
    onnx.save(graph(body), "m.onnx")
    assert words in refusal("m.onnx")


@pytest.mark.parametrize(
    "kind", [onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16, onnx.TensorProto.DOUBLE]
)
@pytest.mark.parametrize("raw", [False, True])
def test_weights_of_other_types(kind, raw):
    model = graph("w = Cast<to=1>(stored); y = MatMul(x, w)")
    weights = random(4, 3).astype(onnx.helper.tensor_dtype_to_np_dtype(kind))
    values = weights.tobytes() if raw else weights.astype(float).ravel()
    model.graph.initializer.append(onnx.helper.make_tensor("stored", kind, [4, 3], values, raw))
    onnx.save(model, "m.onnx")
    convert("m.onnx")
    assert_close(outputs(random(5, 4)), random(5, 4) @ weights.astype(float))


def test_a_model_that_gives_only_a_label_is_a_classifier():
    body = H + "a = ArgMax<axis=1, keepdims=0>(h); y = Gather(#9,7,5,3,1,-1, a)"
    onnx.save(graph(body, results="int64[?] y"), "m.onnx")
    assert "is a label" in convert("m.onnx")
    rows = random(20, 4)
    assert [int(line) for line in predict(rows).split()] == list(onnx_outputs("m.onnx", rows)[0])


def test_one_logit_is_cut_at_zero():
    onnx.save(graph("y = Gemm(x, W4x1)"), "m.onnx")
    convert("m.onnx", "--task", "classify")
    run("snnc", "export", "model.snn", "-o", "back.onnx")
    rows = random(100, 4)
    want = [str(int(logit > 0)) for logit in onnx_outputs("m.onnx", rows)[0].ravel()]
    assert list(onnx_outputs("back.onnx", rows)[1]) == want
    assert predict(rows).split() == want


def test_a_branch_that_is_not_needed_may_hold_anything():
    check(H + "z = Tan(h); y = Relu(h)", results="float[?,?] y, float[?,?] z")
    assert "(Tan)" in refusal("m.onnx", "--select", "z")


def save_outside(location: str, **entries: str) -> np.ndarray:
    """Writes folder/m.onnx, whose only weights lie at `location`, and returns what they should be."""
    model = graph("y = MatMul(x, W4x3)")
    tensor = model.graph.initializer[0]
    weights = numpy_helper.to_array(tensor)
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=value)
    Path("folder/inner").mkdir(parents=True, exist_ok=True)
    Path("folder/m.onnx").write_bytes(model.SerializeToString())
    return weights


def test_external_data_is_read_at_any_offset():
    weights = save_outside("inner/w.bin", offset="3")
    assert "inner/w.bin, which cannot be read" in refusal("folder/m.onnx")
    Path("folder/inner/w.bin").write_bytes(b"abc" + weights.tobytes()[:-1])
    assert "past the end" in refusal("folder/m.onnx")
    Path("folder/inner/w.bin").write_bytes(b"abc" + weights.tobytes())
    convert("folder/m.onnx")
    assert_close(outputs(random(2, 4)), random(2, 4) @ weights)


@pytest.mark.parametrize("location", ["../w.bin", "inner/../../w.bin", "{here}/w.bin", "link", "up/w.bin"])
def test_external_data_may_not_leave_the_folder(location):
    Path("w.bin").write_bytes(save_outside(location.format(here=Path.cwd())).tobytes())
    Path("folder/link").symlink_to("../w.bin")
    Path("folder/up").symlink_to("..")
    assert "outside the model's folder" in refusal("folder/m.onnx")


def test_a_tensor_must_have_the_data_that_its_shape_claims():
    model = graph("y = MatMul(x, W4x3)")
    for size, words in [(1 << 26, "and data for 12"), (1 << 60, "past the limit"), (-3, "negative")]:
        model.graph.initializer[0].dims[1] = size
        onnx.save(model, "m.onnx")
        assert words in refusal("m.onnx")
