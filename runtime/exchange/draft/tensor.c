#include "runtime/exchange/draft/tensor.h"

#include <string.h>

#include "format/base/numeric.h"
#include "format/model/graph.h"

snn_status snni_tensor_create(struct region *region, struct shape shape, bool variable, struct tensor *tensor)
{
    /* Empty axes count as 1, so that no product of dimensions can overflow later. */
    double extent = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        extent *= (double)larger(shape.dims[axis], 1);
    const int limit = variable ? MAX_WIDTH : MAX_PARAMETERS;
    if (extent > limit)
        return snni_fail(SNN_ERROR_LIMIT, "a %s of %.0f values is past the limit of %d",
                         variable ? "row" : "tensor", extent, limit);
    struct tensor created = {.shape = shape, .count = shape_span(&shape, 0, shape.rank)};
    if (variable)
        TAKE(region, created.cells, created.count);
    else
        TAKE(region, created.numbers, created.count);
    *tensor = created;
    return SNN_OK;
}

snn_status snni_tensor_pick(struct region *region, const struct tensor *x, struct shape shape, size_t first,
                            const ptrdiff_t *strides, struct tensor *y)
{
    struct tensor picked;
    TRY(snni_tensor_create(region, shape, x->cells, &picked));
    picked.integer = x->integer;
    size_t place[MAX_RANK] = {0};
    ptrdiff_t from = (ptrdiff_t)first;
    for (size_t i = 0; i < picked.count; i++) {
        tensor_set(&picked, i, tensor_cell(x, (size_t)from));
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++place[axis] < shape.dims[axis])
                break;
            from -= strides[axis] * (ptrdiff_t)place[axis];
            place[axis] = 0;
        }
    }
    *y = picked;
    return SNN_OK;
}

snn_status snni_tensor_transpose(struct region *region, const struct tensor *x, const int *order,
                                 struct tensor *y)
{
    struct shape shape = x->shape;
    ptrdiff_t strides[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = x->shape.dims[order[axis]];
        strides[axis] = (ptrdiff_t)shape_span(&x->shape, order[axis] + 1, shape.rank);
        if (order[axis] == x->shape.rows_axis)
            shape.rows_axis = axis;
    }
    return snni_tensor_pick(region, x, shape, 0, strides, y);
}

snn_status snni_tensor_scale(struct region *region, const struct tensor *x, double scale, double shift,
                             struct tensor *y)
{
    struct tensor scaled;
    TRY(snni_tensor_create(region, x->shape, x->cells, &scaled));
    scaled.integer = x->integer;
    for (size_t i = 0; i < scaled.count; i++)
        tensor_set(&scaled, i, cell_scaled(tensor_cell(x, i), scale, shift));
    *y = scaled;
    return SNN_OK;
}

/* With axes of 1 in front. */
static struct shape with_rank(const struct shape *shape, int rank)
{
    const int added = rank - shape->rank;
    struct shape longer = {rank, shape->rows_axis == NO_AXIS ? NO_AXIS : shape->rows_axis + added, {0}};
    for (int axis = 0; axis < rank; axis++)
        longer.dims[axis] = axis < added ? 1 : shape->dims[axis - added];
    return longer;
}

snn_status snni_tensor_join(struct region *region, const struct tensor *a, const struct tensor *b,
                            struct tensor *y)
{
    struct tensor joined;
    TRY(snni_tensor_create(region, vector_shape(a->count + b->count), true, &joined));
    for (size_t i = 0; i < joined.count; i++)
        joined.cells[i] = i < a->count ? tensor_cell(a, i) : tensor_cell(b, i - a->count);
    *y = joined;
    return SNN_OK;
}

snn_status snni_shape_broadcast(struct shape *shape, const struct shape *other)
{
    const int rank = shape->rank > other->rank ? shape->rank : other->rank;
    const struct shape a = with_rank(shape, rank), b = with_rank(other, rank);
    if (a.rows_axis != NO_AXIS && b.rows_axis != NO_AXIS && a.rows_axis != b.rows_axis)
        return unsupported(MIXES_ROWS);
    *shape = a;
    shape->rows_axis = a.rows_axis == NO_AXIS ? b.rows_axis : a.rows_axis;
    for (int axis = 0; axis < rank; axis++) {
        const bool a_repeats = a.dims[axis] == 1 && axis != a.rows_axis;
        const bool b_repeats = b.dims[axis] == 1 && axis != b.rows_axis;
        const bool alike = a.dims[axis] == b.dims[axis] && (axis == a.rows_axis) == (axis == b.rows_axis);
        if (!a_repeats && !b_repeats && !alike)
            return axis == shape->rows_axis
                       ? unsupported("it treats the rows of a batch differently")
                       : malformed("sizes of %zu and %zu do not broadcast", a.dims[axis], b.dims[axis]);
        shape->dims[axis] = a_repeats ? b.dims[axis] : a.dims[axis];
    }
    return SNN_OK;
}

snn_status snni_tensor_expand(struct region *region, const struct tensor *x, const struct shape *shape,
                              struct tensor *y)
{
    const struct shape own = with_rank(&x->shape, shape->rank);
    if (!memcmp(own.dims, shape->dims, (size_t)own.rank * sizeof *own.dims)) {
        *y = *x;
        y->shape = *shape;
        return SNN_OK;
    }
    ptrdiff_t strides[MAX_RANK] = {0};
    for (int axis = 0; axis < own.rank; axis++)
        strides[axis] = own.dims[axis] == 1 ? 0 : (ptrdiff_t)shape_span(&own, axis + 1, own.rank);
    return snni_tensor_pick(region, x, *shape, 0, strides, y);
}
