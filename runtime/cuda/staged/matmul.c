/* The launch that spreads a dense layer over the device, forward or backward. */
#include "runtime/cuda/staged/tiling.h"
#include "runtime/plan/gpu/cost.h"

#define PAIRED_COST 1.8 /* of two blocks on one multiprocessor against one, measured on an H200 */

/* Small blocks start beside those of the launch before, and have their weights by its end if those may be
 * loaded `early`. They crowd two to a multiprocessor even while others are only about to be free. If two
 * leave no room for a block of that launch, the second must wait for its end. */
static double layer_us(const struct tiling *t, const struct launch *launch, bool early)
{
    const struct matmul *p = t->matmul;
    const size_t blocks = launch->blocks, multiprocessors = t->gpu->multiprocessors;
    const int rows = 1 << p->tile_m_log2, units = p->tile_n;
    const bool overlaps = early && t->gpu->cluster_blocks, small = area_of(p) <= PAIRED_AREA;
    if (p->splits_k) /* the start of the weights, or of the inputs, comes early */
        return snni_tile_work_us(t, blocks, rows + units / 2) + snni_tile_latency_us(t, 2) + SPLIT_K_US;
    if (overlaps && t->trains && !small && blocks <= multiprocessors) /* half the weights come in time */
        return snni_tile_work_us(t, blocks, rows + units / 2) + snni_tile_latency_us(t, 2);

    const bool crowds = has_few_registers(t->warp) && two_blocks_fit(t->gpu, launch->shared_bytes) &&
                        overlaps && 2 * blocks > multiprocessors && blocks <= 2 * multiprocessors;
    const bool second_waits =
        t->trains && launch->shared_bytes > t->gpu->shared_bytes / 3 && blocks > multiprocessors;
    const double alone = overlapping_waves(t->gpu, blocks, launch->shared_bytes, has_few_registers(t->warp)) *
                         tile_us(t, blocks, 2);
    const double paired = PAIRED_COST * snni_tile_work_us(t, blocks, rows + (second_waits ? units / 2 : 0)) +
                          snni_tile_latency_us(t, 2);
    return !crowds ? alone : small ? paired : fmax(alone, paired);
}

static enum release release_of(const struct site *site, const struct stage *stage)
{
    const uint32_t next = stage->first_op + 1U;
    if (!is_training(site) || next == site->program->op_count)
        return RELEASE_NOTHING;
    if (stage->first_op == 1)
        return RELEASE_WEIGHTS;
    return site->program->ops[next].kind == OP_GRADIENT ? RELEASE_DELTAS : RELEASE_NOTHING;
}

bool snni_matmul_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct op *op = &site->program->ops[stage->first_op];
    const struct layer *layer = &site->plan->layers[op->layer];
    const bool backward = op->kind == OP_DENSE_BACK;
    const struct request *request = &site->plan->request;
    const bool inputs_ready =
        is_training(site) && stage->first_op == 1 && is_replayed(request) && !request->queued;
    struct matmul_launch *arguments = ARGUMENTS_OF(launch, struct matmul_launch);
    *arguments = (struct matmul_launch){.matmul = {.a = snni_site_value(site, op->in),
                                                   .b = snni_site_weights(site, layer),
                                                   .m = padded(site->program->rows),
                                                   .n = (int)site->program->values[op->out].pitch,
                                                   .k = (int)site->program->values[op->in].pitch},
                                        .backward = backward,
                                        .inputs_ready = inputs_ready,
                                        .epilogue = snni_gpu_epilogue(site->program, op),
                                        .other = backward ? snni_site_value(site, op->other)
                                                          : snni_site_biases(site, layer),
                                        .out = snni_site_value(site, op->out),
                                        .saved = snni_site_value(site, op->saved),
                                        .step = snni_site_step(site),
                                        .releases = release_of(site, stage),
                                        .parameters_ready = snni_parameters_ready(site, stage)};

    struct tiling tiling = tiling_for(site, stage->kernel);
    tiling.b_across = backward;
    tiling.matmul = &arguments->matmul;
    if (!snni_cut_into_tiles(&tiling, stage))
        return false;
    const size_t blocks = blocks_of(tiling.matmul), bytes = snni_tile_bytes(&tiling);
    const bool one_each = blocks <= tiling.gpu->multiprocessors && area_of(tiling.matmul) > PAIRED_AREA;
    set_grid(launch, stage->kernel, inputs_ready ? opening_mode(site) : BLOCKS_FOLLOW, blocks,
             one_each ? uncrowded_bytes(site, bytes, 1) : bytes);
    launch->large_tiles = is_large_in_training(&tiling) && !stage->splits_k;
    launch->cluster_blocks = stage->splits_k ? 2 : 0;
    launch->band_rows = 1U << tiling.matmul->tile_m_log2;
    launch->band_blocks = (uint32_t)tiling.matmul->tiles_n.value << stage->splits_k;
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US +
                           layer_us(&tiling, launch, arguments->parameters_ready != READY_AFTER_WAIT);
    return true;
}
