/* Launches that cut a matrix into tiles: dense layers spread over the device, and gradients with updates. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "runtime/cuda/staged/staged.h"
#include "runtime/plan/gpu/cost.h"

enum { LEAST_SLICE_K_LOG2 = 4, MOST_SLICE_K_LOG2 = 8 };

/* A block that sums columns beside many others takes as many as make so many floats, within these limits.
 * On an H100, fewer were slower at a batch of 256, and more at 1,024. */
enum { CROWDED_SUM_FLOATS = 16 << 10, LEAST_CROWDED_SUMS = 2 * GRAIN, MOST_CROWDED_SUMS = 4 * WARP };

enum { LARGE_AREA = 64 * 32 };  /* smaller tiles were measured to gain nothing from short slices */
enum { PAIRED_AREA = 16 * 32 }; /* larger ones, nothing from sharing a multiprocessor */
#define PAIRED_COST 1.8         /* of two blocks on one multiprocessor against one, measured on an H200 */

/* A matmul with the launch that it is part of. */
struct tiling {
    const struct gpu_device *gpu;
    int side; /* of a warp's square */
    bool a_across, b_across, rounds, trains;
    struct matmul *matmul;
};

static struct tiling tiling_for(const struct site *site, enum cuda_kernel kernel)
{
    const bool large = kernel == KERNEL_matmul_32x32 || kernel == KERNEL_update_32x32;
    return (struct tiling){.gpu = &site->plan->device.gpu,
                           .side = large ? 32 : 16,
                           .rounds = snni_staged_rounds(site->plan, site->program),
                           .trains = is_training(site)};
}

static size_t area_of(const struct matmul *p)
{
    return (size_t)1 << (p->tile_m_log2 + p->tile_n_log2);
}

static bool is_large_in_training(const struct tiling *t)
{
    return t->trains && area_of(t->matmul) >= LARGE_AREA;
}

static size_t tile_count(const struct matmul *p)
{
    return (size_t)p->tiles_n.value * divide_up((size_t)p->m, (size_t)1 << p->tile_m_log2);
}

/* Whether a block, which divides its number by multiplying, is sure to find its tile. */
static bool divides_exactly(const struct matmul *p)
{
    return tile_count(p) * (size_t)p->tiles_n.value <= INT_MAX;
}

static void set_tiles(struct matmul *p, size_t tile_m, size_t tile_n)
{
    p->tile_m_log2 = log2_of(tile_m);
    p->tile_n_log2 = log2_of(tile_n);
    p->tiles_n = divisor_of((int)divide_up((size_t)p->n, (size_t)1 << p->tile_n_log2));
}

static size_t slice_floats(bool across, int count_log2, int slice_k_log2)
{
    return (((size_t)1 << (across ? count_log2 : slice_k_log2)) + SKEW)
           << (across ? slice_k_log2 : count_log2);
}

static size_t splits_of(const struct tiling *t)
{
    return (size_t)(WARPS * t->side * t->side) / area_of(t->matmul);
}

/* The slices that are held at once; the partial sums then take their place. */
static size_t shared_bytes(const struct tiling *t)
{
    const struct matmul *p = t->matmul;
    const size_t slices = smaller(PIPELINE, divide_up((size_t)p->k, (size_t)1 << p->slice_k_log2));
    const size_t slice = slice_floats(t->a_across, p->tile_m_log2, p->slice_k_log2) +
                         slice_floats(t->b_across, p->tile_n_log2, p->slice_k_log2);
    const size_t partials = splits_of(t) * slice_floats(false, p->tile_m_log2, p->tile_n_log2);
    return larger(slices * slice, partials) * sizeof(float);
}

/* Cuts the matmul into the stage's tiles, or smaller ones if it is smaller itself. Slices of K are long
 * enough to give each warp a few steps, and short enough that two blocks fit a multiprocessor if they can.
 * A large tile in training has the shortest, as a specialized kernel multiplies one while more arrive. */
