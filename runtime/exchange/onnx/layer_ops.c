/* Operators that become layers. */
#include "format/base/numeric.h"
#include "runtime/exchange/onnx/importer.h"

/* ---- Matmuls ---- */

/* One of the two is a row, and the other a constant matrix or vector. The row's axis `axis` is summed over.
 */
static snn_status multiply_row(struct call *call, const struct tensor *a, const struct tensor *b,
                               struct tensor *y)
{
    if (a->shape.rank == 0 || b->shape.rank == 0)
        return malformed("it multiplies by a scalar");
    if (!a->cells == !b->cells)
        return unsupported("exactly one of its two factors must be a constant");
    const struct tensor *x = a->cells ? a : b, *weights = a->cells ? b : a;
    struct shape shape = x->shape;
    const int axis = a->cells || shape.rank == 1 ? shape.rank - 1 : shape.rank - 2;
    if (axis == shape.rows_axis || weights->shape.rows_axis != NO_AXIS)
        return unsupported(MIXES_ROWS);
    if (weights->shape.rank > 2 || shape.dims[axis] != x->count || x->integer)
        return unsupported("it is not one matrix of floats applied to the whole of a row");
    const size_t fan_in = weights->shape.dims[a->cells ? 0 : weights->shape.rank - 1];
    if (fan_in != x->count || fan_in == 0)
        return malformed("its weights take %zu values, and it is given %zu", fan_in, x->count);

    const size_t outputs = weights->count / fan_in;
    const struct matrix matrix = {weights->numbers, outputs, a->cells ? 1 : fan_in, a->cells ? outputs : 1};
    TRY(snni_draft_dense(call->importer->draft, x, matrix, y));
    shape.dims[axis] = outputs;
    if (weights->shape.rank == 1) { /* the axis goes, and all the others are 1 */
        shape.rank--;
        shape.rows_axis -= shape.rows_axis > axis;
    }
    y->shape = shape;
    return SNN_OK;
}

static snn_status matmul(struct call *call)
{
    return multiply_row(call, call->inputs[0], call->inputs[1], call->outputs);
}

/* output = output `operation` x, where x may not widen the output. */
static snn_status combine_into_output(struct call *call, enum arithmetic operation, const struct tensor *x)
{
    const size_t count = call->outputs->count;
    TRY(snni_onnx_arithmetic(call->importer, operation, call->outputs, x, call->outputs));
    return call->outputs->count == count ? SNN_OK
                                         : malformed("its gains or biases are wider than its result");
}

static snn_status swap_last_axes(struct region *region, struct tensor *x)
{
    const int last = x->shape.rank - 1;
    int order[MAX_RANK] = {0};
    for (int axis = 0; last > 0 && axis <= last; axis++)
        order[axis] = axis < last - 1 ? axis : 2 * last - 1 - axis;
    return snni_tensor_transpose(region, x, order, x);
}

static snn_status gemm(struct call *call)
{
    struct tensor a = *call->inputs[0], b = *call->inputs[1], c, *y = call->outputs;
    const bool any_rank = call->importer->opset >= 29; /* of the first factor */
    if ((a.shape.rank != 2 && !any_rank) || b.shape.rank != 2)
        return malformed("its factors have %d and %d axes, and need 2", a.shape.rank, b.shape.rank);
    if (int_attribute(call, "transA", 0))
        TRY(swap_last_axes(call->region, &a));
    if (int_attribute(call, "transB", 0))
        TRY(swap_last_axes(call->region, &b));
    TRY(multiply_row(call, &a, &b, y));
    TRY(snni_tensor_scale(call->region, y, float_attribute(call, "alpha", 1), 0, y));
    if (!call->inputs[2] || float_attribute(call, "beta", 1) == 0)
        return SNN_OK;
    TRY(snni_tensor_scale(call->region, call->inputs[2], float_attribute(call, "beta", 1), 0, &c));
    return combine_into_output(call, ADD, &c);
}

/* ---- Activations ---- */

static snn_status apply(struct call *call, const struct tensor *x, struct node node)
{
    if (x->cells)
        return snni_draft_apply(call->importer->draft, x, node, call->outputs);
    if (!snni_onnx_op(call->node)->smooth)
        return unsupported("snn has that layer only for values that depend on the input");
    TRY(snni_tensor_create(call->region, x->shape, false, call->outputs));
    snni_onnx_evaluate(&node, x->numbers, x->count, call->outputs->numbers);
    return SNN_OK;
}

