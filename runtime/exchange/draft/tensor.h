/* Tensors as an importer sees them: what each element of one row would be, in terms of the layers so far.
 *
 * A cell is shift + scale * (a unit of a node). So slicing, joining, transposing, and arithmetic with
 * constants only rearrange cells, and cost the imported network nothing. A constant is a tensor of shifts. */
#ifndef SNN_RUNTIME_EXCHANGE_DRAFT_TENSOR_H
#define SNN_RUNTIME_EXCHANGE_DRAFT_TENSOR_H

#include <math.h>

#include "runtime/exchange/common/region.h"

#define unsupported(...) snni_fail(SNN_ERROR_UNSUPPORTED, __VA_ARGS__)
#define malformed(...) snni_fail(SNN_ERROR_FORMAT, __VA_ARGS__)

#define MIXES_ROWS "it mixes the rows of a batch, and snn answers each row on its own"
#define SPLITS_ROWS "it works on parts of a row, and snn on whole rows"

enum { MAX_RANK = 8, NO_AXIS = -1 };

struct shape {
    int rank;
    int rows_axis;         /* along which the rows of a batch follow each other, or NO_AXIS */
    size_t dims[MAX_RANK]; /* that axis has the share of one row: nearly always 1 */
};

struct cell {
    double shift, scale; /* with a scale of 0 it is a constant */
    uint32_t node, unit;
    bool biased; /* something was added to it, if only 0 */
};

struct tensor {
    struct shape shape;
    size_t count;
    bool integer;
    double *numbers;    /* of a constant */
    struct cell *cells; /* of any other; NULL in a constant */
};

static inline struct shape vector_shape(size_t count)
{
    return (struct shape){.rank = 1, .rows_axis = NO_AXIS, .dims = {count}};
}

/* The product of the dimensions from `first` up to `end`. */
static inline size_t shape_span(const struct shape *shape, int first, int end)
{
    size_t span = 1;
    for (int axis = first; axis < end; axis++)
        span *= shape->dims[axis];
    return span;
}

static inline struct cell tensor_cell(const struct tensor *tensor, size_t index)
{
    return tensor->cells ? tensor->cells[index] : (struct cell){.shift = tensor->numbers[index]};
}

static inline void tensor_set(const struct tensor *tensor, size_t index, struct cell cell)
{
    if (tensor->cells)
        tensor->cells[index] = cell;
    else
        tensor->numbers[index] = cell.shift;
}

static inline struct cell cell_scaled(struct cell cell, double scale, double shift)
{
    cell.shift = cell.shift * scale + shift;
    cell.scale *= scale;
    return cell;
}

struct batch_norm {
    const double *gains, *biases; /* either may be NULL */
    const double *means, *variances;
    double epsilon;
};

static inline struct cell cell_normalised(struct cell cell, const struct batch_norm *norm, size_t channel)
{
    const double scale =
        (norm->gains ? norm->gains[channel] : 1) / sqrt(norm->variances[channel] + norm->epsilon);
    return cell_scaled(cell, scale,
                       (norm->biases ? norm->biases[channel] : 0) - scale * norm->means[channel]);
}

/* Every result below is a new tensor, and may take the place of an argument. */

/* Of zeros: cells if it is `variable`, else numbers. */
snn_status snni_tensor_create(struct region *region, struct shape shape, bool variable,
                              struct tensor *tensor);

/* Element (i, j, ...) of the result is element first + i * strides[0] + j * strides[1] + ... of `x`. */
snn_status snni_tensor_pick(struct region *region, const struct tensor *x, struct shape shape, size_t first,
                            const ptrdiff_t *strides, struct tensor *y);

/* Axis i of the result is axis order[i] of `x`. */
snn_status snni_tensor_transpose(struct region *region, const struct tensor *x, const int *order,
                                 struct tensor *y);

/* x * scale + shift */
snn_status snni_tensor_scale(struct region *region, const struct tensor *x, double scale, double shift,
                             struct tensor *y);

/* All of `a` and then all of `b`, as a vector of cells. */
snn_status snni_tensor_join(struct region *region, const struct tensor *a, const struct tensor *b,
                            struct tensor *y);

/* Widens `shape` so that `other` broadcasts to it too, by NumPy's rule. */
snn_status snni_shape_broadcast(struct shape *shape, const struct shape *other);

/* To a shape that snni_shape_broadcast() has widened for `x`. */
snn_status snni_tensor_expand(struct region *region, const struct tensor *x, const struct shape *shape,
                              struct tensor *y);

#endif
