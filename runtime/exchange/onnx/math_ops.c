/* Arithmetic. All of it works on constants; on cells, only what a dense network can hold. */
#include <float.h>

#include "runtime/exchange/onnx/importer.h"

#define NO_SUCH_LAYER "it is not part of an activation or a norm that snn has"

static double calculate(enum arithmetic operation, double a, double b)
{
    switch (operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    case POWER:
        return pow(a, b);
    case MAXIMUM:
        return a > b || isnan(a) ? a : b;
    case MINIMUM:
        break;
    }
    return a < b || isnan(a) ? a : b;
}

static snn_status on_constants(struct region *region, enum arithmetic operation, const struct tensor *a,
                               const struct tensor *b, struct tensor *y)
{
    TRY(snni_tensor_create(region, a->shape, false, y));
    for (size_t i = 0; i < y->count; i++) {
        const double result = calculate(operation, a->numbers[i], b->numbers[i]);
        const bool times_one = operation == MULTIPLY && (a->numbers[i] == 1 || b->numbers[i] == 1);
        if (a->integer && isnan(result) && !times_one)
            return unsupported("it computes with the number of rows");
        y->numbers[i] = a->integer ? trunc(result) : result;
    }
    return SNN_OK;
}

static snn_status by_constant(struct region *region, enum arithmetic operation, const struct tensor *x,
                              const struct tensor *factors, struct tensor *y)
{
    TRY(snni_tensor_create(region, x->shape, true, y));
    for (size_t i = 0; i < y->count; i++)
        y->cells[i] = cell_scaled(x->cells[i], calculate(operation, 1, factors->numbers[i]), 0);
    return SNN_OK;
}

static snn_status on_cells(struct importer *importer, enum arithmetic operation, const struct tensor *a,
                           struct tensor *b, struct tensor *y)
{
    if (a->integer && importer->wraps && operation != MAXIMUM && operation != MINIMUM)
        return unsupported("it computes in integers that may wrap around, and snn in floats");
    if (operation == SUBTRACT)
        TRY(snni_tensor_scale(importer->region, b, -1, 0, b));
    if (operation == ADD || operation == SUBTRACT)
        return snni_draft_add(importer->draft, a, b, y);
    const struct tensor *variable = a->cells ? a : b, *constant = a->cells ? b : a;
    if (constant->cells || operation == POWER || (operation == DIVIDE && (b->cells || a->integer)))
        return unsupported(NO_SUCH_LAYER);
    if (operation == MULTIPLY || operation == DIVIDE)
        return by_constant(importer->region, operation, variable, constant, y);
    return snni_draft_clip(importer->draft, variable, operation == MAXIMUM ? constant : NULL,
                           operation == MINIMUM ? constant : NULL, y);
}

snn_status snni_onnx_arithmetic(struct importer *importer, enum arithmetic operation, const struct tensor *a,
                                const struct tensor *b, struct tensor *y)
{
    struct shape shape = a->shape;
    struct tensor left, right;
    TRY(snni_shape_broadcast(&shape, &b->shape));
    TRY(snni_tensor_expand(importer->region, a, &shape, &left));
    TRY(snni_tensor_expand(importer->region, b, &shape, &right));
    TRY(left.cells || right.cells ? on_cells(importer, operation, &left, &right, y)
                                  : on_constants(importer->region, operation, &left, &right, y));
    y->integer = left.integer;
    return SNN_OK;
}

static snn_status arithmetic(struct call *call)
{
    struct tensor *y = call->outputs;
    *y = *call->inputs[0];
    for (size_t i = 1; i < call->node->n_input; i++)
        TRY(snni_onnx_arithmetic(call->importer, (enum arithmetic)call->variant, y, call->inputs[i], y));
    return SNN_OK;
}

