/* A network in integers: weights of 8 or 16 bits with a scale for each unit, and values of 16. */
#include <stdlib.h>

#include "format/base/int8.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/pointwise.h"
#include "runtime/exchange/c/integer/quantize.h"
#include "runtime/plan/passes.h"

enum {
    HEADROOM = 4,           /* a value saturates at so many times its peak on the data */
    WIDEST_SOFTMAX = 65536, /* whose sum fits 32 bits */
};

snn_status snni_int_check_network(const struct c_member *member)
{
    const struct program *program = member->program;
    if (program->fourier.octaves || snni_graph_has_grid(member->view.graph))
        return snni_fail(SNN_ERROR_UNSUPPORTED,
                         "the layer %s needs more than the 16 bits that --integer gives a value; leave it "
                         "out of the .net file, or export with --weights int8 in place of --integer",
                         program->fourier.octaves ? "fourier" : "hash_grid");
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
        if (op->kind == OP_SOFTMAX && program->values[op->out].width > WIDEST_SOFTMAX)
            return snni_fail(SNN_ERROR_UNSUPPORTED,
                             "--integer takes a softmax of up to %d classes; export with --weights int8 in "
                             "its place",
                             WIDEST_SOFTMAX);
    return SNN_OK;
}

/* A buffer's size counts many bytes for each number, so that its alignment wastes none. */
void snni_int_place_values(struct int_member *member)
{
    enum { GRAIN = 1024 };
    const struct program *program = member->source->program;
    struct buffer buffers[MAX_NODES + 1], *order[MAX_NODES];
    for (uint32_t at = 0; at < program->op_count; at++) {
        const struct op *op = &program->ops[at];
        buffers[op->out] =
            (struct buffer){(size_t)program->values[op->out].width * GRAIN, .first = at, .last = at};
        buffers[op->in].last = buffers[op->other].last = at;
        order[at] = &buffers[op->out];
    }
    const size_t end = snni_arena_place(order, program->op_count, 0) / GRAIN;
    member->program->values = larger(member->program->values, end);
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
        member->values[op->out].at = buffers[op->out].offset / GRAIN;
}

/* An operation on its way into the program. */
struct lowered {
    const struct int_member *member;
    struct int_program *program;
    const struct op *op;
    const struct int_value *in, *other;
    struct int_value *out; /* its unit suits its peak, unless the operation knows better */
    uint32_t fan_in, width;
    const float *weights, *biases; /* or NULL */
    float *row;                    /* room for `fan_in` weights */
};

static void begin(const struct lowered *l, enum int_routine routine, size_t other)
{
    snni_int_begin(l->program, (struct int_entry){routine, l->in->at, other, .to = l->out->at, l->width});
}

/* These two add a unit's weights and its factor, and leave the weights in the row as they were rounded. */
static void add_8_bits(const struct lowered *l)
{
    const float scale = int8_scale(l->row, l->fan_in);
    snni_int_factor(l->program, scale * l->in->unit / l->out->unit);
    for (size_t k = 0; k < l->fan_in; k++) {
        const int8_t code = int8_code(l->row[k], scale);
        snni_put_u8(&l->program->constants[BYTES], (uint8_t)code);
        l->row[k] = (float)code * scale;
    }
}

static void add_16_bits(const struct lowered *l)
{
    const double scale = unit_for(LARGEST_CODE * (double)int8_scale(l->row, l->fan_in));
    snni_int_factor(l->program, 256 * scale * l->in->unit / l->out->unit);
    for (size_t k = 0; k < l->fan_in; k++) {
        const double code = round(l->row[k] / scale);
        snni_int_short(l->program, code);
        l->row[k] = (float)(code * scale);
    }
}

/* The unit of one of a dense layer's inputs, in that of their value. */
static double relative_unit(const struct lowered *l, size_t input)
{
    const bool gathered = l->op->in == l->member->source->program->ops[0].out;
    return gathered ? l->member->input_units[input] / l->in->unit : 1;
}

/* What rounding its weights does to a unit's sum on an average row is taken out of its bias. */
static void lower_dense(const struct lowered *l)
{
    const bool wide = l->member->bits == BITS_16;
    begin(l, wide ? INT_DENSE_16 : INT_DENSE, l->fan_in);
    for (size_t unit = 0; unit < l->width; unit++) {
        const float *weights = l->weights + unit * l->fan_in;
        for (size_t k = 0; k < l->fan_in; k++)
            l->row[k] = (float)(weights[k] * relative_unit(l, k));
        (wide ? add_16_bits : add_8_bits)(l);
        double bias = l->biases ? l->biases[unit] : 0;
        for (size_t k = 0; k < l->fan_in; k++)
            bias += (weights[k] - l->row[k] / relative_unit(l, k)) * l->in->means[k];
        snni_int_long(l->program, bias / l->out->unit);
    }
}