/* outer * activation(inner * x) */
static snn_status activate(struct call *call, snn_activation activation, float constant, double inner,
                           double outer)
{
    struct tensor x;
    TRY(snni_tensor_scale(call->region, call->inputs[0], inner, 0, &x));
    struct node node = snni_activation_node(activation);
    node.constant = constant;
    TRY(apply(call, &x, node));
    return snni_tensor_scale(call->region, call->outputs, outer, 0, call->outputs);
}

static snn_status same_activation(struct call *call)
{
    const snn_activation activation = (snn_activation)call->variant;
    return activate(call, activation, float_attribute(call, "alpha", usual_constant(activation)), 1, 1);
}

/* Celu and Swish are ELU and SiLU with both axes stretched. */
static snn_status stretched(struct call *call)
{
    const snn_activation activation = (snn_activation)call->variant;
    const double alpha = float_attribute(call, "alpha", 1),
                 stretch = activation == SNN_ELU ? alpha : 1 / alpha;
    if (!(alpha > 0))
        return unsupported("its alpha is not above 0");
    return activate(call, activation, usual_constant(activation), 1 / stretch, stretch);
}

/* A factor that all units share stays the frequency, so that the weights learn at the pace that they did. A
 * cosine is the sine of a quarter of a turn later. */
static snn_status wave(struct call *call)
{
    const struct tensor *angles = call->inputs[0];
    float frequency = angles->cells && angles->count ? (float)angles->cells[0].scale : 1;
    for (size_t i = 0; angles->cells && i < angles->count; i++)
        if ((float)angles->cells[i].scale != frequency || !isnormal(frequency) || frequency < 0)
            frequency = 1;
    struct tensor x;
    TRY(snni_tensor_scale(call->region, angles, 1.0 / frequency, call->variant * PI / 2 / frequency, &x));
    struct node node = snni_activation_node(SNN_SIN);
    node.constant = frequency;
    return apply(call, &x, node);
}

static snn_status selu(struct call *call)
{
    const bool rounded = call->importer->opset < 6;
    return activate(call, SNN_ELU, float_attribute(call, "alpha", rounded ? 1.6732F : 1.67326319F), 1,
                    float_attribute(call, "gamma", rounded ? 1.0507F : 1.05070102F));
}

static snn_status gelu(struct call *call)
{
    const int form = snni_onnx_word(call, "approximate", "none|tanh");
    if (form < 0)
        return unsupported("snn does not know its approximation");
    return activate(call, form ? SNN_GELU_TANH : SNN_GELU, 0, 1, 1);
}

/* snn's leaky ReLU has one slope for all units. With several it is relu(x) - slopes * relu(-x). */
static snn_status prelu(struct call *call)
{
    const struct tensor *slopes = call->inputs[1];
    if (slopes->cells || slopes->count == 0)
        return unsupported("its slopes are not constants");
    bool shared = true;
    for (size_t i = 1; i < slopes->count; i++)
        shared &= slopes->numbers[i] == slopes->numbers[0];
    if (shared)
        return activate(call, SNN_LEAKY_RELU, (float)slopes->numbers[0], 1, 1);
    TRY(activate(call, SNN_RELU, 0, -1, -1));
    TRY(combine_into_output(call, MULTIPLY, slopes));
    const struct tensor below_zero = *call->outputs;
    TRY(activate(call, SNN_RELU, 0, 1, 1));
    return combine_into_output(call, ADD, &below_zero);
}

static snn_status dropout(struct call *call)
{
    struct tensor ratio, training;
    TRY(snni_onnx_list(call, "", 1, &ratio));
    TRY(snni_onnx_list(call, "", 2, &training));
    const float share = ratio.count ? (float)ratio.numbers[0] : float_attribute(call, "ratio", 0.5F);
    if (training.count && training.numbers[0] != 0 && share != 0)
        return unsupported(
            "it is in training mode, so the model's answers are random: export it after eval()");
    call->outputs[0] = *call->inputs[0];
    if (!(share > 0 && share < 1) || !call->inputs[0]->cells)
        return SNN_OK;
    return apply(call, call->inputs[0], bare_node(&snni_dropout_layer, share));
}

/* ---- Softmax and norms ---- */

/* The node's axis, alone or with all after it, must span a row. */
static snn_status check_spans_row(const struct call *call, int64_t otherwise, bool with_later)
{
    const struct tensor *x = call->inputs[0];
    int axis = 0;
    TRY(snni_onnx_axis((double)int_attribute(call, "axis", otherwise), x->shape.rank, &axis));
    const int end = with_later ? x->shape.rank : axis + 1;
    if (x->shape.rows_axis >= axis && x->shape.rows_axis < end)
        return unsupported(MIXES_ROWS);
    if (shape_span(&x->shape, axis, end) != x->count)
        return unsupported(SPLITS_ROWS);
    return SNN_OK;
}

