/* What the CUDA back end gives its users besides the calls of runtime/backend/backend.h. */
#ifndef SNN_RUNTIME_CUDA_BACKEND_H
#define SNN_RUNTIME_CUDA_BACKEND_H

#include "runtime/cuda/common/backend.h"

/* The last is NULL. */
extern const struct strategy *const snni_gpu_strategies[];

#endif
