/* Times the calls that predict, on random rows. */
#include <stdlib.h>

#include "runtime/predict/predictor.h"
#include "runtime/profile/profile.h"
#include "runtime/profile/stopwatch.h"

struct timed_call {
    snn_predictor *predictor;
    float *inputs, *outputs;
    size_t rows;
};

static snn_status repeat_prediction(void *user, size_t times)
{
    const struct timed_call *timed = user;
    while (times-- > 0)
        TRY(snn_predict(timed->predictor, timed->inputs, timed->rows, timed->outputs));
    return SNN_OK;
}

static snn_status time_on_host(const snn_model *model, const snn_settings *settings, struct timed_call *timed,
                               double *microseconds)
{
    timed->outputs = snni_allocate(timed->rows, snn_model_outputs(model) * sizeof(float));
    if (!timed->outputs)
        return SNN_ERROR_MEMORY;
    TRY(snn_predictor_create(model, settings, &timed->predictor));
    return snni_time_repeats(repeat_prediction, timed, microseconds);
}

static snn_status time_on_device(const snn_model *model, const snn_settings *settings,
                                 struct timed_call *timed, double *microseconds)
{
    if (settings->run.device.kind == DEVICE_CPU)
        return snni_fail(SNN_ERROR_ARGUMENT, "rows in a GPU's memory need --device cuda");
    TRY(snn_predictor_create_cuda(model, settings, NULL, &timed->predictor));
    struct offload *offload = timed->predictor->offload;
    return offload->calls->time_enqueue(offload, timed->inputs, timed->rows, snni_time_repeats, microseconds);
}

/* The calling thread needs no plan, but does what this one says. */
static snn_status describe_predictor(const snn_model *model, const snn_settings *settings,
                                     const struct timed_call *timed, double microseconds,
                                     snn_plan_info **plan)
{
    const struct offload *offload = timed->predictor->offload;
    if (offload && timed->rows > offload->few_rows)
        return snni_describe_plan(&offload->plan, microseconds, NULL, plan);
    const struct request request = {.infer_rows = (uint32_t)smaller(timed->rows, 1024),
                                    .settings = settings->plan};
    return snni_describe_request(model, &request, settings, 0, microseconds, plan);
}

static snn_status time_predictions(const snn_model *model, size_t rows, const snn_settings *settings,
                                   bool on_device, snn_plan_info **plan)
{
    TRY(snni_check_profile_call(model, rows, plan));
    settings = snni_settings_or_defaults(settings);
    struct timed_call timed = {.inputs = snni_random_inputs(model, rows, snn_model_inputs(model)),
                               .rows = rows};
    if (!timed.inputs)
        return SNN_ERROR_MEMORY;
    double microseconds = NAN;
    snn_status status = (on_device ? time_on_device : time_on_host)(model, settings, &timed, &microseconds);
    if (status == SNN_OK)
        status = describe_predictor(model, settings, &timed, microseconds, plan);
    snn_predictor_free(timed.predictor);
    free(timed.inputs);
    free(timed.outputs);
    return status;
}

snn_status snn_bench_predict(const snn_model *model, size_t rows, const snn_settings *settings,
                             snn_plan_info **plan)
{
    return time_predictions(model, rows, settings, false, plan);
}

snn_status snn_bench_predict_cuda(const snn_model *model, size_t rows, const snn_settings *settings,
                                  snn_plan_info **plan)
{
    return time_predictions(model, rows, settings, true, plan);
}
