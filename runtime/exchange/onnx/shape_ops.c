/* Operators that make constants, or change only a tensor's shape or type. */
#include "runtime/exchange/common/element.h"
#include "runtime/exchange/onnx/importer.h"

/* Stands in for a number of rows that is not fixed: a prime that no other size is a multiple of. */
#define ANY_BATCH 1073741827.0

/* A shape as ONNX sees it, with all the rows of a batch. */
struct sizes {
    int rank;
    double at[MAX_RANK];
};

static double batch_of(const struct call *call)
{
    return call->importer->batch ? (double)call->importer->batch : ANY_BATCH;
}

static struct sizes sizes_of(const struct call *call, const struct shape *shape)
{
    struct sizes sizes = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        sizes.at[axis] = (double)shape->dims[axis] * (axis == shape->rows_axis ? batch_of(call) : 1);
    return sizes;
}

static double sizes_span(const struct sizes *sizes, int first, int end)
{
    double all = 1;
    for (int axis = first; axis < end; axis++)
        all *= sizes->at[axis];
    return all;
}

/* The rows stay apart only along an axis that has as many elements before it as theirs had. A graph that
 * drops that axis works for one row at a time, which is all that snn needs. */
static snn_status reshape_to(struct call *call, struct sizes sizes)
{
    struct tensor *y = call->outputs;
    *y = *call->inputs[0];
    const struct shape old = y->shape;
    y->shape = (struct shape){.rank = sizes.rank, .rows_axis = NO_AXIS};
    for (int axis = 0; axis < sizes.rank && old.rows_axis != NO_AXIS && y->shape.rows_axis == NO_AXIS; axis++)
        if (fmod(sizes.at[axis], batch_of(call)) == 0 &&
            sizes_span(&sizes, 0, axis) == (double)shape_span(&old, 0, old.rows_axis)) {
            y->shape.rows_axis = axis;
            sizes.at[axis] /= batch_of(call);
        }
    const bool lost = old.rows_axis != NO_AXIS && y->shape.rows_axis == NO_AXIS;
    if (sizes_span(&sizes, 0, sizes.rank) != (double)y->count || (lost && call->importer->batch))
        return old.rows_axis == NO_AXIS ? malformed("%zu values do not fit its shape", y->count)
                                        : unsupported(MIXES_ROWS);
    for (int axis = 0; axis < sizes.rank; axis++) {
        if (!(sizes.at[axis] >= 1 && sizes.at[axis] == floor(sizes.at[axis])))
            return unsupported("it makes an empty or uneven shape");
        y->shape.dims[axis] = (size_t)sizes.at[axis];
    }
    return SNN_OK;
}

static snn_status sizes_from(const struct call *call, size_t input, struct sizes *sizes)
{
    struct tensor list;
    TRY(snni_onnx_list(call, "shape", input, &list));
    if (!list.numbers)
        return malformed("it has no shape");
    if (list.count > MAX_RANK)
        return unsupported("it makes more than %d axes", MAX_RANK);
    sizes->rank = (int)list.count;
    for (int axis = 0; axis < sizes->rank; axis++)
        sizes->at[axis] = isnan(list.numbers[axis]) ? batch_of(call) : list.numbers[axis];
    return SNN_OK;
}

static snn_status reshape(struct call *call)
{
    const struct sizes old = sizes_of(call, &call->inputs[0]->shape);
    struct sizes sizes = {0};
    int open = NO_AXIS;
    TRY(sizes_from(call, 1, &sizes));
    for (int axis = 0; axis < sizes.rank; axis++) {
        if (sizes.at[axis] == 0 && !int_attribute(call, "allowzero", 0) && axis < old.rank)
            sizes.at[axis] = old.at[axis];
        if (sizes.at[axis] == -1 && open == NO_AXIS)
            sizes.at[open = axis] = 1;
    }
    if (open != NO_AXIS)
        sizes.at[open] = sizes_span(&old, 0, old.rank) / sizes_span(&sizes, 0, sizes.rank);
    return reshape_to(call, sizes);
}