/* Before opset 7, `axis` may say where the second operand starts within the first. */
static snn_status binary(struct call *call)
{
    const struct tensor *a = call->inputs[0];
    struct tensor b = *call->inputs[1];
    if (snni_onnx_attribute(call->node, "axis") && int_attribute(call, "broadcast", 0)) {
        int axis = 0;
        TRY(snni_onnx_axis((double)int_attribute(call, "axis", 0), a->shape.rank, &axis));
        while (axis + b.shape.rank < a->shape.rank)
            b.shape.dims[b.shape.rank++] = 1;
    }
    return snni_onnx_arithmetic(call->importer, (enum arithmetic)call->variant, a, &b, call->outputs);
}

static snn_status mean(struct call *call)
{
    TRY(arithmetic(call));
    return snni_tensor_scale(call->region, call->outputs, 1.0 / (double)call->node->n_input, 0,
                             call->outputs);
}

static snn_status negate(struct call *call)
{
    return snni_tensor_scale(call->region, call->inputs[0], -1, 0, call->outputs);
}

static snn_status clip_to(struct call *call, const struct tensor *low, const struct tensor *high,
                          double least, double most)
{
    const struct tensor defaults[] = {{.shape.rows_axis = NO_AXIS, .count = 1, .numbers = &least},
                                      {.shape.rows_axis = NO_AXIS, .count = 1, .numbers = &most}};
    struct tensor *y = call->outputs;
    low = low ? low : &defaults[0];
    high = high ? high : &defaults[1];
    const bool scalars = y->cells && low->numbers && high->numbers && low->count == 1 && high->count == 1;
    if (scalars && *high->numbers > 0 && *high->numbers < FLT_MAX && *low->numbers == -*high->numbers &&
        snni_draft_has_only_columns(call->importer->draft, y))
        return snni_draft_limit_columns(call->importer->draft, y, *high->numbers, y);
    if (scalars)
        return snni_draft_clip(call->importer->draft, y, low, high, y);
    TRY(snni_onnx_arithmetic(call->importer, MAXIMUM, y, low, y));
    return snni_onnx_arithmetic(call->importer, MINIMUM, y, high, y);
}

static snn_status clip(struct call *call)
{
    call->outputs[0] = *call->inputs[0];
    return clip_to(call, call->inputs[1], call->inputs[2], float_attribute(call, "min", -FLT_MAX),
                   float_attribute(call, "max", FLT_MAX));
}

static snn_status hard_sigmoid(struct call *call)
{
    TRY(snni_tensor_scale(call->region, call->inputs[0], float_attribute(call, "alpha", 0.2F),
                          float_attribute(call, "beta", 0.5F), call->outputs));
    return clip_to(call, NULL, NULL, 0, 1);
}

static snn_status scaler(struct call *call)
{
    struct tensor offset, scale, *y = call->outputs;
    TRY(snni_onnx_list(call, "offset", 1, &offset));
    TRY(snni_onnx_list(call, "scale", 1, &scale));
    *y = *call->inputs[0];
    y->integer = false;
    if (offset.count)
        TRY(snni_onnx_arithmetic(call->importer, SUBTRACT, y, &offset, y));
    return scale.count ? snni_onnx_arithmetic(call->importer, MULTIPLY, y, &scale, y) : SNN_OK;
}

enum function { SQRT, RECIPROCAL, ERF, LOG };

static double reciprocal(double x)
{
    return 1 / x;
}

static snn_status function_of_constant(struct call *call)
{
    static double (*const functions[])(double) = {sqrt, reciprocal, erf, log};
    const struct tensor *x = call->inputs[0];
    if (x->cells)
        return unsupported(NO_SUCH_LAYER);
    TRY(snni_tensor_create(call->region, x->shape, false, call->outputs));
    for (size_t i = 0; i < x->count; i++)
        call->outputs->numbers[i] = functions[call->variant](x->numbers[i]);
    return SNN_OK;
}

enum reduction { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX };

