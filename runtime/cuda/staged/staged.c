/* The staged strategy: any graph, as a few launches a step.
 *
 * A dense layer either gets a launch that spreads it over the device, or joins its neighbours in one where
 * each block has all its weights. The first costs a launch, the second is slow for a large layer. The
 * cheapest way to cut the program into the two kinds is a shortest path. The gradients follow in one more
 * launch. */
#include "runtime/cuda/staged/staged.h"

#include <math.h>

#include "runtime/cuda/staged/tiling.h"
#include "runtime/plan/gpu/cost.h"
#include "runtime/plan/passes.h"

/* A window's batches should still be in the L2 cache when their steps come. */
enum { WINDOW_BYTES = 16 << 20 };

/* What a launch gains by being specialized: so much, or with large tiles this share of its time. Both were
 * measured on an H100. */
#define SPECIALIZED_GAIN_US 1.2
#define LARGE_TILE_GAIN 0.3

/* Variants distort the estimates, to give --autotune the plans that would win if they were off. */
struct distortion {
    double rows;       /* weighs launches that take rows through several operations */
    double tile_power; /* weighs a tile by this power of its area */
};

static const struct distortion distortions[] = {{1, 0}, {0.6, 0}, {1.6, 0}, {1, 0.15}, {1, -0.15}};

struct candidate {
    struct stage stage;
    double microseconds, weighed;
};

static bool uses_grid(const struct site *site, uint32_t op)
{
    const uint16_t layer = site->program->ops[op].layer;
    return layer != NONE && site->plan->layers[layer].grid.levels;
}

/* Whether the operation has a kernel of its own. */
static bool stands_alone(const struct site *site, uint32_t op)
{
    return uses_grid(site, op) || (site->plan->request.manual && site->program->ops[op].kind == OP_LOSS);
}

bool snni_staged_launch(const struct site *site, const struct stage *stage, struct launch *launch)
{
    if (takes_rows(stage))
        return snni_rows_launch(site, stage, launch);
    if (stage->kernel == KERNEL_sum_squares)
        return snni_squares_launch(site, launch);
    if (stage->kernel == KERNEL_take_gradient) { /* each backward pass makes this launch itself */
        set_grid(launch, stage->kernel, BLOCKS_APART,
                 divide_up((size_t)padded(site->program->rows) * GRAIN, BLOCK_THREADS), 0);
        launch->microseconds = LAUNCH_US + FIRST_LOAD_US;
        return true;
    }
    if (uses_grid(site, stage->first_op))
        return snni_grid_launch(site, stage, launch);
    if (site->program->ops[stage->first_op].kind >= OP_GRADIENT)
        return snni_update_launch(site, stage, launch);
    return snni_matmul_launch(site, stage, launch);
}

static void consider(const struct site *site, const struct distortion *distortion, struct stage stage,
                     struct candidate *best)
{
    struct launch launch;
    if (!snni_staged_launch(site, &stage, &launch))
        return;
    const double area = stage.tile_rows * stage.tile_units / 512.0;
    const double weighed =
        launch.microseconds * (takes_rows(&stage) ? distortion->rows : pow(area, distortion->tile_power));
    if (weighed < best->weighed)
        *best = (struct candidate){with_grid(stage, &launch), launch.microseconds, weighed};
}

/* Tries each tile that a kernel's eight warps can cover, or only the square that was asked for. */
static void consider_tiles(const struct site *site, const struct distortion *distortion, struct stage stage,
                           struct candidate *best)
{
    const struct tiled_kernel *warp = snni_tiled_kernel(stage.kernel);
    const uint32_t asked = site->plan->request.settings.tile, area = WARPS * warp->rows * warp->columns;
    const size_t square = (size_t)1 << log2_of(smaller(larger(asked, 16), 64));
    /* Eight warps that all split K were measured to gain nothing from 48 columns. */
    const uint32_t least_rows = warp->columns == 48 ? 32 : warp->rows;
    for (stage.tile_units = warp->columns; stage.tile_units * warp->rows <= area; stage.tile_units *= 2)
        for (stage.tile_rows = least_rows; stage.tile_units * stage.tile_rows <= area; stage.tile_rows *= 2)
            if (!asked || (stage.tile_units == square && stage.tile_rows == square))
                consider(site, distortion, stage, best);
}

/* Tiles of 48 columns and split-K serve to fill the chip evenly, so they are for a model that trains alone.
 */
