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

/* Builds each member's predictor behind the one before. */
static snn_status build_all(struct member_views *views, const struct cpu_kernels *kernels,
                            struct workspace *workspace, snn_predictor **link)
{
    struct model_view view;
    TRY(snni_next_view(views, &view));
    const uint32_t columns = view.stage.columns, outputs = graph_output(view.graph)->width;
    while (view.graph) {
        if (view.stage.columns != columns || graph_output(view.graph)->width != outputs)
            return snni_fail(SNN_ERROR_FORMAT, "the model is damaged: its members do not fit each other");
        *link = build(&view, kernels, workspace);
        if (*link)
            link = &(*link)->next;
        TRY(snni_next_view(views, &view));
    }
    return SNN_OK;
}

static snn_status count_bytes(struct member_views *views, size_t *bytes)
{
    struct workspace counter = {0};
    snn_predictor *none;
    TRY(build_all(views, NULL, &counter, &none));
    *bytes = counter.used;
    return SNN_OK;
}

static snn_status load_all(snn_predictor *predictor, struct member_views *views)
{
    for (snn_predictor *one = predictor; one; one = one->next) {
        struct model_view view;
        TRY(snni_next_view(views, &view));
        TRY(snni_scaler_load(&one->scaler, &view));
        snni_network_load(&one->network, &view);
        if (one->offload)
            TRY(one->offload->calls->load(one->offload, view.weights));
    }
    return SNN_OK;
}

static snn_status open_offloads(snn_predictor *predictor, const snn_model *model, offload_fn *offload,
                                struct offload_request request)
{
    struct offload *before = NULL;
    for (size_t i = 0; offload && predictor; i++, predictor = predictor->next) {
        request.graph = &member_at(model, i)->member.graph;
        request.scaler = &predictor->scaler;
        TRY(offload(&request, &predictor->offload));
        if (before)
            before->next = predictor->offload;
        before = predictor->offload;
    }
    return SNN_OK;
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
    struct member_views views;
    enum instructions instructions;
    size_t bytes;
    snni_views_of_model(model, &views);
    TRY(count_bytes(&views, &bytes));
    TRY(snni_host_instructions(settings ? settings->plan.instructions : "", &instructions));
    snn_predictor *predictor = snni_allocate_aligned(bytes, 1);
    if (!predictor)
        return SNN_ERROR_MEMORY;
    struct workspace workspace = {(char *)predictor, 0};
    snn_status status = build_all(&views, snni_cpu_kernels(instructions), &workspace, &predictor);
    predictor->owns_memory = true;
    if (status == SNN_OK)
        status = open_offloads(predictor, model, offload, request);
    if (status == SNN_OK)
        status = load_all(predictor, &views);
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
    for (const snn_predictor *one = predictor; one; one = one->next)
        if (one->offload)
            one->offload->calls->close(one->offload);
    free(predictor);
}

snn_status snn_predictor_size(const void *file, size_t file_size, size_t *memory_size)
{
    if (!file || !memory_size)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_predictor_size() needs a model's bytes and a place for the size");
    struct member_views views;
    TRY(snni_views_of_bytes(file, file_size, &views));
    TRY(count_bytes(&views, memory_size));
    *memory_size += CACHE_LINE - 1;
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
    struct member_views views;
    enum instructions instructions;
    size_t bytes;
    TRY(snni_views_of_bytes(file, file_size, &views));
    TRY(count_bytes(&views, &bytes));
    TRY(snni_host_instructions("", &instructions));
    if (memory_size < bytes + CACHE_LINE - 1)
        return snni_fail(SNN_ERROR_MEMORY,
                         "a predictor for this model needs %zu bytes of memory, and was given %zu",
                         bytes + CACHE_LINE - 1, memory_size);

    struct workspace workspace = {memset((char *)memory + -(uintptr_t)memory % CACHE_LINE, 0, bytes), 0};
    snn_predictor *built = NULL;
    TRY(build_all(&views, snni_cpu_kernels(instructions), &workspace, &built));
    TRY(load_all(built, &views));
    *predictor = built;
    return SNN_OK;
}

static bool was_made_for(const snn_predictor *predictor, const snn_model *model)
{
    const struct graph *graph = &model->member.graph;
    const struct input_stage stage = schema_stage(&model->schema);
    bool same = graph->count == predictor->node_count &&
                snn_model_inputs(model) == predictor->scaler.columns &&
                stage_bytes(&stage) <= predictor->scaler.stage_room;
    for (size_t at = 0; same && at < predictor->node_count; at++)
        same = snni_nodes_equal(&graph->nodes[at], &predictor->nodes[at]) &&
               (graph->nodes[at].int8 || !predictor->nodes[at].int8);
    return same;
}

