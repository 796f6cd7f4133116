/* GPUs as the planner sees them. */
#ifndef SNN_TESTS_PLAN_GPU_CHIPS_H
#define SNN_TESTS_PLAN_GPU_CHIPS_H

#include <stdio.h>

#include "runtime/cuda/backend.h"

enum chip_name { H100, RTX_3060, T4, CHIPS };

static inline struct device chip_called(enum chip_name name)
{
    static const struct gpu_device chips[CHIPS] = {
        [H100] = {.capability = 90,
                  .multiprocessors = 132,
                  .shared_bytes = 227 << 10,
                  .cluster_blocks = 16,
                  .clusters_at_once = {0, 132, 66, 39, 30, 22, 17, 15, 15, 9, 7, 7, 7, 7, 7, 7, 7}},
        [RTX_3060] = {.capability = 86, .multiprocessors = 28, .shared_bytes = 99 << 10},
        [T4] = {.capability = 75, .multiprocessors = 40, .shared_bytes = 64 << 10},
    };
    struct device device = {.id.kind = DEVICE_CUDA, .description = "GPU", .gpu = chips[name]};
    device.gpu.cooperative = true;
    device.gpu.memory_bytes = (size_t)80 << 30;
    device.strategies = snni_gpu_strategies;
    return device;
}

static inline struct request forcing(struct request request, const char *strategy, uint32_t variant)
{
    snprintf(request.settings.strategy, sizeof request.settings.strategy, "%s", strategy);
    request.settings.variant = variant;
    return request;
}

#endif
