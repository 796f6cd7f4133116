/* Writes the arithmetic of an exported model: constant arrays, and one call for each node. The values lie in
 * a few arrays on the stack, so the code is reentrant and all else can stay in flash. */
#include <string.h>

#include "format/base/number.h"
#include "format/base/numeric.h"
#include "runtime/exchange/c/export.h"

enum { NUMBERS_IN_A_LINE = 6 };

static void put_float(struct byte_writer *out, double value, const char *after)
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

static void put_array(struct byte_writer *out, const char *name, uint32_t node, const float *values,
                      size_t count)
{
    snni_put_format(out, "static const float %s_%u[%zu] = {", name, node, count);
    for (size_t i = 0; i < count; i++) {
        snni_put_format(out, i % NUMBERS_IN_A_LINE ? " " : "\n    ");
        put_float(out, values[i], ",");
    }
    snni_put_format(out, "\n};\n\n");
}

static void put_parameters(struct byte_writer *out, const struct graph *graph, const float *parameters)
{
    for (uint32_t at = 1; at < graph->count; at++) {
        const struct node *node = &graph->nodes[at];
        const size_t count = snni_node_parameters(graph, node), biases = node->biased ? node->width : 0;
        if (count)
            put_array(out, "weights", at, parameters, count - biases);
        if (count && biases)
            put_array(out, "biases", at, parameters + count - biases, biases);
        parameters += count;
    }
}

static void put_routines(struct byte_writer *out, const struct graph *graph)
{
    for (uint32_t at = 1; at < graph->count; at++) {
        const struct c_routine *routine = snni_c_routine(&graph->nodes[at]);
        uint32_t first = 1;
        while (snni_c_routine(&graph->nodes[first]) != routine)
            first++;
        if (routine && first == at)
            snni_put_format(out, "%s\n", routine->text);
    }
}

/* ---- The values' arrays ---------------------------------------------------------------------------- */

struct arrays {
    uint32_t count, floats[MAX_NODES];
    uint32_t of_node[MAX_NODES];
};

/* Whether a node from `from` on reads the value that the array holds before node `at` runs. */
static bool is_needed(const struct graph *graph, const struct arrays *arrays, uint32_t array, uint32_t at,
                      uint32_t from)
{
    for (const struct node *node = graph->nodes + from; node < graph->nodes + graph->count; node++)
        for (uint32_t i = 0; i < node_type(node)->inputs; i++)
            if (node->inputs[i] < at && arrays->of_node[node->inputs[i]] == array)
                return true;
    return false;
}

/* Each node takes the first array that is free. Array 0 starts with the inputs. */
static void assign_arrays(const struct graph *graph, struct arrays *arrays)
{
    *arrays = (struct arrays){.count = 1, .floats = {graph->nodes[0].width}};
    for (uint32_t at = 1; at < graph->count; at++) {
        const struct node *node = &graph->nodes[at];
        uint32_t array = arrays->of_node[node->inputs[0]];
        const uint32_t from = node->kind == NODE_DENSE ? at : at + 1;
        if (snni_c_routine(node) && is_needed(graph, arrays, array, at, from))
            for (array = 0; is_needed(graph, arrays, array, at, from);)
                array++;
        arrays->of_node[at] = array;
        arrays->floats[array] = (uint32_t)larger(arrays->floats[array], node->width);
        arrays->count = (uint32_t)larger(arrays->count, array + 1);
    }
}

static void put_call(struct byte_writer *out, const struct graph *graph, const struct arrays *arrays,
                     uint32_t at)
{
    const struct node *node = &graph->nodes[at];
    const bool has_slope =
        node->kind == NODE_ACTIVATION && (node->activation == SNN_LEAKY_RELU || node->activation == SNN_ELU);
    snni_put_format(out, "    %s(v%u, v%u, %u", snni_c_routine(node)->name, arrays->of_node[node->inputs[0]],
                    arrays->of_node[at], node->width);
    if (node->kind == NODE_ADD)
        snni_put_format(out, ", v%u", arrays->of_node[node->inputs[1]]);
    if (node->kind == NODE_DENSE)
        snni_put_format(out, ", %u", graph_fan_in(graph, node));
    if (node->kind == NODE_FOURIER)
        snni_put_format(out, ", %d", node->octaves);
    if (has_slope || node->kind == NODE_LAYER_NORM || node->kind == NODE_FOURIER) {
        snni_put_format(out, ", ");
        put_float(out, node->constant, "");
    }
    if (snni_node_parameters(graph, node) && node->biased)
        snni_put_format(out, ", weights_%u, biases_%u", at, at);
    else if (snni_node_parameters(graph, node))
        snni_put_format(out, ", weights_%u, NULL", at);
    snni_put_format(out, ");\n");
}

/* ---- Scaling --------------------------------------------------------------------------------------- */

