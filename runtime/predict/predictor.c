#include "runtime/predict/predictor.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/mode.h"
#include "runtime/cpu/host.h"

/* Returns NULL where `workspace` only counts. Otherwise its memory is zeroed. */
static snn_predictor *build(const struct model_view *view, const struct cpu_kernels *kernels,
                            struct workspace *workspace)
{
    snn_predictor *predictor = take(workspace, 1, sizeof *predictor),
                  built = {.node_count = view->graph->count};
    built.nodes = take(workspace, built.node_count, sizeof *built.nodes);
    snni_scaler_build(&built.scaler, view, kernels, workspace);
    snni_network_build(&built.network, view->graph, kernels, workspace);
    if (predictor) {
        memcpy(built.nodes, view->graph->nodes, built.node_count * sizeof *built.nodes);
        *predictor = built;
    }
    return predictor;
}

static size_t bytes_needed(const struct model_view *view)
{
    struct workspace counter = {0};
    build(view, NULL, &counter);
    return counter.used;
}

static snn_status load(snn_predictor *predictor, const struct model_view *view)
{
    snni_scaler_load(&predictor->scaler, view);
    snni_network_load(&predictor->network, view->weights);
    struct offload *offload = predictor->offload;
    return offload ? offload->calls->load(offload, view->weights) : SNN_OK;
}

snn_status snni_predictor_create(const snn_model *model, offload_fn *offload, struct offload_request request,
                                 snn_predictor **result)
{
    const snn_settings *settings = request.settings;
    if (result)
        *result = NULL;
    if (!model || !result)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "making a predictor needs a model and a place for the predictor");
    struct model_view view;
    enum instructions instructions;
    TRY(snni_model_view(model, &view));
    TRY(snni_host_instructions(settings ? settings->plan.instructions : "", &instructions));
    struct workspace workspace = {snni_allocate_aligned(bytes_needed(&view), 1), 0};
    snn_predictor *predictor = build(&view, snni_cpu_kernels(instructions), &workspace);
    if (!predictor)
        return SNN_ERROR_MEMORY;
    predictor->owns_memory = true;

    request.graph = view.graph;
    request.scaler = &predictor->scaler;
    snn_status status = offload ? offload(&request, &predictor->offload) : SNN_OK;
    if (status == SNN_OK)
        status = load(predictor, &view);
    if (status == SNN_OK)
        *result = predictor;
    else
        snn_predictor_free(predictor);
    return status;
}

snn_status snn_predictor_create(const snn_model *model, const snn_settings *settings, snn_predictor **result)
{
    return snni_predictor_create(model, settings ? settings->offload : NULL,
                                 (struct offload_request){.settings = settings}, result);
}

void snn_predictor_free(snn_predictor *predictor)
{
    if (!predictor || !predictor->owns_memory)
        return;
    if (predictor->offload)
        predictor->offload->calls->close(predictor->offload);
    free(predictor);
}

snn_status snn_predictor_size(const void *file, size_t file_size, size_t *memory_size)
{
    if (!file || !memory_size)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_predictor_size() needs a model's bytes and a place for the size");
    struct graph graph;
    struct model_view view;
    TRY(snni_model_view_bytes(file, file_size, &graph, &view));
    *memory_size = bytes_needed(&view) + CACHE_LINE - 1;
    return SNN_OK;
}

snn_status snn_predictor_init(const void *file, size_t file_size, void *memory, size_t memory_size,
                              snn_predictor **predictor)
{
    if (predictor)
        *predictor = NULL;
    if (!file || !memory || !predictor)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_predictor_init() needs a model's bytes, memory and a place for the predictor");
    struct graph graph;
    struct model_view view;
    enum instructions instructions;
    TRY(snni_model_view_bytes(file, file_size, &graph, &view));
    TRY(snni_host_instructions("", &instructions));
    const size_t bytes = bytes_needed(&view);
    if (memory_size < bytes + CACHE_LINE - 1)
        return snni_fail(SNN_ERROR_MEMORY,
                         "a predictor for this model needs %zu bytes of memory, and was given %zu",
                         bytes + CACHE_LINE - 1, memory_size);

    struct workspace workspace = {memset((char *)memory + -(uintptr_t)memory % CACHE_LINE, 0, bytes), 0};
    *predictor = build(&view, snni_cpu_kernels(instructions), &workspace);
    return load(*predictor, &view);
}

