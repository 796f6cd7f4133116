/* Operators that test for categories and missing values. On source columns they become operations of the
 * input stage; later in a network snn has nothing like them. */
#include "format/base/numeric.h"
#include "runtime/exchange/onnx/importer.h"

static snn_status raw_column(const struct draft *draft, struct cell cell, struct column_op *op)
{
    if (cell.scale == 0 || cell.node != RAW)
        return unsupported("snn can do that only to a column of the input");
    const struct column_op *read = &draft->sources[cell.unit].op;
    *op = (struct column_op){read->kind, read->column,
                             .offset = read->kind == COLUMN_OP_SCALE ? 0 : read->offset, .scale = 1,
                             .fill = read->fill};
    return SNN_OK;
}

/* Changes `cell` to give `value` where its column is missing. */
static snn_status fill_missing(struct draft *draft, struct cell *cell, double value)
{
    struct column_op op;
    TRY(raw_column(draft, *cell, &op));
    const double unscaled = (value - cell->shift) / cell->scale;
    if (op.kind == COLUMN_OP_MISSING || (op.kind == COLUMN_OP_ONE_HOT && unscaled != 0 && unscaled != 1))
        return unsupported("snn cannot fill missing values in that way");
    op.fill = unscaled;
    if (op.kind == COLUMN_OP_ONE_HOT)
        op.fill = unscaled == 1 ? op.offset : NAN;
    struct cell filled;
    TRY(snni_draft_source(draft, op, &filled));
    if (draft->sources[cell->unit].op.limit > 0) {
        const struct source *limited = &draft->sources[cell->unit];
        draft->sources[filled.unit] = (struct source){limited->op, .shift = limited->shift};
        draft->sources[filled.unit].op.fill = op.fill;
        if (column_is_wild(&limited->op, op.fill))
            return unsupported("it fills missing values with one that it clips elsewhere");
    }
    cell->unit = filled.unit;
    return SNN_OK;
}

static snn_status is_nan(struct call *call)
{
    struct draft *draft = call->importer->draft;
    const struct tensor *x = call->inputs[0];
    TRY(snni_tensor_create(call->region, x->shape, true, call->outputs));
    call->outputs->integer = true;
    for (size_t i = 0; i < x->count; i++) {
        struct column_op op;
        TRY(raw_column(draft, tensor_cell(x, i), &op));
        if (op.kind == COLUMN_OP_SCALE && isnan(op.fill))
            TRY(snni_draft_source(draft, (struct column_op){.column = op.column, .kind = COLUMN_OP_MISSING},
                                  &call->outputs->cells[i]));
    }
    return SNN_OK;
}

static snn_status choose(struct draft *draft, struct cell condition, struct cell yes, struct cell no,
                         struct cell *y)
{
    *y = condition.shift != 0 && condition.scale == 0 ? yes : no;
    if (condition.scale == 0)
        return SNN_OK;
    struct column_op asked, other;
    TRY(raw_column(draft, condition, &asked));
    if (yes.scale == 0 && no.scale == 0) {
        *y = cell_scaled(condition, yes.shift - no.shift, no.shift);
        return SNN_OK;
    }
    if (asked.kind != COLUMN_OP_MISSING || yes.scale != 0 || raw_column(draft, no, &other) != SNN_OK ||
        other.column != asked.column)
        return unsupported("it chooses by the input, which snn does only to fill missing values");
    return isnan(yes.shift) && other.kind == COLUMN_OP_SCALE && isnan(other.fill)
               ? SNN_OK
               : fill_missing(draft, y, yes.shift);
}

/* Broadcasts the inputs into `parts`, and makes an output of their shape. */
static snn_status align(struct call *call, size_t count, struct tensor *parts)
{
    struct shape shape = call->inputs[0]->shape;
    bool variable = false;
    for (size_t i = 1; i < count; i++)
        TRY(snni_shape_broadcast(&shape, &call->inputs[i]->shape));
    for (size_t i = 0; i < count; i++) {
        TRY(snni_tensor_expand(call->region, call->inputs[i], &shape, &parts[i]));
        variable |= parts[i].cells != NULL;
    }
    return snni_tensor_create(call->region, shape, variable, call->outputs);
}

static snn_status where(struct call *call)
{
    struct tensor parts[3];
    TRY(align(call, COUNT_OF(parts), parts));
    call->outputs->integer = parts[1].integer;
    for (size_t i = 0; i < call->outputs->count; i++) {
        struct cell cell;
        TRY(choose(call->importer->draft, tensor_cell(&parts[0], i), tensor_cell(&parts[1], i),
                   tensor_cell(&parts[2], i), &cell));
        tensor_set(call->outputs, i, cell);
    }
    return SNN_OK;
}

static snn_status impute(struct call *call)
{
    struct draft *draft = call->importer->draft;
    struct tensor values, *y = call->outputs;
    TRY(snni_onnx_list(call, "imputed_value_floats", 1, &values));
    TRY(snni_tensor_scale(call->region, call->inputs[0], 1, 0, y));
    if (!isnan(float_attribute(call, "replaced_value_float", 0)) || !y->cells ||
        (values.count != 1 && values.count != y->count))
        return unsupported("snn fills only the NaNs of the input, with a value for each column");
    for (size_t i = 0; i < y->count; i++) {
        struct column_op op;
        TRY(raw_column(draft, y->cells[i], &op));
        if (op.kind == COLUMN_OP_SCALE && isnan(op.fill))
            TRY(fill_missing(draft, &y->cells[i], values.numbers[i % values.count]));
    }
    return SNN_OK;
}

static snn_status compare(struct draft *draft, struct cell a, struct cell b, struct cell *y)
{
    *y = (struct cell){.shift = a.shift == b.shift};
    if (a.scale == 0 && b.scale == 0)
        return SNN_OK;
    const struct cell column = a.scale != 0 ? a : b, value = a.scale != 0 ? b : a;
    struct column_op op;
    TRY(raw_column(draft, column, &op));
    if (value.scale != 0 || !isfinite(value.shift) || column.scale != 1 || column.shift != 0 ||
        op.kind != COLUMN_OP_SCALE || draft->sources[column.unit].op.limit > 0 ||
        value.shift != floor(value.shift))
        return unsupported("snn compares only a column of the input with a whole number");
    op.kind = COLUMN_OP_ONE_HOT;
    op.offset = value.shift;
    return snni_draft_source(draft, op, y);
}

static snn_status equal(struct call *call)
{
    struct tensor parts[2];
    TRY(align(call, COUNT_OF(parts), parts));
    call->outputs->integer = true;
    for (size_t i = 0; i < call->outputs->count; i++) {
        struct cell cell;
        TRY(compare(call->importer->draft, tensor_cell(&parts[0], i), tensor_cell(&parts[1], i), &cell));
        tensor_set(call->outputs, i, cell);
    }
    return SNN_OK;
}

const struct onnx_op snni_onnx_column_ops[] = {
    {"IsNaN", is_nan, 0, 1, 1, "", false},
    {"Equal", equal, 0, 2, 2, "broadcast", false},
    {"Where", where, 0, 3, 3, "", false},
    {"ml.Imputer", impute, 0, 1, 1, "imputed_value_floats|replaced_value_float", false},
    {0},
};