static snn_status flatten(struct call *call)
{
    const struct sizes old = sizes_of(call, &call->inputs[0]->shape);
    const int64_t given = int_attribute(call, "axis", 1);
    int axis = old.rank;
    if (given != old.rank)
        TRY(snni_onnx_axis((double)given, old.rank, &axis));
    return reshape_to(call, (struct sizes){2, {sizes_span(&old, 0, axis), sizes_span(&old, axis, old.rank)}});
}

static snn_status squeeze(struct call *call)
{
    const struct sizes old = sizes_of(call, &call->inputs[0]->shape);
    struct tensor list;
    int axes[MAX_RANK];
    bool listed[MAX_RANK] = {0};
    TRY(snni_onnx_list(call, "axes", 1, &list));
    TRY(snni_onnx_axes(&list, old.rank, axes, listed));
    struct sizes sizes = {0};
    for (int axis = 0; axis < old.rank; axis++)
        if (list.count ? !listed[axis] : old.at[axis] != 1)
            sizes.at[sizes.rank++] = old.at[axis];
    return reshape_to(call, sizes);
}

static snn_status unsqueeze(struct call *call)
{
    const struct sizes old = sizes_of(call, &call->inputs[0]->shape);
    struct tensor list;
    TRY(snni_onnx_list(call, "axes", 1, &list));
    if (list.count > (size_t)(MAX_RANK - old.rank))
        return unsupported("it makes more than %d axes", MAX_RANK);
    struct sizes sizes = {.rank = old.rank + (int)list.count};
    int axes[MAX_RANK];
    bool listed[MAX_RANK] = {0};
    TRY(snni_onnx_axes(&list, sizes.rank, axes, listed));
    for (int axis = 0, from = 0; axis < sizes.rank; axis++)
        sizes.at[axis] = listed[axis] ? 1 : old.at[from++];
    return reshape_to(call, sizes);
}

static int clamp_axis(int64_t given, int rank)
{
    return (int)fmin(fmax((double)given + (given < 0 ? rank : 0), 0), rank);
}

static snn_status shape_of(struct call *call)
{
    const struct shape *shape = &call->inputs[0]->shape;
    const struct sizes sizes = sizes_of(call, shape);
    const int first = clamp_axis(int_attribute(call, "start", 0), shape->rank);
    const int end = clamp_axis(int_attribute(call, "end", shape->rank), shape->rank);
    struct tensor *y = call->outputs;
    TRY(snni_tensor_create(call->region, vector_shape(end > first ? (size_t)(end - first) : 0), false, y));
    y->integer = true;
    for (int axis = first; axis < end; axis++) {
        const bool open = axis == shape->rows_axis && !call->importer->batch;
        if (open && shape->dims[axis] != 1)
            return unsupported(MIXES_ROWS);
        y->numbers[axis - first] = open ? NAN : sizes.at[axis];
    }
    return SNN_OK;
}

/* To the sizes in input number `input`. One that equals the batch is the rows' axis, if it can be. */
static snn_status broadcast(struct call *call, const struct tensor *x, size_t input)
{
    struct sizes sizes = {0};
    TRY(sizes_from(call, input, &sizes));
    struct shape shape = {.rank = sizes.rank, .rows_axis = NO_AXIS};
    for (int axis = 0; axis < sizes.rank; axis++) {
        const int own = axis + x->shape.rank - sizes.rank;
        const bool may_be_rows = !call->importer->batch || (own >= 0 && own == x->shape.rows_axis);
        if (sizes.at[axis] == batch_of(call) && may_be_rows && shape.rows_axis == NO_AXIS)
            sizes.at[shape.rows_axis = axis] = 1;
        if (!(sizes.at[axis] >= 0 && sizes.at[axis] <= MAX_PARAMETERS))
            return unsupported("it makes an axis of %.0f values", sizes.at[axis]);
        shape.dims[axis] = (size_t)sizes.at[axis];
    }
    TRY(snni_shape_broadcast(&shape, &x->shape));
    return snni_tensor_expand(call->region, x, &shape, call->outputs);
}