static snn_status softmax(struct call *call)
{
    const bool flattens = call->importer->opset < 13;
    TRY(check_spans_row(call, flattens ? 1 : -1, flattens));
    return apply(
        call, call->inputs[0],
        snni_usual_node(call->variant == LINK_SOFTMAX ? &snni_softmax_layer : &snni_log_softmax_layer));
}

/* The variant says whether it takes the mean out. */
static snn_status norm(struct call *call)
{
    const float epsilon = float_attribute(call, "epsilon", 1e-5F);
    TRY(check_spans_row(call, -1, true));
    if (!(epsilon > 0))
        return unsupported("its epsilon is not above 0");
    TRY(apply(call, call->inputs[0],
              bare_node(call->variant ? &snni_layer_norm_layer : &snni_rms_norm_layer, epsilon)));
    TRY(combine_into_output(call, MULTIPLY, call->inputs[1]));
    return call->inputs[2] ? combine_into_output(call, ADD, call->inputs[2]) : SNN_OK;
}

/* With stored statistics it only scales and shifts. Its channels lie along axis 1. */
static snn_status batch_norm(struct call *call)
{
    const struct tensor *x = call->inputs[0];
    if (int_attribute(call, "training_mode", 0) || (call->node->n_output > 1 && *call->node->output[1]))
        return unsupported("it is in training mode, which mixes the rows of a batch: export it after eval()");
    if (x->shape.rows_axis == 1)
        return unsupported(MIXES_ROWS);
    const int end = x->shape.rank > 2 && int_attribute(call, "spatial", 1) ? 2 : x->shape.rank;
    const size_t channels = shape_span(&x->shape, 1, end), inner = shape_span(&x->shape, end, x->shape.rank);
    for (size_t i = 1; i < 5; i++) {
        if (call->inputs[i]->cells)
            return unsupported("its statistics are not constants");
        if (call->inputs[i]->count != channels)
            return malformed("it has statistics for %zu channels, and is given %zu", call->inputs[i]->count,
                             channels);
    }
    const struct batch_norm norm = {call->inputs[1]->numbers, call->inputs[2]->numbers,
                                    call->inputs[3]->numbers, call->inputs[4]->numbers,
                                    float_attribute(call, "epsilon", 1e-5F)};
    TRY(snni_tensor_create(call->region, x->shape, x->cells, call->outputs));
    for (size_t i = 0; i < x->count; i++)
        tensor_set(call->outputs, i, cell_normalised(tensor_cell(x, i), &norm, i / inner % channels));
    return SNN_OK;
}

const struct onnx_op snni_onnx_layer_ops[] = {
    {"Gemm", gemm, 0, 2, 3, "alpha|beta|transA|transB|broadcast", false},
    {"MatMul", matmul, 0, 2, 2, "", false},
    {"Relu", same_activation, SNN_RELU, 1, 1, "", false},
    {"LeakyRelu", same_activation, SNN_LEAKY_RELU, 1, 1, "alpha", false},
    {"PRelu", prelu, 0, 2, 2, "", false},
    {"Elu", same_activation, SNN_ELU, 1, 1, "alpha", false},
    {"Selu", selu, 0, 1, 1, "alpha|gamma", false},
    {"Celu", stretched, SNN_ELU, 1, 1, "alpha", false},
    {"Tanh", same_activation, SNN_TANH, 1, 1, "", true},
    {"Sigmoid", same_activation, SNN_SIGMOID, 1, 1, "", true},
    {"Softplus", same_activation, SNN_SOFTPLUS, 1, 1, "", true},
    {"Exp", same_activation, SNN_EXP, 1, 1, "", true},
    {"Sin", wave, 0, 1, 1, "", true},
    {"Cos", wave, 1, 1, 1, "", true},
    {"Swish", stretched, SNN_SILU, 1, 1, "alpha", true},
    {"Gelu", gelu, 0, 1, 1, "approximate", true},
    {"Dropout", dropout, 0, 1, 3, "ratio|seed|is_test", false},
    {"Softmax", softmax, LINK_SOFTMAX, 1, 1, "axis", true},
    {"LogSoftmax", softmax, LINK_LOG_SOFTMAX, 1, 1, "axis", true},
    {"LayerNormalization", norm, true, 2, 3, "axis|epsilon|stash_type", false},
    {"RMSNormalization", norm, false, 2, 2, "axis|epsilon|stash_type", false},
    {"BatchNormalization", batch_norm, 0, 5, 5, "epsilon|momentum|spatial|is_test|training_mode", false},
    {0},
};
