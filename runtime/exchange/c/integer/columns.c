/* The input stage in integers. Whatever is a function of one number becomes a curve. */
#include <stdlib.h>

#include "format/base/numeric.h"
#include "runtime/exchange/c/embeddings.h"
#include "runtime/exchange/c/integer/quantize.h"

/* A column operation on its way into the program. */
struct encoding {
    const struct int_member *member;
    const struct input_stage *stage;
    struct column_op op; /* its width counts the like columns that share it */
    const float *table;
    const struct int_column *column;
    double unit;    /* of its inputs */
    uint32_t input; /* among them, that a curve is being fitted for */
};

static struct encoding encoding_at(const struct int_member *member, uint32_t at, uint32_t *next)
{
    const struct input_stage *stage = &member->source->view.stage;
    struct encoding e = {member, stage, column_op_at(stage, at), .unit = 1};
    e.table = stage->ops ? column_op_table(stage, &e.op) : NULL;
    e.column = &member->columns[e.op.column];
    const uint32_t like = stage->ops ? snni_c_like_columns(stage, at) : stage->width - at;
    uint32_t sharing = 1;
    while (sharing < like && same_unit_and_range(e.column, e.column + sharing))
        sharing++;
    e.op.width += sharing - 1;
    *next = at + sharing;
    return e;
}

static void begin(const struct encoding *e, enum int_routine routine, size_t other)
{
    const size_t gathered = e->member->values[e->member->source->program->ops[0].out].at;
    snni_int_begin(e->member->program, (struct int_entry){routine, e->op.column, other,
                                                          .to = gathered + e->op.first, e->op.width});
}

/* Adds a raw value, which may be missing. */
static void add_raw(const struct encoding *e, double value)
{
    snni_int_bits(e->member->program, (uint32_t)count_of(e->column, value));
}

/* ---- Curves ---- */

static double input_at(const void *user, double count)
{
    const struct encoding *e = user;
    return column_op_value(&e->op, e->table, count / e->column->per_unit, e->input) / e->unit;
}

/* Each of these functions only rises or only falls. */
static double curve_reach(struct encoding e)
{
    const double counts[] = {e.column->low, e.column->high, NAN};
    double reach = 0;
    for (e.input = 0; e.input < e.op.width; e.input++)
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            reach = fmax(reach, fabs(input_at(&e, counts[i])));
    return reach;
}

static void add_number(struct encoding e)
{
    begin(&e, INT_COLUMNS, 0);
    snni_int_curve(e.member->program, input_at, &e, e.column->low, e.column->high);
}

static double count_at_score(const struct encoding *e, double z)
{
    const double count = (e->op.offset + z / e->op.scale) * e->column->per_unit;
    const double whole = fabs(count - round(count)) < 1e-3 ? round(count) : count;
    return fmin(fmax(whole, e->column->low), e->column->high);
}

static void add_bins(struct encoding e)
{
    const float *starts = e.table + (size_t)BIN_STARTS * e.op.width;
    const float *slopes = e.table + (size_t)BIN_SLOPES * e.op.width;
    begin(&e, INT_BINS, 0);
    for (e.input = 0; e.input < e.op.width; e.input++)
        snni_int_curve(e.member->program, input_at, &e, count_at_score(&e, starts[e.input]),
                       count_at_score(&e, starts[e.input] + 1.0 / slopes[e.input]));
}

/* ---- Inputs from 0 to 1 ---- */

static double reach_of_one(struct encoding e)
{
    (void)e;
    return 1;
}

static void add_one_hot(struct encoding e)
{
    const enum column_op_kind kind = e.op.kind;
    begin(&e, INT_ONE_HOT, 0);
    add_raw(&e, kind == COLUMN_OP_ONE_HOT ? e.op.fill : NAN);
    for (uint32_t i = 0; i < e.op.width; i++)
        add_raw(&e, kind == COLUMN_OP_ONE_HOT    ? e.op.offset + i
                    : kind == COLUMN_OP_FREQUENT ? e.table[i]
                                                 : NAN);
    snni_int_short(e.member->program, 1 / e.unit);
}

/* What is left of whole turns, in 2^-64. */
static uint64_t fraction_of(double turns)
{
    const double fraction = turns - floor(turns);
    return fraction < 1 ? (uint64_t)ldexp(fraction, 64) : 0;
}

/* A day's first moment is a whole count. Half a count more keeps rounding from taking it to the day before.
 */
static void add_cycle(struct encoding e)
{
    const bool days = e.op.kind == COLUMN_OP_WEEKDAY;
    const double turns = e.op.scale / (days ? e.op.width : 1), per_count = turns / e.column->per_unit;
    const uint64_t rate = fraction_of(per_count);
    const uint64_t start = fraction_of((days ? per_count / 2 : 0) - e.op.offset * turns);
    begin(&e, INT_CYCLE, days);
    add_raw(&e, e.op.fill);
    snni_int_bits(e.member->program, (uint32_t)(rate >> 32));
    snni_int_bits(e.member->program, (uint32_t)rate);
    snni_int_bits(e.member->program, (uint32_t)(start >> 32));
    snni_int_short(e.member->program, 1 / e.unit);
}

/* ---- Lookups ---- */

