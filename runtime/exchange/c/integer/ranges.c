/* What the data shows: the unit and the range of each column, and how large each of a network's values gets.
 */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "kernels/cpu/mode.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/machine.h"
#include "runtime/exchange/c/integer/quantize.h"

/* ---- Columns ---- */

/* The next row may lie outside the range of these, so it is widened by this share at each end. */
static const double MARGIN = 0.5;

/* A range of fewer loses more than 8-bit weights do. */
enum { FEWEST_COUNTS = 256 };

struct survey {
    struct int_column *columns; /* their ranges are in values, until they are counted */
    size_t count;
};

/* As far as the float or the double that held the value can tell. */
static bool is_whole_count(double value, double per_unit)
{
    const double count = value * per_unit;
    const bool was_float = fabs(value) <= FLT_MAX && (float)value == value;
    return fabs(count - round(count)) <= fabs(count) * (was_float ? FLT_EPSILON / 2 : 4 * DBL_EPSILON);
}

static snn_status survey_row(void *user, const double *inputs, const double *answers)
{
    const struct survey *survey = user;
    (void)answers;
    for (size_t i = 0; i < survey->count; i++) {
        struct int_column *column = &survey->columns[i];
        const double value = inputs[i];
        if (!isfinite(value))
            continue;
        column->low = value < column->low ? value : column->low;
        column->high = value > column->high ? value : column->high;
        if (fabs(value) <= INT32_MAX && value == (int32_t)value)
            continue;
        while (column->decimals < MOST_DECIMALS && !is_whole_count(value, column->per_unit))
            set_decimals(column, column->decimals + 1);
    }
    return SNN_OK;
}

/* If a third of the columns fill half of their common range, they all take that. It needs no margin. */
static bool share_range(struct int_column *columns, size_t count)
{
    struct int_column common = columns[0];
    for (size_t i = 1; i < count; i++) {
        common.low = fmin(common.low, columns[i].low);
        common.high = fmax(common.high, columns[i].high);
        if (columns[i].decimals > common.decimals)
            set_decimals(&common, columns[i].decimals);
    }
    size_t filling = 0;
    for (size_t i = 0; i < count; i++)
        filling += columns[i].high - columns[i].low >= (common.high - common.low) / 2;
    const bool shares = count >= PICTURE_COLUMNS && filling >= count / 3;
    for (size_t i = 0; shares && i < count; i++)
        columns[i] = common;
    return shares;
}

static void widen(struct int_column *column)
{
    const double margin = MARGIN * (column->high - column->low);
    column->low -= margin;
    column->high += margin;
}

/* The value at which an operation's input is `y`, before any smooth clipping. */
static double value_giving(const struct column_op *op, double y)
{
    const double logarithm = (y - op->shift) / op->gain;
    const double z = op->kind == COLUMN_OP_LOG ? copysign(expm1(fabs(logarithm)), logarithm) : y;
    return op->offset + z / op->scale;
}

/* No member tells wild values apart, so they must not make the column's unit coarse. */
static void cut_wild_values(const struct c_export *job, struct int_column *columns, double *limits)
{
    const size_t count = snn_model_inputs(job->model);
    double *lows = limits, *highs = limits + count;
    for (size_t i = 0; i < count; i++)
        lows[i] = highs[i] = NAN;
    for (const struct c_member *member = job->members; member < job->members + job->count; member++)
        for (uint32_t at = 0; at < member->view.stage.op_count; at++) {
            const struct column_op *op = &member->view.stage.ops[at];
            if (!scales_a_number(op))
                continue;
            const double limit = op->limit > 0 ? op->limit : INFINITY;
            const double ends[] = {value_giving(op, -limit), value_giving(op, limit)};
            lows[op->column] = fmin(lows[op->column], fmin(ends[0], ends[1]));
            highs[op->column] = fmax(highs[op->column], fmax(ends[0], ends[1]));
        }
    for (size_t i = 0; i < count; i++) {
        columns[i].low = fmin(fmax(columns[i].low, lows[i]), highs[i]);
        columns[i].high = fmin(fmax(columns[i].high, lows[i]), highs[i]);
    }
}

/* Gives up decimals until the range fits. */
static struct int_column fitted(struct int_column column)
{
    const double reach = fmax(fabs(column.low), fabs(column.high));
    while (column.decimals > -MOST_DECIMALS && reach * column.per_unit > INT32_MAX)
        set_decimals(&column, column.decimals - 1);
    return column;
}

static bool is_constant(const struct int_column *column)
{
    return column->low == column->high;
}

static bool is_coarse(const struct int_column *column)
{
    const struct int_column left = fitted(*column);
    return !is_constant(column) && left.decimals < column->decimals &&
           (left.high - left.low) * left.per_unit < FEWEST_COUNTS;
}

/* Names the first such column among those that the model heeds. */
static void notice_columns(const struct c_export *job, const struct int_column *columns,
                           bool (*is_such)(const struct int_column *column), const char *trouble)
{
    const struct input_stage *stage = &job->members->view.stage;
    uint32_t first = 0, count = 0;
    for (uint32_t at = column_op_count(stage); at-- > 0;) {
        const struct column_op op = column_op_at(stage, at);
        if (scales_a_number(&op) && op.scale != 0 && is_such(&columns[op.column])) {
            first = op.column;
            count++;
        }
    }
    const char *name = snn_model_input_name(job->model, first);
    char title[64] = "", others[32] = "";
    if (name)
        snprintf(title, sizeof title, " \"%.40s\"", name);
    if (count > 1)
        snprintf(others, sizeof others, " and %u more", count - 1);
    if (count)
        snni_notice(job->settings, "in[%u]%s%s: %s", first, title, others, trouble);
}

