/* The launches that sum gradients over the batch, measure them and apply them. */
#include <string.h>

#include "runtime/cuda/staged/tiling.h"
#include "runtime/plan/gpu/cost.h"

/* A block that sums columns beside many others takes as many as make so many floats, within these limits.
 * On an H100, fewer were slower at a batch of 256, and more at 1,024. */
enum { CROWDED_SUM_FLOATS = 16 << 10, LEAST_CROWDED_SUMS = 2 * GRAIN, MOST_CROWDED_SUMS = 4 * WARP };

static void set_sum_tiles(struct matmul *p, size_t columns)
{
    set_tiles(p, 1, covering(columns, GRAIN));
    p->tiles_n.inverse = 0; /* exact for one row of tiles, however long */
}

static struct job sums_job(size_t offset, struct matrix of, struct matrix times, int rows)
{
    struct job job = {JOB_SUMS, .offset = (int)(offset / 4),
                      .matmul = {of, times, .m = 1, .n = of.pitch, .k = rows}};
    set_sum_tiles(&job.matmul, GRAIN);
    return job;
}

static struct job stored_job(size_t offset, size_t rows, size_t pitch)
{
    struct job job = {JOB_STORED, .offset = (int)(offset / 4), .matmul = {.m = (int)rows, .n = (int)pitch}};
    set_tiles(&job.matmul, 16, 64);
    while (!divides_exactly(&job.matmul))
        job.matmul.tile_m_log2++;
    return job;
}

/* The result of the launch before the stage, if release_of() has that one release all others; else NONE. */
static uint16_t last_delta(const struct site *site, const struct stage *stage)
{
    const struct program *program = site->program;
    for (uint32_t i = 2; i < program->stage_count && !site->plan->request.manual; i++) {
        const struct stage *last = &program->stages[i - 1];
        const struct tiled_kernel *tiled = snni_tiled_kernel(last->kernel);
        if (last->first_op + 1 == stage->first_op && last[1].kernel == stage->kernel && tiled &&
            !tiled->updates)
            return program->ops[last->first_op].out;
    }
    return NONE;
}

/* One job for the operation's weights, and one for its biases if it has any. Returns how many. */
static int list_jobs(const struct site *site, const struct op *op, uint16_t late, struct job *jobs)
{
    const struct layer *layer = &site->plan->layers[op->layer];
    const struct matrix gradient = snni_site_value(site, op->in), input = snni_site_value(site, op->other);
    const int rows = padded(site->program->rows);
    const size_t units = (size_t)padded(layer->fan_out);
    const bool dense = layer->dense;
    if (op->kind == OP_UPDATE) {
        jobs[0] =
            dense ? stored_job(layer->weights, units, layer->pitch) : stored_job(layer->weights, 1, units);
        jobs[1] = stored_job(layer->biases, 1, units);
    } else {
        const struct matmul matmul = {gradient, input, .m = gradient.pitch, .n = input.pitch, .k = rows};
        jobs[0] = dense ? (struct job){JOB_MATMUL, .offset = (int)(layer->weights / 4), .matmul = matmul}
                        : sums_job(layer->weights, gradient, input, rows);
        jobs[1] = sums_job(layer->biases, gradient, (struct matrix){0}, rows);
        jobs[0].stores = jobs[1].stores = !op->updates;
        jobs[0].early = jobs[1].early = late != NONE && op->in != late;
    }
    return layer->biased ? 2 : 1;
}

struct clipping_sums snni_clipping_sums(const struct site *site, const struct op *op)
{
    const float norm = site->plan->request.clip_norm;
    return (struct clipping_sums){
        norm > 0 && op->kind == OP_UPDATE ? site_scratch(site, STAGED_SQUARE_SUMS, 0) : NULL, norm};
}

/* For a launch whose blocks cannot all have a multiprocessor. The sums then take those that the matmuls
 * leave, in fewer blocks. */
static void put_sums_last(struct job *jobs, int count)
{
    for (int end = count, i = count - 1; i >= 0; i--) {
        struct job job = jobs[i];
        if (job.kind != JOB_SUMS)
            continue;
        const size_t columns = CROWDED_SUM_FLOATS / (size_t)job.matmul.k;
        set_sum_tiles(&job.matmul, smaller(larger(columns, LEAST_CROWDED_SUMS), MOST_CROWDED_SUMS));
        memmove(&jobs[i], &jobs[i + 1], (size_t)(--end - i) * sizeof job);
        jobs[end] = job;
    }
}