static double lookup_reach(struct encoding e)
{
    const struct lookup *lookup = lookup_of(e.stage, &e.op);
    double reach = 0;
    for (uint32_t entry = 0; entry < lookup->entries; entry++)
        for (uint32_t i = 0; i < e.op.width; i++)
            reach =
                fmax(reach, fabsf(e.table[entry_start(lookup, e.op.width, entry) + LOOKUP_KEY_WORDS + i]));
    return reach;
}

/* It rounds up, so that a count on the edge of a cell, as a category or a midnight is, falls within it. */
static void add_axis(const struct int_member *member, const struct lookup_axis *axis)
{
    enum { MOST_SHIFT = 62 };
    const double per_unit = member->columns[axis->column].per_unit, start = axis->offset * per_unit;
    const double first = snni_int_nearest(ceil(start)), per_count = fmax(axis->scale / per_unit, 0);
    int shift = 0;
    while (shift < MOST_SHIFT && ldexp(per_count, shift) < 0x1p30)
        shift++;
    snni_int_long(member->program, first);
    snni_int_long(member->program, axis->cells);
    snni_int_long(member->program, ceil(ldexp(per_count, shift)));
    snni_int_long(member->program, ceil(ldexp(fmax(first - start, 0) * per_count, shift)));
    snni_int_long(member->program, shift);
}

static void add_lookup(struct encoding e)
{
    struct int_program *program = e.member->program;
    const struct lookup *lookup = lookup_of(e.stage, &e.op);
    struct byte_writer keys = {0}, embeddings = {0};
    snni_put_embeddings(e.stage, &e.op, &keys, &embeddings);
    program->entries.failed |= keys.failed || embeddings.failed;

    e.op.column = lookup->axes[0].column;
    begin(&e, INT_LOOKUP, lookup->axes[1].column);
    add_axis(e.member, &lookup->axes[0]);
    add_axis(e.member, &lookup->axes[1]);
    snni_int_long(program, lookup->entries);
    for (struct byte_reader listed = read_bytes(keys.bytes, keys.size); listed.left;) {
        const uint64_t cells = snni_get_u64(&listed) - 1;
        snni_int_bits(program, (uint32_t)(cells / KEY_RADIX));
        snni_int_bits(program, (uint32_t)(cells % KEY_RADIX));
    }
    for (struct byte_reader listed = read_bytes(embeddings.bytes, embeddings.size); listed.left;)
        snni_int_short(program, snni_get_f32(&listed) / e.unit);
    free(keys.bytes);
    free(embeddings.bytes);
}

/* ---- The stage ---- */

struct encoder {
    double (*reach)(struct encoding e); /* the largest magnitude of its inputs */
    void (*add)(struct encoding e);
};

static const struct encoder encoder_scale = {curve_reach, add_number},
                            encoder_clip = {curve_reach, add_number}, encoder_log = {curve_reach, add_number},
                            encoder_bins = {curve_reach, add_bins},
                            encoder_one_hot = {reach_of_one, add_one_hot},
                            encoder_missing = {reach_of_one, add_one_hot},
                            encoder_frequent = {reach_of_one, add_one_hot},
                            encoder_cycle = {reach_of_one, add_cycle},
                            encoder_weekday = {reach_of_one, add_cycle},
                            encoder_lookup = {lookup_reach, add_lookup};

#define ENCODER(kind, name) [kind] = &encoder_##name,
static const struct encoder *const encoders[] = {COLUMN_OPS(ENCODER)};

/* The largest weight on the operation's inputs; or 1 for all operations, if more than dense layers read them.
 */
static double largest_weight(const struct encoding *e)
{
    const struct c_member *source = e->member->source;
    const struct program *program = source->program;
    const uint16_t gathered = program->ops[0].out;
    double largest = 0;
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++) {
        if (op->in != gathered && op->other != gathered)
            continue;
        if (op->kind != OP_DENSE)
            return 1;
        const struct layer *layer = &program->layers[op->layer];
        for (size_t unit = 0; unit < layer->fan_out; unit++)
            for (size_t i = e->op.first; i < e->op.first + e->op.width; i++)
                largest =
                    fmax(largest, fabsf(source->view.weights[layer->source + unit * layer->fan_in + i]));
    }
    return gathered == program->output ? 1 : largest;
}

/* Each operation's unit is the smaller, the larger its weights. Those then fill their 8 bits alike, whatever
 * the scales of the columns, and the inputs' 16 bits hold the differences. */
void snni_int_add_input_stage(struct int_member *member)
{
    const uint32_t count = column_op_count(&member->source->view.stage);
    double largest_effect = 0;
    for (uint32_t at = 0; at < count;) {
        const struct encoding e = encoding_at(member, at, &at);
        largest_effect = fmax(largest_effect, encoders[e.op.kind]->reach(e) * largest_weight(&e));
    }
    const double common = member->values[member->source->program->ops[0].out].unit = unit_for(largest_effect);
    for (uint32_t at = 0; at < count;) {
        struct encoding e = encoding_at(member, at, &at);
        const double weight = largest_weight(&e);
        e.unit = weight > 0 ? common / weight : unit_for(encoders[e.op.kind]->reach(e));
        for (uint32_t i = 0; i < e.op.width; i++)
            member->input_units[e.op.first + i] = e.unit;
        encoders[e.op.kind]->add(e);
    }
}