static void count_range(struct int_column *column)
{
    *column = fitted(*column);
    column->low = snni_int_nearest(floor(column->low * column->per_unit));
    column->high = snni_int_nearest(ceil(column->high * column->per_unit));
}

snn_status snni_int_choose_columns(const struct c_export *job, const struct links *data,
                                   struct int_column *columns)
{
    const struct input_stage *stage = &job->members->view.stage;
    struct survey survey = {columns, snn_model_inputs(job->model)};
    for (size_t i = 0; i < survey.count; i++)
        columns[i] = (struct int_column){0, 1, INFINITY, -INFINITY};
    TRY(snni_visit_rows(data, SIZE_MAX, survey_row, &survey));
    for (size_t i = 0; i < survey.count; i++)
        if (columns[i].low > columns[i].high)
            columns[i].low = columns[i].high = 0;

    const uint32_t first_column = column_op_at(stage, 0).column;
    const uint32_t like = stage->ops ? snni_c_like_columns(stage, 0) : stage->width;
    const bool shared = share_range(columns + first_column, like);
    for (size_t i = 0; i < survey.count; i++)
        if (!shared || i < first_column || i >= first_column + like)
            widen(&columns[i]);

    double *limits = snni_allocate(2 * survey.count, sizeof *limits);
    if (!limits)
        return SNN_ERROR_MEMORY;
    cut_wild_values(job, columns, limits);
    free(limits);
    notice_columns(job, columns, is_constant,
                   "its range on this data is one value, so the export takes no other");
    notice_columns(job, columns, is_coarse,
                   "32 bits hardly tell the values apart; subtract a constant before training");
    for (size_t i = 0; i < survey.count; i++)
        count_range(&columns[i]);
    return SNN_OK;
}

/* ---- A network's values ---- */

#define ENTRY(kind, name, label) [kind] = (kind) == OP_GATHER ? NULL : snni_cpu_##name,
static operation_fn *const operations[] = {FORWARD_OPERATIONS(ENTRY, CPU_ROW_ENTRY)};

/* The machine runs the unfused program, and each value has memory of its own. */
struct observer {
    struct int_member *member;
    struct machine machine;
    double rows;
};

static snn_status observe_row(void *user, const double *inputs, const double *answers)
{
    const struct observer *observer = user;
    const struct machine *machine = &observer->machine;
    const struct program *program = machine->program;
    const struct input_stage *stage = &observer->member->source->view.stage;
    (void)answers;
    encode_example(&(struct examples){inputs, *stage, .pitch = stage->columns, .type = VALUES_DOUBLE}, 0,
                   value_row(machine, program->ops[0].out, 0));
    const float_mode mode = enter_kernel_mode();
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++)
        operations[op->kind](machine, op, &(struct part){.rows = {0, 1}, .parts = 1});
    restore_mode(mode);

    for (uint16_t at = 1; at <= program->value_count; at++) {
        struct int_value *value = &observer->member->values[at];
        const float *row = value_row(machine, at, 0);
        for (uint32_t i = 0; i < program->values[at].width; i++) {
            if (!isfinite(row[i]))
                return snni_fail(SNN_ERROR_DATA, "the network gives no finite answer for a row of the data, "
                                                 "so that cannot show the ranges of its values");
            value->peak = fabsf(row[i]) > value->peak ? fabsf(row[i]) : value->peak;
            value->means[i] += row[i] / observer->rows;
        }
    }
    return SNN_OK;
}

/* Returns the floats of a row of all values. */
static size_t lay_out_values(struct program *program)
{
    size_t bytes = 0;
    program->rows = 1;
    for (struct value *value = program->values + 1; value <= program->values + program->value_count;
         value++) {
        lay_out_value(value, 1);
        value->buffer.offset = bytes;
        bytes += value->buffer.bytes;
    }
    return bytes / sizeof(float);
}

snn_status snni_int_observe(struct int_member *member, const struct links *data, size_t most)
{
    enum instructions instructions;
    TRY(snni_host_instructions("", &instructions));
    struct program *program = member->source->program;
    for (uint32_t at = 1; at <= program->layer_count; at++)
        program->layers[at].int8 = false; /* which would round the layer's inputs to 8 bits */
    const size_t floats = lay_out_values(program);
    float *weights = snni_allocate_aligned(lay_out_layers(program), sizeof(float));
    char *arena = snni_allocate_aligned(floats, sizeof(float));
    member->means = snni_allocate(floats, sizeof *member->means);
    snn_status status = SNN_ERROR_MEMORY;
    if (weights && arena && member->means) {
        for (uint32_t at = 1; at <= program->value_count; at++)
            member->values[at].means = member->means + program->values[at].buffer.offset / sizeof(float);
        snni_cpu_pack(program, member->source->view.weights, false, weights);
        struct observer observer = {member,
                                    {snni_cpu_kernels(instructions), program, program->layers,
                                     program->values, arena, .slots = {weights}},
                                    (double)smaller(most, data->data->rows)};
        status = snni_visit_rows(data, most, observe_row, &observer);
    }
    free(arena);
    free(weights);
    return status;
}
