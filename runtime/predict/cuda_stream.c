/* Predicting in the caller's CUDA stream. Apart from predictor.c, so that only those who call it link it. */
#include "runtime/predict/predictor.h"

snn_status snn_predictor_create_cuda(const snn_model *model, const snn_settings *settings,
                                     struct CUstream_st *stream, snn_predictor **predictor)
{
    const struct offload_request request = {
        .settings = snni_settings_or_defaults(settings), .follows_stream = true, .stream = stream};
    return snni_predictor_create(model, snni_cuda_offload, request, predictor);
}

snn_status snn_predict_cuda(snn_predictor *predictor, const float *inputs, size_t rows, float *outputs,
                            struct CUstream_st *stream)
{
    if (!predictor || (rows && (!inputs || !outputs)))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "predicting needs a predictor, inputs and a place for the outputs");
    struct offload *offload = predictor->offload;
    if (!offload || !offload->calls->enqueue)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "this predictor runs on the CPU: make one with snn_predictor_create_cuda()");
    for (uint32_t averaged = 0; rows && offload; offload = offload->next)
        TRY(offload->calls->enqueue(offload, inputs, rows, outputs, averaged++, stream));
    return SNN_OK;
}