static bool cut(const struct tiling *t, const struct stage *stage)
{
    struct matmul *p = t->matmul;
    p->rounds = t->rounds;
    set_tiles(p, larger((size_t)t->side, smaller(stage->tile_rows, (size_t)p->m)),
              larger((size_t)t->side, smaller(stage->tile_units, (size_t)p->n)));
    if (splits_of(t) == 0 || !divides_exactly(p))
        return false;
    const size_t shortest = larger(64, 16 * splits_of(t)),
                 all_in_flight = divide_up((size_t)p->k, PIPELINE - 1);
    const size_t wanted = is_large_in_training(t) ? shortest : larger(shortest, all_in_flight);
    p->slice_k_log2 = (int)smaller((size_t)log2_of(smaller(wanted, (size_t)p->k)), MOST_SLICE_K_LOG2);
    const size_t roomy =
        tile_count(p) > t->gpu->multiprocessors ? t->gpu->shared_bytes / 2 - 1024 : t->gpu->shared_bytes;
    while (shared_bytes(t) > roomy && p->slice_k_log2 > LEAST_SLICE_K_LOG2 + log2_of(splits_of(t)))
        p->slice_k_log2--;
    while (shared_bytes(t) > t->gpu->shared_bytes && p->slice_k_log2 > LEAST_SLICE_K_LOG2)
        p->slice_k_log2--; /* some warps go idle */
    return shared_bytes(t) <= t->gpu->shared_bytes;
}

/* For one of `blocks` blocks to load so many rows of K, and to multiply. */
static double work_us(const struct tiling *t, size_t blocks, int rows)
{
    const struct matmul *p = t->matmul;
    return intake_us(t->gpu, (double)rows * p->k, blocks) +
           multiply_us((double)p->k * (double)area_of(p)) / (t->rounds ? 2.5 : 1);
}

/* What a block waits for meanwhile, if it moves each element of its tile `touches` times. */
static double latency_us(const struct tiling *t, double touches)
{
    const struct matmul *p = t->matmul;
    return (is_large_in_training(t) ? SHORT_SLICE_US : SLICE_US) *
               (double)divide_up((size_t)p->k, (size_t)1 << p->slice_k_log2) +
           EPILOGUE_US * touches * (double)divide_up(area_of(p), (size_t)4 * BLOCK_THREADS);
}

static double tile_us(const struct tiling *t, size_t blocks, double touches)
{
    const struct matmul *p = t->matmul;
    return work_us(t, blocks, (1 << p->tile_m_log2) + (1 << p->tile_n_log2)) + latency_us(t, touches);
}

/* Small blocks start beside those of the launch before, and have their weights by its end if those may be
 * loaded `early`. They crowd two to a multiprocessor even while others are only about to be free. If two
 * leave no room for a block of that launch, the second must wait for its end. */
static double layer_us(const struct tiling *t, const struct launch *launch, bool early)
{
    const struct matmul *p = t->matmul;
    const size_t blocks = launch->blocks, multiprocessors = t->gpu->multiprocessors;
    const int rows = 1 << p->tile_m_log2, units = 1 << p->tile_n_log2;
    const bool overlaps = early && t->gpu->cluster_blocks, small = area_of(p) <= PAIRED_AREA;
    if (overlaps && t->trains && !small && blocks <= multiprocessors) /* half the weights come in time */
        return work_us(t, blocks, rows + units / 2) + latency_us(t, 2);

    const bool crowds = t->side == 16 && two_blocks_fit(t->gpu, launch->shared_bytes) && overlaps &&
                        2 * blocks > multiprocessors && blocks <= 2 * multiprocessors;
    const bool second_waits =
        t->trains && launch->shared_bytes > t->gpu->shared_bytes / 3 && blocks > multiprocessors;
    const double alone =
        overlapping_waves(t->gpu, blocks, launch->shared_bytes, t->side == 16) * tile_us(t, blocks, 2);
    const double paired =
        PAIRED_COST * work_us(t, blocks, rows + (second_waits ? units / 2 : 0)) + latency_us(t, 2);
    return !crowds ? alone : small ? paired : fmax(alone, paired);
}