static void consider_kernels(const struct site *site, const struct distortion *distortion, struct stage stage,
                             struct candidate *best)
{
    const bool updates = site->program->ops[stage.first_op].kind >= OP_GRADIENT;
    const bool has_the_chip = is_training(site) && site->plan->request.models <= 1;
    for (const struct tiled_kernel *warp = snni_tiled_kernels; warp < snni_tiled_kernels + TILED_KERNELS;
         warp++) {
        stage.kernel = (uint16_t)warp->kernel;
        if (warp->updates == updates && (has_the_chip || warp->rows == warp->columns))
            consider_tiles(site, distortion, stage, best);
    }
    stage.kernel = KERNEL_matmul_16x16;
    stage.splits_k = true;
    if (has_the_chip && !updates && !site->plan->request.settings.tile &&
        site->plan->device.gpu.cluster_blocks >= 2)
        consider_tiles(site, distortion, stage, best);
}

/* The best single launch for the operations, weighed as infinite if there is none. A tile of up to MOST_ROWS
 * rows is as wide as its layer, if that fits a block. */
static struct candidate best_launch(const struct site *site, const struct distortion *distortion,
                                    uint32_t first, uint32_t count)
{
    const struct plan_settings *settings = &site->plan->request.settings;
    const enum op_kind kind = site->program->ops[first].kind;
    const bool dense = count == 1 && (kind == OP_DENSE || kind == OP_DENSE_BACK);
    const bool thin = settings->tile && settings->tile <= MOST_ROWS;
    struct stage stage = {
        .first_op = (uint16_t)first, .op_count = (uint16_t)count, .kernel = KERNEL_run_4_rows};
    struct candidate best = {.weighed = INFINITY};
    if (stands_alone(site, first)) {
        stage.kernel = (uint16_t)(kind == OP_LOSS ? KERNEL_take_gradient : snni_grid_kernel(kind));
        consider(site, &distortions[0], stage, &best);
        return best;
    }
    if (kind < OP_GRADIENT && (!dense || thin || !settings->tile))
        for (stage.tile_rows = MOST_ROWS; stage.tile_rows > 0; stage.tile_rows /= 2)
            if (!thin || (isinf(best.weighed) && stage.tile_rows <= settings->tile))
                consider(site, distortion, stage, &best);
    if (kind >= OP_GRADIENT || (dense && (!thin || isinf(best.weighed))))
        consider_kernels(site, distortion, stage, &best);
    return best;
}

double snni_best_stage(const struct site *site, uint32_t first, uint32_t count, struct stage *stage)
{
    const struct candidate best = best_launch(site, &distortions[0], first, count);
    *stage = best.stage;
    return best.weighed;
}

static bool may_share_a_launch(const struct site *site, uint32_t first, uint32_t last)
{
    const enum op_kind kind = site->program->ops[first].kind, last_kind = site->program->ops[last].kind;
    if (!site->plan->request.settings.fuse || stands_alone(site, first) || stands_alone(site, last))
        return first == last;
    return kind >= OP_GRADIENT ? last_kind == kind && last - first < MAX_JOBS / 2 : last_kind < OP_GRADIENT;
}

static double cut_into_stages(const struct plan *plan, struct program *program,
                              const struct distortion *distortion)
{
    if (program->rows == 0)
        return 0;
    const struct site site = imagined_site(plan, program);
    /* Backwards: stages[i] is the first stage of the cheapest way on from operation i, and rest[i]
     * its cost. */
    struct {
        float microseconds, weighed;
    } rest[MAX_OPS + 1];
    rest[program->op_count].microseconds = rest[program->op_count].weighed = 0;
    for (uint32_t first = program->op_count - 1; first > 0; first--) {
        rest[first].weighed = rest[first].microseconds = INFINITY;
        for (uint32_t end = first + 1; end <= program->op_count && may_share_a_launch(&site, first, end - 1);
             end++) {
            const struct candidate launch = best_launch(&site, distortion, first, end - first);
            if (isinf(launch.weighed))
                break;
            if (launch.weighed + rest[end].weighed < rest[first].weighed) {
                program->stages[first] = launch.stage;
                rest[first].weighed = (float)launch.weighed + rest[end].weighed;
                rest[first].microseconds = (float)launch.microseconds + rest[end].microseconds;
            }
        }
    }
    if (isinf(rest[1].weighed))
        return INFINITY;

    program->stages[0] = (struct stage){.op_count = 1, .kernel = KERNEL_gather_batches};
    program->stage_count = 1;
    for (uint32_t op = 1; op < program->op_count; op += program->stages[program->stage_count++].op_count)
        program->stages[program->stage_count] = program->stages[op];
    return rest[1].microseconds;
}

