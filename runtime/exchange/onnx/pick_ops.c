/* Operators that pick, join and reorder cells. */
#include "format/base/numeric.h"
#include "runtime/exchange/onnx/importer.h"

/* An axis within a row. */
static snn_status inner_axis(const struct tensor *x, double given, int *axis)
{
    TRY(snni_onnx_axis(given, x->shape.rank, axis));
    return *axis == x->shape.rows_axis ? unsupported(MIXES_ROWS) : SNN_OK;
}

static snn_status transpose(struct call *call)
{
    const struct tensor *x = call->inputs[0];
    struct tensor list;
    int order[MAX_RANK];
    bool listed[MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        order[axis] = x->shape.rank - 1 - axis;
    TRY(snni_onnx_list(call, "perm", 1, &list));
    if (list.numbers && list.count != (size_t)x->shape.rank)
        return malformed("it orders %zu axes of %d", list.count, x->shape.rank);
    TRY(snni_onnx_axes(&list, x->shape.rank, order, listed));
    return snni_tensor_transpose(call->region, x, order, call->outputs);
}

/* `count` places along `axis`, `step` apart. */
static snn_status take_range(struct region *region, const struct tensor *x, int axis, size_t first,
                             size_t count, ptrdiff_t step, struct tensor *y)
{
    struct shape shape = x->shape;
    ptrdiff_t strides[MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++)
        strides[i] = (ptrdiff_t)shape_span(&x->shape, i + 1, shape.rank);
    first *= (size_t)strides[axis];
    strides[axis] *= step;
    shape.dims[axis] = count;
    return snni_tensor_pick(region, x, shape, first, strides, y);
}

static snn_status slice_axis(struct call *call, int axis, double start, double end, double step)
{
    struct tensor *y = call->outputs;
    if (axis == y->shape.rows_axis) {
        const double batch = call->importer->batch ? (double)call->importer->batch : INT32_MAX;
        const bool all = start == 0 && step == 1 && !(end < batch * (double)y->shape.dims[axis]);
        return all ? SNN_OK : unsupported(MIXES_ROWS);
    }
    if (isnan(start) || isnan(end) || !(fabs(step) >= 1))
        return unsupported("its range is not a fixed one");
    const double size = (double)y->shape.dims[axis], last = step < 0 ? size - 1 : size;
    start = fmin(fmax(start + (start < 0 ? size : 0), 0), last);
    end = fmin(fmax(end + (end < 0 ? size : 0), step < 0 ? -1 : 0), last);
    const size_t count = (size_t)fmax(ceil((floor(end) - floor(start)) / trunc(step)), 0);
    return take_range(call->region, y, axis, count ? (size_t)start : 0, count,
                      count > 1 ? (ptrdiff_t)step : 1, y);
}

static snn_status slice(struct call *call)
{
    struct tensor starts, ends, axes, steps;
    TRY(snni_onnx_list(call, "starts", 1, &starts));
    TRY(snni_onnx_list(call, "ends", 2, &ends));
    TRY(snni_onnx_list(call, "axes", 3, &axes));
    TRY(snni_onnx_list(call, "steps", 4, &steps));
    const size_t count = starts.count;
    if (count > MAX_RANK || ends.count != count || (axes.numbers && axes.count != count) ||
        (steps.numbers && steps.count != count))
        return malformed("its starts, ends, axes and steps do not go together");
    call->outputs[0] = *call->inputs[0];
    for (size_t i = 0; i < count; i++) {
        int axis = 0;
        TRY(snni_onnx_axis(axes.numbers ? axes.numbers[i] : (double)i, call->inputs[0]->shape.rank, &axis));
        TRY(slice_axis(call, axis, starts.numbers[i], ends.numbers[i], steps.numbers ? steps.numbers[i] : 1));
    }
    return SNN_OK;
}

static snn_status split(struct call *call)
{
    const struct tensor *x = call->inputs[0];
    const size_t parts = call->node->n_output;
    struct tensor sizes;
    int axis = 0;
    TRY(inner_axis(x, (double)int_attribute(call, "axis", 0), &axis));
    TRY(snni_onnx_list(call, "split", 1, &sizes));
    if (sizes.count && sizes.count != parts)
        return malformed("it has %zu sizes for %zu outputs", sizes.count, parts);
    const size_t whole = x->shape.dims[axis];
    size_t first = 0;
    for (size_t i = 0; i < parts; i++) {
        const double size =
            sizes.count ? sizes.numbers[i] : (double)smaller(divide_up(whole, parts), whole - first);
        if (!(size >= 0 && size <= (double)(whole - first)))
            return malformed("its parts are larger than the whole");
        TRY(take_range(call->region, x, axis, first, (size_t)size, 1, &call->outputs[i]));
        first += (size_t)size;
    }
    return first == whole ? SNN_OK : malformed("its parts are smaller than the whole");
}

/* Copies `length` places of `x` along `axis`, from `from` on, to those from `to` on of the `size` in `y`. */
static void copy_places(const struct tensor *x, int axis, size_t from, size_t length, const struct tensor *y,
                        size_t to, size_t size)
{
    const size_t outer = shape_span(&x->shape, 0, axis),
                 inner = shape_span(&x->shape, axis + 1, x->shape.rank);
    for (size_t o = 0; inner && length && o < outer; o++)
        for (size_t i = 0; i < length * inner; i++)
            tensor_set(y, (o * size + to) * inner + i,
                       tensor_cell(x, (o * x->shape.dims[axis] + from) * inner + i));
}

static snn_status gather_along(struct call *call, int axis, const struct tensor *indices)
{
    const struct tensor *x = call->inputs[0];
    const int added = indices->shape.rank - 1;
    if (indices->cells || indices->shape.rows_axis != NO_AXIS || x->shape.rank + added > MAX_RANK)
        return unsupported("it looks values up by the input, as an embedding does");
    struct shape shape = {.rows_axis = x->shape.rows_axis + (x->shape.rows_axis > axis ? added : 0)};
    for (int i = 0; i < x->shape.rank; i++)
        for (int k = 0; k < (i == axis ? indices->shape.rank : 1); k++)
            shape.dims[shape.rank++] = i == axis ? indices->shape.dims[k] : x->shape.dims[i];
    struct tensor *y = call->outputs;
    TRY(snni_tensor_create(call->region, shape, x->cells, y));
    y->integer = x->integer;
    const double size = (double)x->shape.dims[axis];
    for (size_t i = 0; i < indices->count; i++) {
        const double index = floor(indices->numbers[i]);
        if (!(index >= -size && index < size))
            return malformed("it takes place %.0f of %.0f", index, size);
        copy_places(x, axis, (size_t)(index < 0 ? index + size : index), 1, y, i, indices->count);
    }
    return SNN_OK;
}

static snn_status gather(struct call *call)
{
    int axis = 0;
    TRY(inner_axis(call->inputs[0], (double)int_attribute(call, "axis", 0), &axis));
    return gather_along(call, axis, call->inputs[1]);
}

static snn_status extract_features(struct call *call)
{
    struct tensor indices = *call->inputs[1];
    indices.shape = vector_shape(indices.count);
    int axis = 0;
    TRY(inner_axis(call->inputs[0], -1, &axis));
    TRY(gather_along(call, axis, &indices));
    if (axis == 0)
        call->outputs->shape = (struct shape){2, NO_AXIS, {1, indices.count}};
    return SNN_OK;
}

static snn_status concat(struct call *call)
{
    struct shape shape = call->inputs[0]->shape;
    int axis = 0;
    bool variable = false;
    TRY(inner_axis(call->inputs[0], (double)int_attribute(call, "axis", 1), &axis));
    shape.dims[axis] = 0;
    for (size_t i = 0; i < call->node->n_input; i++) {
        const struct shape *part = &call->inputs[i]->shape;
        bool fits = part->rank == shape.rank && part->rows_axis == shape.rows_axis;
        for (int other = 0; other < shape.rank; other++)
            fits &= other == axis || part->dims[other] == shape.dims[other];
        if (!fits)
            return unsupported("its inputs differ along an axis that it does not join");
        shape.dims[axis] += part->dims[axis];
        variable |= call->inputs[i]->cells != NULL;
    }
    TRY(snni_tensor_create(call->region, shape, variable, call->outputs));
    call->outputs->integer = call->inputs[0]->integer;
    for (size_t i = 0, to = 0; i < call->node->n_input; to += call->inputs[i++]->shape.dims[axis])
        copy_places(call->inputs[i], axis, 0, call->inputs[i]->shape.dims[axis], call->outputs, to,
                    shape.dims[axis]);
    return SNN_OK;
}

const struct onnx_op snni_onnx_pick_ops[] = {
    {"Transpose", transpose, 0, 1, 1, "perm", true},
    {"Slice", slice, 0, 1, 5, "starts|ends|axes", false},
    {"Split", split, 0, 1, 2, "axis|split|num_outputs", false},
    {"Gather", gather, 0, 2, 2, "axis", false},
    {"ml.ArrayFeatureExtractor", extract_features, 0, 2, 2, "", false},
    {"Concat", concat, 0, 1, ANY_NUMBER, "axis", false},
    {0},
};