static snn_status expand(struct call *call)
{
    return broadcast(call, call->inputs[0], 1);
}

static snn_status constant_of_shape(struct call *call)
{
    const onnx_attribute *value = snni_onnx_attribute(call->node, "value");
    struct tensor fill;
    if (value && value->t)
        TRY(snni_onnx_read_tensor(call->importer, value->t, &fill));
    else
        TRY(snni_tensor_create(call->region, vector_shape(1), false, &fill));
    if (fill.count != 1)
        return malformed("it has %zu values to fill with", fill.count);
    fill.shape.rank = 0;
    return broadcast(call, &fill, 0);
}

/* A whole tensor is read only if something needs it. */
static snn_status constant(struct call *call)
{
    if (call->node->n_attribute != 1)
        return malformed("it has %zu values", call->node->n_attribute);
    const onnx_attribute *attribute = call->node->attribute[0];
    struct value *value = snni_onnx_value(call->importer, call->node->output[0]);
    struct tensor *y = call->outputs;
    if (value)
        value->stored = attribute->t;
    if (attribute->t)
        return SNN_OK;
    const bool integer = snni_onnx_attribute(call->node, "value_int");
    if (!integer && !snni_onnx_attribute(call->node, "value_float"))
        return snni_onnx_list(call, attribute->name, 0, y);
    TRY(snni_tensor_create(call->region, (struct shape){.rows_axis = NO_AXIS}, false, y));
    y->numbers[0] = integer ? (double)attribute->i : attribute->f;
    y->integer = integer;
    return SNN_OK;
}

static snn_status identity(struct call *call)
{
    call->outputs[0] = *call->inputs[0];
    return SNN_OK;
}

/* snn computes in float32, whatever kind of float the graph asks for. */
static snn_status cast(struct call *call)
{
    const struct tensor *x = call->inputs[0], *like = call->inputs[1];
    const struct element *to = like ? snni_element_named(like->integer ? "I64" : "F64")
                                    : snni_element_numbered(int_attribute(call, "to", 0));
    const bool integer = to && to->kind >= ELEMENT_SIGNED;
    const bool keeps_range = to && (!integer || (to->kind == ELEMENT_SIGNED && to->size >= 4));
    if (!to || (x->cells && (!keeps_range || (integer && !x->integer))) ||
        (!keeps_range && to->kind != ELEMENT_BOOL))
        return unsupported("it casts to a type that loses part of the value");
    struct tensor *y = call->outputs;
    TRY(snni_tensor_scale(call->region, x, 1, 0, y));
    y->integer = integer;
    for (size_t i = 0; y->numbers && i < y->count; i++) {
        const double number = y->numbers[i];
        y->numbers[i] = snni_element_round(to, number);
        if (like && integer && !x->integer && y->numbers[i] != number) /* 0.5 is 0, but as a boolean 1 */
            return unsupported("it casts to a type that loses part of the value");
    }
    call->importer->narrows |= x->cells && to->size < sizeof(float);
    return SNN_OK;
}

const struct onnx_op snni_onnx_shape_ops[] = {
    {"Constant", constant, 0, 0, 0, "value|value_float|value_floats|value_int|value_ints", false},
    {"ConstantOfShape", constant_of_shape, 0, 1, 1, "value", false},
    {"Shape", shape_of, 0, 1, 1, "start|end", false},
    {"Identity", identity, 0, 1, 1, "", true},
    {"ml.ZipMap", identity, 0, 1, 1, "classlabels_int64s|classlabels_strings", false},
    {"Cast", cast, 0, 1, 1, "to|saturate|round_mode", true},
    {"CastLike", cast, 0, 2, 2, "saturate|round_mode", true},
    {"Reshape", reshape, 0, 1, 2, "shape|allowzero", true},
    {"Flatten", flatten, 0, 1, 1, "axis", true},
    {"Squeeze", squeeze, 0, 1, 2, "axes", true},
    {"Unsqueeze", unsqueeze, 0, 1, 2, "axes", true},
    {"Expand", expand, 0, 2, 2, "", true},
    {0},
};