bool snni_matmul_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    const struct op *op = &site->program->ops[stage->first_op];
    const struct layer *layer = &site->plan->layers[op->layer];
    const bool backward = op->kind == OP_DENSE_BACK;
    struct matmul_launch *arguments = ARGUMENTS_OF(launch, struct matmul_launch);
    *arguments = (struct matmul_launch){.matmul = {.a = snni_site_value(site, op->in),
                                                   .b = snni_site_weights(site, layer),
                                                   .m = padded(site->program->rows),
                                                   .n = (int)site->program->values[op->out].pitch,
                                                   .k = (int)site->program->values[op->in].pitch},
                                        .backward = backward,
                                        .epilogue = snni_gpu_epilogue(site->program, op),
                                        .other = backward ? snni_site_value(site, op->other)
                                                          : snni_site_biases(site, layer),
                                        .out = snni_site_value(site, op->out),
                                        .saved = snni_site_value(site, op->saved),
                                        .step = snni_site_step(site),
                                        .releases_weights = is_training(site) && stage->first_op == 1,
                                        .parameters_ready = snni_parameters_ready(site, stage)};

    struct tiling tiling = tiling_for(site, stage->kernel);
    tiling.b_across = backward;
    tiling.matmul = &arguments->matmul;
    if (!cut(&tiling, stage))
        return false;
    const size_t tiles = tile_count(tiling.matmul), bytes = shared_bytes(&tiling);
    const bool one_each = tiles <= tiling.gpu->multiprocessors && area_of(tiling.matmul) > PAIRED_AREA;
    set_grid(launch, stage->kernel, BLOCKS_FOLLOW, tiles, one_each ? uncrowded_bytes(site, bytes, 1) : bytes);
    launch->large_tiles = is_large_in_training(&tiling);
    launch->band_rows = 1U << tiling.matmul->tile_m_log2;
    launch->band_blocks = (uint32_t)tiling.matmul->tiles_n.value;
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US +
                           layer_us(&tiling, launch, arguments->parameters_ready != READY_AFTER_WAIT);
    return true;
}

static void set_sum_tiles(struct matmul *p, size_t columns)
{
    set_tiles(p, 1, columns);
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

/* One job for the operation's weights, and one for its biases if it has any. Returns how many. */
static int list_jobs(const struct site *site, const struct op *op, struct job *jobs)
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
        blocks += i < count ? tile_count(&arguments->jobs[i].matmul) : 0;
        arguments->ends[i] = i < count ? (int)blocks : INT_MAX;
    }
    return blocks;
}

/* Squares of 32 need half the loads of those of 16, but their warps split K. On an H100 that pays from here
 * on. */
enum { LONG_BATCH = 768 };

static double gradient_tile_us(const struct tiling *t, size_t tiles, double touches)
{
    const bool slower = t->side == 16 && is_large_in_training(t) && t->matmul->k >= LONG_BATCH;
    return tile_us(t, tiles, touches) * (slower ? 1.1 : 1);
}

/* After two waves of paired tiles, a few more find gaps among them. */
static double update_waves(const struct tiling *t, size_t tiles, size_t blocks, size_t bytes)
{
    const size_t multiprocessors = t->gpu->multiprocessors;
    const bool paired = tiles && t->side == 16 && two_blocks_fit(t->gpu, bytes);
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
    for (uint32_t i = 0; i < stage->op_count; i++)
        count += list_jobs(site, &site->program->ops[stage->first_op + i], arguments->jobs + count);

    struct tiling tiling = tiling_for(site, stage->kernel);
    tiling.a_across = tiling.b_across = true;
    size_t tiles = 0, bytes = (size_t)WARPS * MOST_CROWDED_SUMS * sizeof(float);
    bool large = false;
    for (int i = 0; i < count; i++) {
        tiling.matmul = &arguments->jobs[i].matmul;
        if (arguments->jobs[i].kind == JOB_MATMUL) {
            if (!cut(&tiling, stage))
                return false;
            bytes = larger(bytes, shared_bytes(&tiling));
            tiles += tile_count(tiling.matmul);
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