static void put_features(const struct c_export *job, struct byte_writer *out)
{
    static const char *const kinds[] = {
        [COLUMN_OP_SCALE] = "NUMBER", [COLUMN_OP_ONE_HOT] = "CATEGORY", [COLUMN_OP_MISSING] = "MISSING"};
    snni_put_format(
        out,
        "enum kind { NUMBER, CATEGORY, MISSING };\n\n"
        "/* How a column becomes an input. The offset is the sum of two floats, which keeps its digits.\n"
        " * `absent` is the input where the column's value is missing. */\n"
        "static const struct feature {\n"
        "    long column;\n"
        "    enum kind kind;\n"
        "    float offset, offset_rest, scale, absent;\n"
        "} features[] = {\n");
    for (uint32_t i = 0; i < job->view.graph->nodes[0].width; i++) {
        const struct column_op *feature = column_op_of(&job->view.stage, i);
        const double offset = feature->offset + (i - feature->first);
        snni_put_format(out, "    {%u, %s, ", feature->column, kinds[feature->kind]);
        put_float(out, offset, ", ");
        put_float(out, offset - (float)offset, ", ");
        put_float(out, feature->scale, ", ");
        put_float(out, column_op_value(feature, NAN, i - feature->first), "},\n");
    }
    snni_put_format(out, "};\n\n");
}

static void put_target_scales(const struct c_export *job, struct byte_writer *out)
{
    snni_put_format(out,
                    "static const struct target {\n    float scale, offset, offset_rest;\n} targets[] = {\n");
    for (uint32_t i = 0; i < graph_output(job->view.graph)->width; i++) {
        const struct target_scale *target = &job->view.target_scales[i];
        snni_put_format(out, "    {");
        put_float(out, target->scale, ", ");
        put_float(out, target->offset, ", ");
        put_float(out, target->offset - (float)target->offset, "},\n");
    }
    snni_put_format(out, "};\n\n");
}

static void put_encoding(const struct c_export *job, struct byte_writer *out, bool doubles)
{
    snni_put_format(out, "    for (long i = 0; i < %u; i++)", job->view.graph->nodes[0].width);
    if (!job->view.stage.ops) {
        snni_put_format(out, "\n        v0[i] = %sin[i];\n", doubles ? "(float)" : "");
        return;
    }
    snni_put_format(out,
                    " {\n"
                    "        const struct feature *f = &features[i];\n"
                    "        const float x = %s;\n"
                    "        if (isnan(x))\n"
                    "            v0[i] = f->absent;\n"
                    "        else if (f->kind == NUMBER)\n"
                    "            v0[i] = (x - f->offset_rest) * f->scale;\n"
                    "        else\n"
                    "            v0[i] = f->kind == CATEGORY && x >= 0.0f && x <= 0.0f ? 1.0f : 0.0f;\n"
                    "    }\n",
                    doubles ? "(float)(in[f->column] - (double)f->offset)" : "in[f->column] - f->offset");
}

static void put_function(const struct c_export *job, struct byte_writer *out, const struct arrays *arrays,
                         bool doubles)
{
    const struct graph *graph = job->view.graph;
    snni_c_text(job, out,
                doubles ? "\nvoid $_predict_f64(const double *in, double *out)\n{\n"
                        : "void $_predict(const float *in, float *out)\n{\n");
    for (uint32_t array = 0; array < arrays->count; array++)
        snni_put_format(out, "    float v%u[%u];\n", array, arrays->floats[array]);
    put_encoding(job, out, doubles);
    for (uint32_t at = 1; at < graph->count; at++)
        if (snni_c_routine(&graph->nodes[at]))
            put_call(out, graph, arrays, at);

    const char *cast = doubles ? "(double)" : "";
    const uint32_t last = arrays->of_node[graph->count - 1];
    snni_c_text(job, out, "    for (long i = 0; i < @_OUTPUTS; i++)\n");
    if (job->view.target_scales)
        snni_put_format(out,
                        "        out[i] = %s(v%u[i] * targets[i].scale + targets[i].offset_rest) + "
                        "%stargets[i].offset;\n}\n",
                        cast, last, cast);
    else
        snni_put_format(out, "        out[i] = %sv%u[i];\n}\n", cast, last);
}

size_t snni_c_network(struct c_export *job)
{
    const struct graph *graph = job->view.graph;
    struct byte_writer *out = &job->source;
    struct arrays arrays;
    assign_arrays(graph, &arrays);
    put_parameters(out, graph, job->view.weights);
    if (job->view.stage.ops)
        put_features(job, out);
    if (job->view.target_scales)
        put_target_scales(job, out);
    put_routines(out, graph);
    put_function(job, out, &arrays, false);
    if (job->needs_doubles)
        put_function(job, out, &arrays, true);

    size_t floats = 0;
    for (uint32_t array = 0; array < arrays.count; array++)
        floats += arrays.floats[array];
    return floats * sizeof(float);
}
