/* Launches as plain data, and the functions that make them from the stages of a plan. */
#ifndef SNN_RUNTIME_PLAN_GPU_LAUNCH_H
#define SNN_RUNTIME_PLAN_GPU_LAUNCH_H

#include "kernels/cuda/ensemble/launches.h"
#include "kernels/cuda/list.h"
#include "kernels/cuda/resident/launches.h"
#include "kernels/cuda/streaming/launches.h"
#include "kernels/cuda/wide/launches.h"
#include "runtime/plan/gpu/layout.h"

/* Blocks that wait for each other must all be running. Those that follow are apart too, but may begin
 * during the last launch, since they call follow_last_launch(). */
enum launch_mode { BLOCKS_APART, BLOCKS_FOLLOW, BLOCKS_COOPERATE, BLOCKS_CLUSTER };

struct launch {
    enum cuda_kernel kernel;
    uint32_t blocks, threads, shared_bytes;
    enum launch_mode together;
    /* Where each run of `band_blocks` blocks has the next `band_rows` rows, a short batch needs fewer. Else
     * 0. */
    uint32_t band_rows, band_blocks;
    uint32_t cluster_blocks; /* 0 for the whole grid */
    double microseconds;     /* the estimate */
    union {
        struct gather_launch gather;
        struct tally_launch tally;
        struct encode_launch encode;
        struct answer_launch answer;
        struct product_launch product;
        struct update_launch update;
        struct rows_launch rows;
        struct packed_gather_launch packed_gather;
        struct pack_launch pack;
        struct wide_layer_launch wide_layer;
        struct wide_gradient_launch wide_gradient;
        struct wide_update_launch wide_update;
        struct ensemble_launch ensemble;
        struct resident_common resident; /* how every resident launch begins */
        struct dataflow_launch dataflow;
        struct cluster_launch cluster;
        struct step_inputs_launch step_inputs;
        struct stream_launch stream;
        struct reduce_launch reduce;
    } arguments;
};

/* Whether each block takes a few rows through the stage. snni_rows_launch() picks the kernel for so many. */
static inline bool takes_rows(const struct stage *stage)
{
    return stage->kernel == KERNEL_run_4_rows;
}

static inline struct stored_layer stored_layer(const struct layer *layer)
{
    return (struct stored_layer){(int)layer->weights, (int)layer->biases, (int)layer->pitch, layer->biased};
}

/* The two ends of a window of `steps` steps, which start at `first` in the step schedule. */
void snni_gather_launch(const struct site *site, const struct examples *examples, uint32_t first,
                        uint32_t steps, struct launch *launch);
void snni_tally_launch(const struct site *site, uint32_t first, uint32_t steps, struct launch *launch);

/* The two ends of a prediction. */
void snni_encode_launch(const struct site *site, const struct prediction *prediction, struct launch *launch);
void snni_answer_launch(const struct site *site, const struct prediction *prediction, struct launch *launch);

/* A whole prediction of any number of rows, whose input i is column i. False unless the plan can do that. */
bool snni_direct_launch(const struct site *site, const struct prediction *prediction, struct launch *launch);

/* These take a stage's operations, kernel and tiles, and give false if those do not fit the device. */
bool snni_stage_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_product_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_update_launch(const struct site *site, const struct stage *stage, struct launch *launch);
bool snni_rows_launch(const struct site *site, const struct stage *stage, struct launch *launch);

/* The launch of a resident plan, for no steps yet, and the shards that it needs at GPU_ASSIGNMENTS. */
void snni_resident_launch(const struct site *site, struct launch *launch, struct shard *shards);

/* The microseconds of a resident plan's stages, from the laps of a launch and the time of its step. */
void snni_resident_profile(const struct plan *plan, const uint32_t *laps, double step, double *stages);

/* What one block takes for its operations, once it has their data. */
double snni_row_ops_us(const struct rows_launch *list);

#endif
