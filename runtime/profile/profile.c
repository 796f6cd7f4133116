#include "runtime/profile/profile.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "runtime/train/checks.h"
#include "runtime/train/freeze.h"
#include "runtime/train/replica.h"

float *snni_random_floats(uint32_t key, size_t rows, size_t width)
{
    float *values = snni_resize(NULL, rows, width * sizeof *values);
    for (size_t i = 0; values && i < rows * width; i++)
        values[i] = 2 * random_unit(key + (uint32_t)((uint64_t)i >> 32), (uint32_t)i) - 1;
    return values;
}

float *snni_random_inputs(const snn_model *model, size_t rows, size_t width)
{
    float *values = snni_random_floats(1, rows, width);
    const size_t folded = values && snni_graph_has_grid(&model->member.graph) ? rows * width : 0;
    for (size_t i = 0; i < folded; i++)
        values[i] = fabsf(values[i]);
    return values;
}

snn_status snni_check_profile_call(const snn_model *model, size_t rows, snn_plan_info **plan)
{
    if (!model || !plan || rows == 0)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "a plan needs a model, a place for the result and at least one row");
    *plan = NULL;
    return model->member.tensors[TENSOR_WEIGHTS] ? SNN_OK : snni_fail(SNN_ERROR_MISMATCH, NO_WEIGHTS_YET);
}

snn_status snni_describe_request(const snn_model *model, const struct request *request,
                                 const snn_settings *settings, double operations, double microseconds,
                                 snn_plan_info **info)
{
    struct backend *backend = NULL;
    struct plan *plan = snni_allocate(1, sizeof *plan);
    snn_status status = plan ? snni_backend_open(settings, operations, &backend) : SNN_ERROR_MEMORY;
    if (status == SNN_OK)
        status = snni_plan(&model->member.graph, request, &backend->device, plan);
    if (status == SNN_OK)
        status = snni_describe_plan(plan, microseconds, NULL, info);
    if (backend)
        backend->calls->close(backend);
    free(plan);
    return status;
}

snn_status snni_request_without_data(const snn_model *model, const snn_settings *settings,
                                     struct recipe *recipe, struct request *request)
{
    const struct graph *graph = &model->member.graph;
    struct objective objective;
    *recipe = model->member.recipe;
    snni_recipe_apply(recipe, settings);
    TRY(snni_objective(graph_output(graph), recipe->loss, model->schema.task, &objective));
    return snni_training_request(graph, &objective, recipe, settings, request);
}

snn_status snn_plan(const snn_model *model, const snn_settings *settings, snn_plan_info **plan)
{
    TRY(snni_check_profile_call(model, 1, plan));
    settings = snni_settings_or_defaults(settings);
    TRY(snni_check_shape(model, settings));
    struct request request;
    struct recipe recipe;
    TRY(snni_request_without_data(model, settings, &recipe, &request));
    snn_model view = *model; /* with a graph of its own, and all else borrowed */
    TRY(snni_mark_frozen(&view, settings));
    return snni_describe_request(&view, &request, settings, INFINITY, NAN, plan);
}
