"""Corners of the operator specification: old and new opsets, open shapes, labels and types."""

import numpy as np
import onnx
import pytest
from harness import assert_close, convert, onnx_outputs, outputs, random, refusal
from onnx import numpy_helper
from test_onnx_import import H, check, graph

PLACE = H + "a = ArgMax<axis=1, keepdims=0>(h);"


def stored(model: onnx.ModelProto) -> list[np.ndarray]:
    return [numpy_helper.to_array(tensor) for tensor in model.graph.initializer]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            H + "r = Relu(h); y = ArgMax<axis=1, select_last_index=1>(r)",
            "(ArgMax): snn has it only as a label",
        ),
        (PLACE + "y = Gather(W6x2, a)", "only as a label"),
        (PLACE + "y = Gather<axis=1>(h, a)", "only as a label"),
        (PLACE + "y = Cast<to=9>(a)", "only as a label"),
        ("h = Gemm(x, W4x2000); e = Exp(h); s = ReduceSum(e, #1); d = Add(s, $1); y = Div(e, d)", "(Div)"),
        (H + "b = Cast<to=9>($1); c = CastLike($0.5, b); f = Cast<to=1>(c); y = Add(h, f)", "loses part"),
        (H + "y = Elu<alpha=2>(h)", '"alpha" has the wrong type'),
        (H + "y = Softmax<axis=1.0>(h)", '"axis" has the wrong type'),
        (H + "y = ReduceMean<axes=1>(h)", '"axes" has the wrong type'),
        (H + 'y = ai.onnx.ml.Normalizer<norm="L1">(h)', "after a softmax"),
        (H + "p = Softmax(h); y = ai.onnx.ml.Normalizer(p)", "after a softmax"),
        ("y = ai.onnx.ml.LinearRegressor<coefficients=[1.0, 2.0]>(x)", "2 coefficients"),
    ],
)
def test_lookalikes_are_refused(body, words):
    onnx.save(graph(body), "m.onnx")
    assert words in refusal("m.onnx")


def test_arithmetic_in_bytes_is_refused():
    model = graph("d = Add(x, x); f = Cast<to=1>(d); y = Gemm(f, W4x2)")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, "m.onnx")
    assert "wrap around" in refusal("m.onnx")


def test_clipped_integers_stay_integers():
    model = graph("c = Clip(x, #-3, #3); d = Div(c, #2); f = Cast<to=1>(d); y = Gemm(f, W4x2)")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.INT64
    onnx.save(model, "m.onnx")
    assert "(Div)" in refusal("m.onnx")


def test_a_small_file_cannot_ask_for_endless_work():
    sums = "".join(f"s{i} = ReduceSum(w);" for i in range(1000))
    onnx.save(graph("w = ConstantOfShape(#5000,5000);" + sums + "y = Gemm(x, W4x2)"), "m.onnx")
    assert "far more memory or work" in refusal("m.onnx")


def test_each_unit_may_have_its_own_slope():
    check(H + "r = PRelu(h, W6); y = Gemm(r, W6x2)")


@pytest.mark.parametrize(
    ("shape", "body", "sizes"),
    [
        ("N,M", "s = Mul(x, $2); y = Gemm<transB=1>(s, W3x4)", (5, 4)),
        ("", "y = MatMul(x, W4x3)", (5, 4)),
        ("N,S,4", "y = MatMul(x, W4x3)", (5, 1, 4)),
    ],
)
def test_sizes_may_be_left_open(shape, body, sizes):
    onnx.save(graph(body, shape=shape, results="float[] y"), "m.onnx")
    assert "has no fixed size: took" in convert("m.onnx")
    assert_close(outputs(random(*sizes)), onnx_outputs("m.onnx", random(*sizes))[0])


# ONNX Runtime loads neither of the next two opsets, so these follow the specification's formulas.


def test_opset_6_broadcasts_from_an_axis():
    model = graph("a = Add<broadcast=1, axis=1>(x, W2); f = Flatten(a); y = MatMul(f, W4x3)", 6, "N,2,2")
    onnx.save(model, "m.onnx")
    convert("m.onnx")
    shifts, weights = stored(model)
    rows = random(5, 2, 2)
    assert_close(outputs(rows), (rows + shifts[:, None]).reshape(5, 4) @ weights)


@pytest.mark.parametrize(("shape", "transposed"), [("N,1,4", 0), ("N,4,1", 1), ("4", 0), ("4", 1)])
def test_opset_29_gemm_takes_any_rank(shape, transposed):
    model = graph(f"y = Gemm<transA={transposed}>(x, W4x3, W3)", 29, shape)
    onnx.save(model, "m.onnx")
    convert("m.onnx")
    weights, biases = stored(model)
    assert_close(outputs(random(5, 4)), random(5, 4) @ weights + biases)