static double activation_at(const void *user, double count)
{
    const struct lowered *l = user;
    const struct pointwise *pointwise = &l->op->pointwise;
    return activate(pointwise->activation, pointwise->alpha, (float)(count * l->in->unit)).value /
           l->out->unit;
}

static void lower_pointwise(const struct lowered *l)
{
    const snn_activation activation = l->op->pointwise.activation;
    if (activation == SNN_SIGMOID || activation == SNN_TANH || activation == SNN_SIN)
        l->out->unit = unit_for(1);
    begin(l, INT_POINTWISE, 0);
    snni_int_curve(l->program, activation_at, l, -LARGEST_COUNT, LARGEST_COUNT);
}

static void lower_add(const struct lowered *l)
{
    begin(l, INT_ADD, l->other->at);
    snni_int_factor(l->program, l->in->unit / l->out->unit);
    snni_int_factor(l->program, l->other->unit / l->out->unit);
}

static double times(const void *factor, double count)
{
    return count * *(const double *)factor;
}

static void add_copy(const struct lowered *l, const struct int_value *part, size_t first, size_t width)
{
    const double factor = part->unit / l->out->unit;
    snni_int_begin(l->program, (struct int_entry){INT_POINTWISE, part->at, .to = l->out->at + first, width});
    snni_int_curve(l->program, times, &factor, -LARGEST_COUNT, LARGEST_COUNT);
}

static void lower_concat(const struct lowered *l)
{
    l->out->unit = fmax(l->in->unit, l->other->unit);
    add_copy(l, l->in, 0, l->fan_in);
    add_copy(l, l->other, l->fan_in, l->width - l->fan_in);
}

static void lower_norm(const struct lowered *l)
{
    begin(l, INT_NORM, l->op->kind == OP_NORM);
    for (size_t i = 0; i < l->width; i++) {
        snni_int_factor(l->program, l->weights[i] * 0x1p-12 / l->out->unit);
        snni_int_long(l->program, l->biases ? l->biases[i] / l->out->unit : 0);
    }
    snni_int_long(l->program, 0x1p4 * sqrtf(l->op->constant) / l->in->unit);
}

static void lower_rms_norm(const struct lowered *l)
{
    lower_norm(l);
}

static double exponential_at(const void *user, double count)
{
    return exp(count * ((const struct lowered *)user)->in->unit) * FULL_COUNT;
}

static double logarithm_at(const void *user, double count)
{
    return log(count / FULL_COUNT) / ((const struct lowered *)user)->out->unit;
}

/* The exponential's curve starts where it rounds to 0, so that unlikely classes add nothing to the sum. */
static void lower_softmax(const struct lowered *l)
{
    begin(l, l->op->logarithm ? INT_LOG_SOFTMAX : INT_SOFTMAX, 0);
    snni_int_curve(l->program, exponential_at, l, fmax(log(0.4 / FULL_COUNT) / l->in->unit, -UINT16_MAX), 0);
    if (!l->op->logarithm) {
        l->out->unit = unit_for(1);
        return;
    }
    snni_int_curve(l->program, logarithm_at, l, FULL_COUNT, (double)FULL_COUNT * l->width);
    snni_int_factor(l->program, l->in->unit / l->out->unit);
}

/* The input stage has made its value. */
#define lower_gather NULL
#define lower_grid NULL /* refused above */

#define LOWER(kind, name, label) [kind] = lower_##name,
static void (*const lowerers[])(const struct lowered *l) = {FORWARD_OPERATIONS(LOWER, LOWER)};

snn_status snni_int_add_network(struct int_member *member)
{
    const struct program *program = member->source->program;
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++) {
        const struct layer *layer = &program->layers[op->layer];
        const float *weights = member->source->view.weights + layer->source;
        const struct lowered l = {
            member,
            member->program,
            op,
            .in = &member->values[op->in],
            .other = &member->values[op->other],
            .out = &member->values[op->out],
            .fan_in = program->values[op->in].width,
            .width = program->values[op->out].width,
            .weights = weights,
            .biases = layer->biased ? weights + (size_t)layer->fan_in * layer->fan_out : NULL,
            .row = snni_allocate(layer->fan_in, sizeof(float)),
        };
        if (!l.row)
            return SNN_ERROR_MEMORY;
        l.out->unit = unit_for(HEADROOM * l.out->peak);
        lowerers[op->kind](&l);
        free(l.row);
    }
    return SNN_OK;
}
