/* What the CUDA back end gives its users besides the calls of runtime/backend/backend.h. */
#ifndef SNN_RUNTIME_CUDA_BACKEND_H
#define SNN_RUNTIME_CUDA_BACKEND_H

#include "runtime/cuda/common/backend.h"

/* The last is NULL. */
extern const struct strategy *const snni_gpu_strategies[];

/* As snni_cuda_open(), but in the caller's context unless that is NULL. */
snn_status snni_cuda_open_in(CUcontext context, const snn_settings *settings, struct backend **backend);

#endif