snn_status snn_predictor_refresh(snn_predictor *predictor, const snn_model *model)
{
    if (!predictor || !model)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_predictor_refresh() needs a predictor and a model");
    TRY(snni_model_fetch(model, false));
    size_t matched = 0;
    const snn_predictor *one = predictor;
    for (; one && matched < member_count(model) && was_made_for(one, member_at(model, matched));
         one = one->next)
        matched++;
    if (one || matched < member_count(model))
        return snni_fail(
            SNN_ERROR_MISMATCH,
            "the model has other layers or columns than the predictor was made for, or is no longer int8");
    struct member_views views;
    snni_views_of_model(model, &views);
    return load_all(predictor, &views);
}

size_t snn_predictor_inputs(const snn_predictor *predictor)
{
    return predictor->scaler.columns;
}

size_t snn_predictor_outputs(const snn_predictor *predictor)
{
    return predictor->scaler.outputs;
}

static inline void predict_here(snn_predictor *predictor, struct raw_inputs inputs, size_t rows,
                                const struct raw_outputs *outputs)
{
    struct network *network = &predictor->network;
    for (size_t done = 0, count; done < rows; done += count) {
        count = smaller(rows - done, network->machine.program->rows);
        snni_scale_inputs(&predictor->scaler, inputs, done, count, network->input.at, network->input.row);
        snni_network_run(network, count);
        snni_scale_outputs(&predictor->scaler, network->output.at, network->output.row, done, count, outputs);
    }
}

static bool offloads(const snn_predictor *predictor, size_t rows)
{
    return predictor->offload && rows > predictor->offload->few_rows;
}

/* This and are_finite() run in the kernels' floating-point mode, where a NaN does not trap. */
static inline snn_status predict_one(snn_predictor *predictor, struct raw_inputs inputs, size_t rows,
                                     const struct raw_outputs *outputs)
{
    if (offloads(predictor, rows))
        return predictor->offload->calls->predict(predictor->offload, inputs, rows, *outputs);
    predict_here(predictor, inputs, rows, outputs);
    return SNN_OK;
}

snn_status snni_predict_member(snn_predictor *predictor, size_t member, const double *inputs, size_t rows,
                               double *outputs)
{
    while (member-- > 0)
        predictor = predictor->next;
    const float_mode callers_mode = enter_kernel_mode();
    const snn_status status = predict_one(predictor, (struct raw_inputs){.doubles = inputs}, rows,
                                          &(struct raw_outputs){.doubles = outputs});
    restore_mode(callers_mode);
    return status;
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

/* The outputs come as two pointers, as a copy of their struct would stall a call of one row by some percent.
 */
static snn_status predict(snn_predictor *predictor, struct raw_inputs inputs, size_t rows, float *floats,
                          double *doubles)
{
    struct raw_outputs outputs = {0};
    outputs.floats = floats;
    outputs.doubles = doubles;
    if (!predictor || (rows && (!(inputs.floats || inputs.doubles) || !(outputs.floats || outputs.doubles))))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "predicting needs a predictor, inputs and a place for the outputs");
    const float_mode callers_mode = enter_kernel_mode();
    snn_status status = SNN_OK;
    for (snn_predictor *one = predictor; one && status == SNN_OK; one = one->next, outputs.averaged++)
        status = predict_one(one, inputs, rows, &outputs);
    /* One core reads the answers more slowly than a GPU makes them. A mean of several could still overflow.
     */
    const bool checked = offloads(predictor, rows) && predictor->offload->saw_all_finite && !predictor->next;
    if (status == SNN_OK && !checked && !are_finite(outputs, rows * snn_predictor_outputs(predictor)))
        status = snni_fail(SNN_ERROR_DATA,
                           "the network overflows on a row, or cannot take a value that is missing "
                           "from it; that row's outputs are NaN or infinite");
    restore_mode(callers_mode);
    return status;
}

snn_status snn_predict(snn_predictor *predictor, const float *inputs, size_t rows, float *outputs)
{
    return predict(predictor, (struct raw_inputs){.floats = inputs}, rows, outputs, NULL);
}

snn_status snn_predict_f64(snn_predictor *predictor, const double *inputs, size_t rows, double *outputs)
{
    return predict(predictor, (struct raw_inputs){.doubles = inputs}, rows, NULL, outputs);
}
