/* The derivatives of a predictor's answers by its raw inputs. Each pair of a row and an output is one row of
 * a batch, which goes forward, gets a gradient of 1 at that output alone, and goes back. The program is
 * lowered on the stack and its values borrow the predictor's arena, so a predictor keeps nothing for this. */
#include <string.h>

#include "kernels/cpu/mode.h"
#include "runtime/plan/passes.h"
#include "runtime/predict/predictor.h"

#define IS_LEFT_OUT(kind) ((kind) == OP_GATHER || (kind) == OP_LOSS || (kind) >= OP_GRADIENT)
#define ENTRY(kind, name, label) [kind] = IS_LEFT_OUT(kind) ? NULL : snni_cpu_##name,
static operation_fn *const operations[] = {OPERATIONS(ENTRY, CPU_ROW_ENTRY)};

/* The caller's arrays. */
struct query {
    const float *inputs;
    size_t rows;
    struct raw_outputs outputs;
    float *jacobian;
    double share; /* of each member in the mean */
};

/* Without dropout, and frozen, so that no parameter gets a gradient. */
static void copy_graph(const snn_predictor *predictor, struct graph *graph)
{
    graph->count = (uint32_t)predictor->node_count;
    for (uint32_t at = 0; at < graph->count; at++) {
        graph->nodes[at] = predictor->nodes[at];
        graph->nodes[at].frozen = true;
        if (node_type(&graph->nodes[at])->training_only)
            graph->nodes[at].constant = 0;
    }
}

/* Lays the values end to end, with as many rows as the arena has room for. */
static void place_values(struct program *program, size_t arena_bytes)
{
    struct value *first = program->values + 1, *end = first + program->value_count;
    size_t row_bytes = 0;
    for (struct value *value = first; value < end; value++) {
        lay_out_value(value, 1);
        value->buffer.offset = row_bytes;
        row_bytes += value->buffer.bytes;
    }
    program->rows = (uint32_t)(arena_bytes / larger(row_bytes, 1));
    for (struct value *value = first; value < end; value++)
        value->buffer.offset *= program->rows;
}

static void gather(const struct scaler *scaler, const float *raw, struct span pairs, struct matrix inputs)
{
    for (size_t i = 0; i < pairs.count; i++)
        snni_scale_inputs(scaler, (struct raw_inputs){.floats = raw}, (pairs.first + i) / scaler->outputs, 1,
                          row_of(inputs, i), inputs.row);
}

static void seed_gradient(size_t outputs, struct span pairs, struct matrix gradient)
{
    for (size_t i = 0; i < pairs.count; i++) {
        memset(row_of(gradient, i), 0, outputs * sizeof(float));
        row_of(gradient, i)[(pairs.first + i) % outputs] = 1;
    }
}

/* Returns each pair's gradient by what the input stage gives. */
static struct matrix run(const struct machine *machine, const struct scaler *scaler, const float *raw,
                         struct span pairs)
{
    const struct program *program = machine->program;
    const struct rows ends = {pairs.count, program->inputs,
                              .in = value_matrix(machine, program->input_gradient, 0),
                              .out = value_matrix(machine, program->ops[0].out, 0)};
    gather(scaler, raw, pairs, ends.out);
    if (program->fourier.octaves)
        machine->kernels->fourier(&ends, program->fourier);

    const struct part part = {.rows = {0, pairs.count}, .parts = 1};
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++)
        if (op->kind == OP_LOSS)
            seed_gradient(scaler->outputs, pairs, value_matrix(machine, op->out, 0));
        else
            operations[op->kind](machine, op, &part);

    if (!program->fourier.octaves)
        return ends.in;
    gather(scaler, raw, pairs, ends.out);
    machine->kernels->fourier_back(&ends, program->fourier);
    return ends.out;
}

/* Takes a gradient back through the input stage, and adds `factor` times that to `derivatives`. */
static void add_by_columns(const struct input_stage *stage, const float *raw, const float *gradient,
                           double factor, float *derivatives)
{
    for (uint32_t i = 0; !stage->ops && i < stage->width; i++)
        derivatives[i] += (float)(factor * gradient[i]);
    for (uint32_t at = 0; stage->ops && at < stage->op_count; at++) {
        const struct column_op *op = &stage->ops[at];
        const struct input_span span = column_op_span(op, raw[op->column]);
        for (uint32_t i = span.begin; i != span.end; i++)
            derivatives[op->column] +=
                (float)(factor * gradient[op->first + i] *
                        column_op_derivative(op, column_op_table(stage, op), raw[op->column], i));
    }
}

/* Adds one member's share of the answers and their derivatives. Returns whether its outputs are finite. */
static bool differentiate(const snn_predictor *predictor, const struct query *query)
{
    const struct scaler *scaler = &predictor->scaler;
    struct graph graph;
    copy_graph(predictor, &graph);
    struct program *program =
        snni_lower_halves(&graph, __builtin_alloca(OPS_OF_NODE * snni_program_size(&graph)));
    snni_fuse(program);
    lay_out_layers(program);
    place_values(program, predictor->network.arena_bytes);
    struct machine machine = predictor->network.machine;
    machine.program = program;
    machine.values = program->values;

    bool finite = true;
    const size_t pair_count = query->rows * scaler->outputs;
    for (struct span pairs = {0}; pairs.first < pair_count; pairs.first += pairs.count) {
        pairs.count = smaller(pair_count - pairs.first, program->rows);
        const struct matrix gradients = run(&machine, scaler, query->inputs, pairs);
        for (size_t i = 0, pair = pairs.first; i < pairs.count; i++, pair++) {
            const size_t row = pair / scaler->outputs, output = pair % scaler->outputs;
            const float *outputs = row_of(value_matrix(&machine, program->output, 0), i);
            finite = finite && isfinite(outputs[output]);
            if (output == 0 && query->outputs.floats)
                snni_scale_outputs(scaler, outputs, 0, row, 1, &query->outputs);
            const double scale = scaler->scales_targets ? scaler->target_scales[output].scale : 1;
            add_by_columns(&scaler->stage, query->inputs + row * scaler->columns, row_of(gradients, i),
                           query->share * scale, query->jacobian + pair * scaler->columns);
        }
    }
    return finite;
}

snn_status snn_predict_jacobian(snn_predictor *predictor, const float *inputs, size_t rows, float *outputs,
                                float *jacobian)
{
    if (!predictor || (rows && (!inputs || !jacobian)))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_predict_jacobian() needs a predictor, inputs and a place for the derivatives");
    if (!rows)
        return SNN_OK;
    const size_t answers = rows * snn_predictor_outputs(predictor),
                 count = answers * snn_predictor_inputs(predictor);
    memset(jacobian, 0, count * sizeof *jacobian);
    uint32_t members = 0;
    for (const snn_predictor *one = predictor; one; one = one->next)
        members++;

    struct query query = {inputs, rows, {.floats = outputs}, jacobian, 1.0 / members};
    bool finite = true;
    const float_mode callers_mode = enter_kernel_mode();
    for (const snn_predictor *one = predictor; one; one = one->next, query.outputs.averaged++)
        finite &= differentiate(one, &query);
    restore_mode(callers_mode);
    if (!finite || (outputs && !snni_all_finite(outputs, answers)) || !snni_all_finite(jacobian, count))
        return snni_fail(SNN_ERROR_DATA,
                         "the network overflows on a row, or cannot take a value that is missing "
                         "from it; that row's outputs or derivatives are NaN or infinite");
    return SNN_OK;
}
