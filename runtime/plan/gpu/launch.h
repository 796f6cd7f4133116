/* Launches as plain data, and the functions that make them from the stages of a plan. */
#ifndef SNN_RUNTIME_PLAN_GPU_LAUNCH_H
#define SNN_RUNTIME_PLAN_GPU_LAUNCH_H

#include "kernels/cuda/list.h"
#include "runtime/plan/gpu/layout.h"

struct launch {
    enum cuda_kernel kernel;
    uint32_t blocks, threads, shared_bytes;
    double microseconds; /* the estimate */
    union {
        struct gather_launch gather;
        struct tally_launch tally;
        struct product_launch product;
        struct update_launch update;
        struct rows_launch rows;
    } arguments;
};

/* The two ends of a window of `steps` steps, which start at `first` in the script. */
void snni_gather_launch(const struct site *site, const struct examples *examples, uint32_t first,
                        uint32_t steps, struct launch *launch);
void snni_tally_launch(const struct site *site, uint32_t first, uint32_t steps, struct launch *launch);

/* These take a stage's operations, kernel and tiles, and give false if those do not fit the device. */
bool snni_stage_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_product_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_update_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_rows_launch(const struct site *site, const struct stage *stage, struct launch *launch);

/* For one block. */
double snni_row_op_us(const struct row_op *op, int rows_log2);

#endif