/* A sum of cells is a dense layer of one unit. */
static snn_status reduce_all(struct call *call, const struct tensor *x, struct tensor *y)
{
    const double share = call->variant == REDUCE_MEAN ? 1 / (double)x->count : 1;
    if (x->integer || (x->cells && call->variant == REDUCE_MAX))
        return unsupported(NO_SUCH_LAYER);
    if (x->cells)
        return snni_draft_dense(call->importer->draft, x, (struct matrix){&share, 1, 0, 0}, y);
    TRY(snni_tensor_create(call->region, vector_shape(1), false, y));
    double result = call->variant == REDUCE_MAX ? -INFINITY : 0;
    for (size_t i = 0; i < x->count; i++)
        result = calculate(call->variant == REDUCE_MAX ? MAXIMUM : ADD, result, x->numbers[i]);
    y->numbers[0] = result * share;
    return SNN_OK;
}

static snn_status reduce(struct call *call)
{
    const struct tensor *x = call->inputs[0];
    struct tensor list;
    int axes[MAX_RANK];
    bool listed[MAX_RANK] = {0};
    TRY(snni_onnx_list(call, "axes", 1, &list));
    TRY(snni_onnx_axes(&list, x->shape.rank, axes, listed));
    call->outputs[0] = *x;
    if (list.count == 0 && int_attribute(call, "noop_with_empty_axes", 0))
        return SNN_OK;
    struct shape shape = {.rows_axis = NO_AXIS};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const bool reduced = listed[axis] || list.count == 0;
        if (axis == x->shape.rows_axis && reduced)
            return unsupported(MIXES_ROWS);
        if (!reduced && x->shape.dims[axis] != 1)
            return unsupported(SPLITS_ROWS);
        shape.rows_axis = axis == x->shape.rows_axis ? shape.rank : shape.rows_axis;
        if (!reduced || int_attribute(call, "keepdims", 1))
            shape.dims[shape.rank++] = 1;
    }
    TRY(reduce_all(call, x, call->outputs));
    call->outputs->shape = shape;
    return SNN_OK;
}

const struct onnx_op snni_onnx_math_ops[] = {
    {"Add", binary, ADD, 2, 2, "broadcast|axis", true},
    {"Sub", binary, SUBTRACT, 2, 2, "broadcast|axis", true},
    {"Mul", binary, MULTIPLY, 2, 2, "broadcast|axis", true},
    {"Div", binary, DIVIDE, 2, 2, "broadcast|axis", true},
    {"Pow", binary, POWER, 2, 2, "broadcast|axis", true},
    {"Sum", arithmetic, ADD, 1, ANY_NUMBER, "", true},
    {"Mean", mean, ADD, 1, ANY_NUMBER, "", true},
    {"Max", arithmetic, MAXIMUM, 1, ANY_NUMBER, "", false},
    {"Min", arithmetic, MINIMUM, 1, ANY_NUMBER, "", false},
    {"Neg", negate, 0, 1, 1, "", true},
    {"Clip", clip, 0, 1, 3, "min|max", false},
    {"HardSigmoid", hard_sigmoid, 0, 1, 1, "alpha|beta", false},
    {"ml.Scaler", scaler, 0, 1, 1, "offset|scale", true},
    {"Sqrt", function_of_constant, SQRT, 1, 1, "", true},
    {"Reciprocal", function_of_constant, RECIPROCAL, 1, 1, "", true},
    {"Erf", function_of_constant, ERF, 1, 1, "", true},
    {"Log", function_of_constant, LOG, 1, 1, "", true},
    {"ReduceSum", reduce, REDUCE_SUM, 1, 2, "axes|keepdims|noop_with_empty_axes", true},
    {"ReduceMean", reduce, REDUCE_MEAN, 1, 2, "axes|keepdims|noop_with_empty_axes", true},
    /* It has kinks, but a softmax that it steadies has none. */
    {"ReduceMax", reduce, REDUCE_MAX, 1, 2, "axes|keepdims|noop_with_empty_axes", true},
    {0},
};