static size_t count_blocks(struct update_launch *arguments, int count)
{
    size_t blocks = 0;
    for (int i = 0; i < MAX_JOBS; i++) {
        blocks += i < count ? blocks_of(&arguments->jobs[i].matmul) : 0;
        arguments->ends[i] = i < count ? (int)blocks : INT_MAX;
    }
    return blocks;
}

/* Larger warp tiles need fewer loads than those of 16x16, but their warps split K. On an H100 that pays from
 * here on. */
enum { LONG_BATCH = 768 };

static double gradient_tile_us(const struct tiling *t, size_t tiles, double touches)
{
    const bool slower = t->warp->columns == 16 && is_large_in_training(t) && t->matmul->k >= LONG_BATCH;
    return tile_us(t, tiles, touches) * (slower ? 1.1 : 1);
}

/* After two waves of paired tiles, a few more find gaps among them. */
static double update_waves(const struct tiling *t, size_t tiles, size_t blocks, size_t bytes)
{
    const size_t multiprocessors = t->gpu->multiprocessors;
    const bool paired = tiles && has_few_registers(t->warp) && two_blocks_fit(t->gpu, bytes);
    const size_t hidden = paired && tiles > 2 * multiprocessors ? multiprocessors / 8 : 0;
    return overlapping_waves(t->gpu, tiles ? tiles - hidden : blocks, bytes, paired);
}

bool snni_update_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    struct update_launch *arguments = ARGUMENTS_OF(launch, struct update_launch);
    *arguments =
        (struct update_launch){.step = snni_site_step(site),
                               .optimizer = site->plan->request.optimizer,
                               .slots = snni_site_slots(site),
                               .clipping = snni_clipping_sums(site, &site->program->ops[stage->first_op])};
    int count = 0;
    const uint16_t late = last_delta(site, stage);
    for (uint32_t i = stage->op_count; i-- > 0;) /* the later layers' jobs can start first */
        count += list_jobs(site, &site->program->ops[stage->first_op + i], late, arguments->jobs + count);

    struct tiling tiling = tiling_for(site, stage->kernel);
    tiling.a_across = tiling.b_across = true;
    size_t tiles = 0, bytes = (size_t)WARPS * MOST_CROWDED_SUMS * sizeof(float);
    bool large = false;
    for (int i = 0; i < count; i++) {
        tiling.matmul = &arguments->jobs[i].matmul;
        if (arguments->jobs[i].kind == JOB_MATMUL) {
            if (!snni_cut_into_tiles(&tiling, stage))
                return false;
            bytes = larger(bytes, snni_tile_bytes(&tiling));
            tiles += blocks_of(tiling.matmul);
            large |= is_large_in_training(&tiling);
        }
    }
    if (count_blocks(arguments, count) > tiling.gpu->multiprocessors)
        put_sums_last(arguments->jobs, count);
    const size_t blocks = count_blocks(arguments, count);
    if (large && tiles <= tiling.gpu->multiprocessors)
        bytes = uncrowded_bytes(site, bytes, 1);

    const double touches = 2 + 2 * (optimizer_moments(&arguments->optimizer) + site->plan->request.averages);
    double slowest = SLICE_US;
    for (int i = 0; i < count; i++) {
        tiling.matmul = &arguments->jobs[i].matmul;
        if (arguments->jobs[i].kind == JOB_MATMUL)
            slowest = fmax(slowest, gradient_tile_us(&tiling, tiles, touches));
    }
    set_grid(launch, stage->kernel, BLOCKS_FOLLOW, blocks, bytes);
    launch->large_tiles = large;
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US + update_waves(&tiling, tiles, blocks, bytes) * slowest;
    return true;
}

bool snni_squares_launch(const struct site *site, struct launch *launch)
{
    const size_t floats = site->plan->slot_floats;
    const size_t blocks = smaller(floats / 4 / BLOCK_THREADS + 1, CLIP_BLOCKS);
    *ARGUMENTS_OF(launch, struct squares_launch) =
        (struct squares_launch){snni_site_slots(site).gradient, site_scratch(site, STAGED_SQUARE_SUMS, 0),
                                (int)(floats / 4), (int)blocks};
    set_grid(launch, KERNEL_sum_squares, BLOCKS_FOLLOW, blocks, WARPS * sizeof(float));
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US +
                           intake_us(&site->plan->device.gpu, (double)floats / (double)blocks, blocks);
    return true;
}
