/* A network in C: constant arrays, and one call for each operation. The values lie in a few arrays on the
 * stack, so the code is reentrant and all else can stay in flash. */
#include <stdio.h>
#include <string.h>

#include "format/base/int8.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "runtime/exchange/c/export.h"
#include "runtime/exchange/c/narrowing.h"

enum { NUMBERS_IN_A_LINE = 6, CODES_IN_A_LINE = 14 };

void snni_c_float(struct byte_writer *out, double value, const char *after)
{
    const float x = (float)value;
    if (!isfinite(x)) {
        snni_put_format(out, "%s%s", isnan(x) ? "NAN" : x < 0 ? "-INFINITY" : "INFINITY", after);
        return;
    }
    /* Denormals count as zero, as they do in the library. */
    const struct number_text number = snni_number_text(isnormal(x) ? x : 0, 9);
    snni_put_format(out, "%s%sf%s", number.text, strpbrk(number.text, ".e") ? "" : ".0", after);
}

static void put_array(struct byte_writer *out, const char *prefix, const char *name, uint32_t layer,
                      const float *values, size_t count)
{
    snni_put_format(out, "static const float %s%s_%u[%zu] = {", prefix, name, layer, count);
    for (size_t i = 0; i < count; i++) {
        snni_put_format(out, i % NUMBERS_IN_A_LINE ? " " : "\n    ");
        snni_c_float(out, values[i], ",");
    }
    snni_put_format(out, "\n};\n\n");
}

void snni_c_choose_weights(struct c_member *member, enum weight_type wanted)
{
    const struct program *program = member->program;
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
        if (op->kind == OP_DENSE)
            member->weight_types[op->layer] =
                snni_narrowed_type(&member->view, op, &program->layers[op->layer], wanted);
}

void snni_c_round_weights(const struct c_member *member, float *parameters)
{
    for (uint32_t at = 1; at <= member->program->layer_count; at++) {
        const struct layer *layer = &member->program->layers[at];
        const enum weight_type type = member->weight_types[at];
        for (size_t unit = 0; type != WEIGHTS_FP32 && unit < layer->fan_out; unit++) {
            float *weights = parameters + layer->source + unit * layer->fan_in;
            const float scale = int8_scale(weights, layer->fan_in);
            for (size_t k = 0; k < layer->fan_in; k++)
                weights[k] = type == WEIGHTS_FP16 ? half_to_float(float_to_half(weights[k]))
                                                  : (float)int8_code(weights[k], scale) * scale;
        }
    }
}

/* Halves, or bytes and their scales. */
static void put_small_weights(struct byte_writer *out, const struct c_member *member, uint32_t at)
{
    const struct layer *layer = &member->program->layers[at];
    const float *weights = member->view.weights + layer->source;
    const bool halves = member->weight_types[at] == WEIGHTS_FP16;
    snni_put_format(out, "static const %s %sweights_%u[] = {", halves ? "uint16_t" : "int8_t", member->prefix,
                    at);
    for (size_t unit = 0, i = 0; unit < layer->fan_out; unit++) {
        const float scale = int8_scale(weights + i, layer->fan_in);
        for (size_t k = 0; k < layer->fan_in; k++, i++)
            snni_put_format(out, "%s%d,", i % CODES_IN_A_LINE ? " " : "\n    ",
                            halves ? float_to_half(weights[i]) : int8_code(weights[i], scale));
    }
    snni_put_format(out, "\n};\n\n");
    if (halves)
        return;
    snni_put_format(out, "static const float %sscales_%u[] = {", member->prefix, at);
    for (size_t unit = 0; unit < layer->fan_out; unit++) {
        snni_put_format(out, unit % NUMBERS_IN_A_LINE ? " " : "\n    ");
        snni_c_float(out, int8_scale(weights + unit * layer->fan_in, layer->fan_in), ",");
    }
    snni_put_format(out, "\n};\n\n");
}

static void put_levels(struct byte_writer *out, const struct c_member *member, uint32_t at)
{
    const struct hash_grid *grid = &member->program->layers[at].grid;
    float numbers[3 * MAX_GRID_LEVELS], *next = numbers;
    for (struct grid_level level = grid_first_level(grid);; level = grid_next_level(grid, level)) {
        *next++ = level.scale;
        *next++ = (float)level.side;
        *next++ = (float)level.entries;
        if (level.number + 1 == grid->levels)
            break;
    }
    put_array(out, member->prefix, "levels", at, numbers, (size_t)(next - numbers));
}