bool snni_staged_rounds(const struct plan *plan, const struct program *program)
{
    return plan->request.precision != PRECISION_FP32 && has_precision(&plan->device.gpu, PRECISION_TF32) &&
           (program == &plan->train || !plan->train.rows);
}

static enum precision precision_of(const struct plan *plan, const struct program *program)
{
    for (const struct stage *stage = program->stages + 1; stage < program->stages + program->stage_count;
         stage++)
        if (stage->tile_units && snni_staged_rounds(plan, program))
            return PRECISION_TF32;
    return PRECISION_FP32;
}

double snni_stage_program(const struct plan *plan, struct program *program)
{
    return cut_into_stages(plan, program, &distortions[0]);
}

/* Returns the estimate of the launch that it adds. */
static double add_clipping(struct plan *plan)
{
    const struct site site = imagined_site(plan, &plan->train);
    struct launch launch;
    snni_squares_launch(&site, &launch);
    snni_insert_clipping(&plan->train, with_grid((struct stage){.kernel = KERNEL_sum_squares}, &launch));
    plan->scratch[STAGED_SQUARE_SUMS].bytes = CLIP_BLOCKS * sizeof(float);
    return launch.microseconds;
}

static double specialized_gain_us(const struct plan *plan)
{
    const struct site site = imagined_site(plan, &plan->train);
    double sum = 0;
    for (size_t i = 1; i < smaller(plan->train.stage_count, SPECIALIZED_STAGES); i++) {
        const struct stage *stage = &plan->train.stages[i];
        struct launch launch;
        if (uses_grid(&site, stage->first_op) || !snni_staged_launch(&site, stage, &launch))
            continue;
        sum += fmax(SPECIALIZED_GAIN_US, launch.large_tiles ? LARGE_TILE_GAIN * launch.microseconds : 0);
    }
    return sum;
}

static uint32_t count_variants(const struct plan *plan)
{
    (void)plan;
    return COUNT_OF(distortions);
}

static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    snni_gpu_lay_out(plan);
    snni_gpu_size_window(plan, plan->request.manual ? 1 : GRAPH_STEPS, WINDOW_BYTES);
    struct program *main = plan->train.rows ? &plan->train : &plan->infer;
    const double inference = main == &plan->infer ? 0 : snni_stage_program(plan, &plan->infer);
    const double general =
        cut_into_stages(plan, main, &distortions[variant - 1]) + snni_window_us(plan, main);
    verdict->microseconds =
        isinf(general) ? general : expected_us(plan, general, general - specialized_gain_us(plan));
    verdict->microseconds += snni_add_grid_chores(plan);
    if (isinf(inference + verdict->microseconds))
        return decline(verdict, plan->request.settings.tile
                                    ? "that --tile does not fit this GPU's shared memory"
                                    : "no tile suits a layer and a batch this large");
    verdict->precision = precision_of(plan, main);
    if (plan->request.clip_norm > 0)
        verdict->microseconds += add_clipping(plan);
    return true;
}

void snni_describe_launch(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    const unsigned kib = (unsigned)divide_up(stage->shared_bytes, 1024);
    if (stage->kernel == KERNEL_gather_batches)
        snprintf(text, size, "one launch for %u steps", plan->gpu.window);
    else if (!stage->tile_rows)
        snprintf(text, size, "%u blocks of %u threads", stage->blocks, stage->threads);
    else if (takes_rows(stage))
        snprintf(text, size, "%u blocks of %u threads and %u KiB, %u rows each", stage->blocks,
                 stage->threads, kib, stage->tile_rows);
    else
        snprintf(text, size, "%u blocks of %u threads and %u KiB, tiles of %ux%u%s", stage->blocks,
                 stage->threads, kib, stage->tile_rows, stage->tile_units,
                 stage->splits_k ? " for two blocks each" : "");
}

const struct gpu_strategy snni_staged_strategy = {
    .planner = {"staged", count_variants, schedule, snni_describe_launch, .shares_steps = true,
                .averages = true, .clips = true, .freezes = true, .has_grids = true, .queues = true},
    .stage_launch = snni_staged_launch,
    .shorten_launch = snni_shorten_look_up,
    .specialized_source = snni_staged_source,
    .prepare = snni_prepare_graphs,
    .train = snni_train_graphs,
    .profile = snni_profile_graphs,
};
