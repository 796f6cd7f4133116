/* Where a block's time goes, for `snnrun profile`. */
#ifndef SNN_KERNELS_CUDA_RESIDENT_COUNTERS_CUH
#define SNN_KERNELS_CUDA_RESIDENT_COUNTERS_CUH

#include "kernels/cuda/quad.cuh"
#include "kernels/cuda/resident/launches.h"

struct stopwatch {
    bool running;
    uint32_t then, spent[COUNTERS];
};

DEVICE stopwatch start_watch(const resident_common &common)
{
    return {common.counters != nullptr, cycles(), {}};
}

DEVICE void count_cycles(stopwatch &watch, counter which)
{
    if (watch.running) {
        const uint32_t now = cycles();
        watch.spent[which] += now - watch.then;
        watch.then = now;
    }
}

/* Counts a wait, which lasts until the block's last thread has its data. */
DEVICE void count_wait(stopwatch &watch, counter which)
{
    if (watch.running && !sync_block_any(false))
        count_cycles(watch, which);
}

DEVICE void report_counters(const stopwatch &watch, const resident_common &common)
{
    UNROLL
    for (int which = 0; which < COUNTERS; which++)
        if (watch.running && thread_index() == 0)
            common.counters[block_index() * COUNTERS + which] = watch.spent[which];
}

#endif