static void put_weights(struct byte_writer *out, const struct c_member *member)
{
    for (uint32_t at = 1; at <= member->program->layer_count; at++) {
        const struct layer *layer = &member->program->layers[at];
        const float *weights = member->view.weights + layer->source;
        const size_t count = (size_t)layer->fan_out * layer->fan_in;
        if (member->weight_types[at] == WEIGHTS_FP32)
            put_array(out, member->prefix, "weights", at, weights, count);
        else
            put_small_weights(out, member, at);
        if (layer->biased)
            put_array(out, member->prefix, "biases", at, weights + count, layer->fan_out);
        if (layer->grid.levels)
            put_levels(out, member, at);
    }
}

/* Some member calls the routine. */
static const struct op *first_caller(const struct c_member *member, const struct c_routine *routine)
{
    for (;; member++)
        for (uint32_t at = 0; at < member->program->op_count; at++)
            if (snni_c_routine(member, &member->program->ops[at]) == routine)
                return &member->program->ops[at];
}

void snni_c_network_routines(struct byte_writer *out, const struct c_member *members, size_t count)
{
    for (const struct c_member *member = members; member < members + count; member++)
        for (uint32_t at = 0; at < member->program->op_count; at++) {
            const struct op *op = &member->program->ops[at];
            const struct c_routine *routine = snni_c_routine(member, op);
            if (routine && first_caller(members, routine) == op)
                snni_put_format(out, "%s\n", routine->text);
        }
}

/* The arrays that values lie in: the caller's x and y, or v0, v1 and so on. */
struct arrays {
    char of_value[MAX_NODES + 1][12];
    uint32_t count, floats[MAX_NODES];
};

/* Each value takes the first array that is free. A gather without a routine leaves its value in x. */
static void assign_arrays(const struct c_member *member, struct arrays *arrays)
{
    const struct program *program = member->program;
    uint32_t last_read[MAX_NODES + 1] = {0}, busy_until[MAX_NODES] = {0};
    for (uint32_t at = 0; at < program->op_count; at++)
        last_read[program->ops[at].in] = last_read[program->ops[at].other] = at;
    *arrays = (struct arrays){.of_value[NONE] = "x"};
    for (uint32_t at = 0; at < program->op_count; at++) {
        const struct op *op = &program->ops[at];
        const struct c_routine *routine = snni_c_routine(member, op);
        if (!routine || op->out == program->output) {
            arrays->of_value[op->out][0] = routine ? 'y' : 'x';
            continue;
        }
        uint32_t array = 0;
        while (array < arrays->count && busy_until[array] + routine->takes_fan_in > at)
            array++;
        snprintf(arrays->of_value[op->out], sizeof *arrays->of_value, "v%u", array);
        busy_until[array] = last_read[op->out];
        arrays->floats[array] = (uint32_t)larger(arrays->floats[array], program->values[op->out].width);
        arrays->count = (uint32_t)larger(arrays->count, array + 1);
    }
}

static void put_call(struct byte_writer *out, const struct c_member *member, const struct arrays *arrays,
                     const struct op *op)
{
    const struct program *program = member->program;
    const struct c_routine *routine = snni_c_routine(member, op);
    snni_put_format(out, "    %s(%s, %s, %u", routine->name, arrays->of_value[op->in],
                    arrays->of_value[op->out], program->values[op->out].width);
    if (op->other != NONE)
        snni_put_format(out, ", %s", arrays->of_value[op->other]);
    if (routine->takes_fan_in)
        snni_put_format(out, ", %u", op->in == NONE ? program->inputs : program->values[op->in].width);
    if (routine->takes_constant) {
        snni_put_format(out, ", ");
        snni_c_float(out, op->constant, "");
    }
    if (op->layer != NONE) {
        snni_put_format(out, ", %sweights_%u", member->prefix, op->layer);
        if (member->weight_types[op->layer] == WEIGHTS_INT8)
            snni_put_format(out, ", %sscales_%u", member->prefix, op->layer);
        if (program->layers[op->layer].biased)
            snni_put_format(out, ", %sbiases_%u", member->prefix, op->layer);
        else if (op->kind == OP_GRID)
            snni_put_format(out, ", %slevels_%u, %d", member->prefix, op->layer,
                            program->layers[op->layer].grid.features);
        else
            snni_put_format(out, ", NULL");
    }
    snni_put_format(out, ");\n");
}

size_t snni_c_network(struct byte_writer *out, const struct c_member *member)
{
    const struct program *program = member->program;
    const char *prefix = member->prefix;
    struct arrays arrays;
    assign_arrays(member, &arrays);
    put_weights(out, member);
    snni_put_format(out, "static void %snetwork(const float *x, float *y)\n{\n", prefix);
    size_t floats = 0;
    for (uint32_t array = 0; array < arrays.count; array++) {
        snni_put_format(out, "    float v%u[%u];\n", array, arrays.floats[array]);
        floats += arrays.floats[array];
    }
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++)
        if (snni_c_routine(member, op))
            put_call(out, member, &arrays, op);
    snni_put_format(out, "}\n");
    return floats;
}