snn_status snn_predictor_refresh(snn_predictor *predictor, const snn_model *model)
{
    if (!predictor || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_predictor_refresh() needs a predictor and a model");
    struct model_view view;
    TRY(snni_model_view(model, &view));
    bool same =
        view.graph->count == predictor->node_count && snn_model_inputs(model) == predictor->scaler.columns;
    for (size_t at = 0; same && at < predictor->node_count; at++)
        same = snni_nodes_equal(&view.graph->nodes[at], &predictor->nodes[at]);
    if (!same)
        return snni_fail(SNN_ERROR_MISMATCH,
                         "the model has other layers or columns than the predictor was made for");
    return load(predictor, &view);
}

size_t snn_predictor_inputs(const snn_predictor *predictor)
{
    return predictor->scaler.columns;
}

size_t snn_predictor_outputs(const snn_predictor *predictor)
{
    return predictor->scaler.outputs;
}

static void predict_here(snn_predictor *predictor, struct raw_inputs inputs, size_t rows,
                         struct raw_outputs outputs)
{
    struct network *network = &predictor->network;
    for (size_t done = 0, count; done < rows; done += count) {
        count = smaller(rows - done, network->machine.program->rows);
        snni_scale_inputs(&predictor->scaler, inputs, done, count, network->input.at, network->input.row);
        snni_network_run(network, count);
        snni_scale_outputs(&predictor->scaler, network->output.at, network->output.row, done, count, outputs);
    }
}

/* The loops have no exit, so that they vectorise. */
static bool are_finite(struct raw_outputs outputs, size_t count)
{
    int overflows = 0;
    for (size_t i = 0; outputs.floats && i < count; i++)
        overflows |= !(fabsf(outputs.floats[i]) <= FLT_MAX);
    for (size_t i = 0; outputs.doubles && i < count; i++)
        overflows |= !(fabs(outputs.doubles[i]) <= DBL_MAX);
    return !overflows;
}

static snn_status predict(snn_predictor *predictor, struct raw_inputs inputs, size_t rows,
                          struct raw_outputs outputs)
{
    if (!predictor || (rows && (!(inputs.floats || inputs.doubles) || !(outputs.floats || outputs.doubles))))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "predicting needs a predictor, inputs and a place for the outputs");
    struct offload *offload = predictor->offload;
    const float_mode callers_mode = enter_kernel_mode();
    snn_status status = SNN_OK;
    if (offload && rows > offload->few_rows)
        status = offload->calls->predict(offload, inputs, rows, outputs);
    else
        predict_here(predictor, inputs, rows, outputs);
    restore_mode(callers_mode);
    if (status == SNN_OK && !are_finite(outputs, rows * snn_predictor_outputs(predictor)))
        return snni_fail(SNN_ERROR_DATA,
                         "the network overflows on a row, or cannot take a value that is missing "
                         "from it; that row's outputs are NaN or infinite");
    return status;
}

snn_status snn_predict(snn_predictor *predictor, const float *inputs, size_t rows, float *outputs)
{
    return predict(predictor, (struct raw_inputs){.floats = inputs}, rows,
                   (struct raw_outputs){.floats = outputs});
}

snn_status snn_predict_f64(snn_predictor *predictor, const double *inputs, size_t rows, double *outputs)
{
    return predict(predictor, (struct raw_inputs){.doubles = inputs}, rows,
                   (struct raw_outputs){.doubles = outputs});
}
