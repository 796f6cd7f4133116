/* The streaming strategy: each block has all the weights, and takes tiles of rows through the whole program.
 * Its variants are the ways to tile the rows. */
#include "runtime/cuda/streaming/streaming.h"

#include "runtime/plan/gpu/chain.h"
#include "runtime/plan/gpu/cost.h"

static const struct tiling tilings[] = {{256, false}, {128, false}, {64, false}, {32, false}, {SQUARE, true}};
enum { WARP_TILINGS = 4 };

/* Rows are counted in an int. */
enum { MOST_DIRECT_ROWS = 1 << 30 };

/* ---- Estimates ---- */

/* Fitted to ten timings on an H100, which they meet to a tenth. */
struct pace {
    double round_us; /* around the multiplications of a piece for each warp */
    double k_us;     /* for the multiprocessor to take one piece of STRIP x STRIP one k further */
};

static const struct pace paces[PRECISIONS] = {[PRECISION_FP32] = {1.0, 0.003},
                                              [PRECISION_TF32] = {1.0, 0.00165},
                                              [PRECISION_BF16] = {0.46, 0.0006},
                                              [PRECISION_FP16] = {0.46, 0.0006}};

#define POINTWISE_US 3.0  /* more for a round, unless its activation is a plain ReLU or none */
#define ROWS_US 1.2       /* to find a tile's rows, and to score them */
#define GATHER_US 0.4     /* for each STRIP of their columns */
#define MOVED_FLOATS 13e3 /* of weights or of their gradient, in a microsecond, by a block alone */
#define PAIRED_SHARE 0.55 /* of a tile's time, where two blocks share a multiprocessor */

/* A warp has a quarter of the multiprocessor's tensor cores at most. */
static double pieces_us(const struct pace *pace, int pieces, double k_size)
{
    return pace->round_us * (double)divide_up((size_t)pieces, WARPS) +
           pace->k_us * k_size * (double)round_up((size_t)pieces, 4);
}

static double pointwise_us(const struct streamed_layer *layer)
{
    const struct pointwise *how = &layer->epilogue.pointwise;
    return how->dropout > 0 || (!layer->plain_relu && how->activation != SNN_IDENTITY) ? POINTWISE_US : 0;
}

static double tile_us(const struct site *site, const struct streaming_launch *arguments)
{
    const struct pace *pace = &paces[site->plan->request.precision];
    const int strips = 1 << arguments->strips_log2;
    double sum = ROWS_US + GATHER_US * arguments->layers[0].inputs / STRIP;
    for (int i = 0; i < arguments->layer_count; i++) {
        const struct streamed_layer *layer = &arguments->layers[i];
        const int piece = i < arguments->layer_count - 1 ? STRIP : GRAIN,
                  pieces = strips * layer->units / piece;
        sum += pieces_us(pace, pieces, (double)layer->inputs * piece / STRIP);
        sum += pointwise_us(layer) * (double)divide_up((size_t)pieces, WARPS);
        if (!is_training(site))
            continue;
        sum += pieces_us(pace, layer->end_panel - layer->first_panel, 0.65 * STRIP * strips);
        sum += i ? pieces_us(pace, strips * layer->inputs / STRIP, layer->units) : 0;
    }
    return sum;
}

/* Likewise for warpgroups, on an H200. */
#define SHEETS_US 3.0      /* to lay the weights out as sheets */
#define SHEET_ROWS_US 3.0  /* more for a tile's two ends, where only a few lanes have a row */
#define SQUARE_US 0.2      /* around the multiplications of a square for each warpgroup */
#define SQUARE_K_US 0.0023 /* for both to take theirs one k further */
#define SPILL_US 0.6       /* more for a square of the gradient that is not in registers */

static size_t spilled_squares(const struct streaming_launch *arguments)
{
    return larger((size_t)arguments->panel_count, KEPT_SQUARES) - KEPT_SQUARES;
}

static double squares_us(size_t squares, double k_size, double around_us)
{
    return (double)divide_up(squares, GROUPS) * (around_us + SQUARE_K_US * k_size);
}

static double tile_by_warpgroups_us(const struct streaming_launch *arguments)
{
    double sum = ROWS_US + SHEET_ROWS_US + GATHER_US * arguments->layers[0].inputs / STRIP +
                 SPILL_US * (double)divide_up(spilled_squares(arguments), GROUPS);
    for (int i = 0; i < arguments->layer_count; i++) {
        const struct streamed_layer *layer = &arguments->layers[i];
        sum += squares_us(divide_up((size_t)layer->units, SQUARE), layer->inputs,
                          SQUARE_US + pointwise_us(layer));
        sum += squares_us((size_t)(layer->end_panel - layer->first_panel), SQUARE, SQUARE_US);
        sum += i ? squares_us(divide_up((size_t)layer->inputs, SQUARE), layer->units, SQUARE_US) : 0;
    }
    return sum;
}

static double stream_us(const struct site *site, struct tiling tiling, const struct launch *launch)
{
    const struct plan *plan = site->plan;
    const struct gpu_device *gpu = &plan->device.gpu;
    const struct streaming_launch *arguments = ARGUMENTS_OF(launch, struct streaming_launch);
    const double floats = (double)network_floats(plan);
    const double moving = fmax(floats / MOVED_FLOATS, intake_us(gpu, floats, launch->blocks));
    const double turns = waves(gpu, divide_up(site->program->rows, (size_t)STRIP << arguments->strips_log2));
    /* Training also stores its gradient, and reduces it. */
    return LAUNCH_US + (tiling.by_warpgroups ? SHEETS_US : 0) + moving * (is_training(site) ? 3 : 1) +
           turns * (tiling.by_warpgroups ? tile_by_warpgroups_us(arguments) : tile_us(site, arguments)) *
               (launch->blocks > gpu->multiprocessors ? PAIRED_SHARE : 1);
}

/* ---- Stages ---- */

/* Gives the program's next `ops` operations a stage. */
static void add_stage(struct program *program, struct stage stage, uint32_t ops, const struct launch *launch)
{
    const struct stage *last = &program->stages[program->stage_count - 1];
    stage.first_op = (uint16_t)(last->first_op + last->op_count);
    stage.op_count = (uint16_t)ops;
    program->stages[program->stage_count++] = with_grid(stage, launch);
}

/* The same for any launch but the stream's. Returns its estimate. */
static double add_side_stage(struct plan *plan, struct program *program, enum cuda_kernel kernel,
                             uint32_t ops)
{
    const struct site site = imagined_site(plan, program);
    const struct stage stage = {.kernel = (uint16_t)kernel, .chore = ops ? NULL : "gather the points"};
    struct launch launch = {.microseconds = 0};
    snni_streaming_launch(&site, &stage, &launch);
    add_stage(program, stage, ops, &launch);
    return launch.microseconds;
}

/* The blocks gather their own rows, and leave a score for each warp. No value but the output reaches the
 * arena. */
static void size_buffers(struct plan *plan, struct program *program, const struct launch *launch)
{
    const size_t blocks = launch->blocks;
    size_t *bytes = step_bytes_of(plan, program);
    bytes[GPU_STEPS] = bytes[GPU_INPUTS] = bytes[GPU_TARGETS] = 0;
    bytes[GPU_ROW_SCORES] = blocks * WARPS * sizeof(struct row_score);
    if (program == &plan->train)
        plan->scratch[BLOCK_GRADIENTS].bytes = blocks * network_floats(plan) * sizeof(float);
    for (struct value *value = program->values + 1; value <= program->values + program->value_count;
         value++) {
        value->pitch = value->width;
        value->buffer.bytes = value == &program->values[program->output]
                                  ? (size_t)program->rows * value->pitch * sizeof(float)
                                  : 0;
    }
}

/* Returns an objection, or NULL. */
static const char *stage_program(struct plan *plan, struct program *program, struct tiling tiling,
                                 double *microseconds)
{
    const struct site site = imagined_site(plan, program);
    const bool grid = has_grid(plan);
    struct launch launch;
    struct chain chain;
    if (!snni_find_chain(program, CHAIN_GRID, &chain))
        return "it takes only chains of dense layers, each with its activation and dropout";
    if (chain.block_count > MAX_STREAMED_LAYERS)
        return "the network has more than 16 layers";
    const char *objection = snni_stream_launch(&site, tiling, &launch);
    if (objection)
        return objection;
    size_buffers(plan, program, &launch);
    if (tiling.by_warpgroups)
        plan->scratch[SPILLED_SQUARES].bytes =
            launch.blocks * spilled_squares(ARGUMENTS_OF(&launch, struct streaming_launch)) *
            sizeof(float[SQUARE][SQUARE]);

    /* Training ends with a gradient for each layer, and the update of a grid. */
    const uint32_t ending_ops = is_training(&site) ? plan->layer_count + grid : 0;
    program->stages[0] = (struct stage){.op_count = 1, .kernel = KERNEL_write_step_inputs};
    program->stage_count = 1;
    *microseconds = stream_us(&site, tiling, &launch);
    if (grid) {
        *microseconds += add_side_stage(plan, program, KERNEL_gather_points, 0);
        *microseconds += add_side_stage(plan, program, snni_look_up_kernel(plan->request.precision), 1);
    }
    add_stage(program, (struct stage){.kernel = (uint16_t)launch.kernel, .tile_rows = tiling.rows},
              program->op_count - 1 - grid - ending_ops, &launch);
    if (!ending_ops)
        return NULL;
    *microseconds += grid ? add_side_stage(plan, program, KERNEL_scatter_to_grid, 1) : 0;
    add_side_stage(plan, program, KERNEL_reduce_gradients, chain.block_count);
    *microseconds += grid ? add_side_stage(plan, program, KERNEL_update_grid, 1) : 0;
    return NULL;
}

/* Beside training, inference takes its own best tile. */
static const char *stage_validation(struct plan *plan)
{
    size_t best = WARP_TILINGS - 1;
    double least = INFINITY, microseconds = 0;
    for (size_t i = WARP_TILINGS; i-- > 0;)
        if (!stage_program(plan, &plan->infer, tilings[i], &microseconds) && microseconds < least)
            best = i, least = microseconds;
    return stage_program(plan, &plan->infer, tilings[best], &microseconds);
}

static const char *stage_plan(struct plan *plan, struct tiling tiling, double *microseconds)
{
    if (plan->request.manual)
        return NO_MANUAL_LOSS;
    if (switch_objection(plan))
        return switch_objection(plan);
    snni_gpu_lay_out(plan);
    snni_stream_lay_out(plan);
    if (!plan->train.rows)
        return stage_program(plan, &plan->infer, tiling, microseconds);
    const char *objection = stage_program(plan, &plan->train, tiling, microseconds);
    return objection || !plan->infer.rows ? objection : stage_validation(plan);
}

/* Warpgroups read 64 biases at a time. Past the last layer's lie the gradients of all, which are enough to
 * stay clear of the tile only if there are two layers. */
static uint32_t count_variants(const struct plan *plan)
{
    const bool warpgroups = has_warpgroups(&plan->device.gpu) && is_halved(plan->request.precision) &&
                            plan->train.rows && plan->layer_count > 1U + has_grid(plan);
    return warpgroups ? COUNT_OF(tilings) : WARP_TILINGS;
}

static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    const char *objection = stage_plan(plan, tilings[variant - 1], &verdict->microseconds);
    if (objection)
        return decline(verdict, objection);
    snni_gpu_size_window(plan, GRAPH_STEPS, SIZE_MAX);
    plan->scratch[STEP_INPUTS].bytes = plan->gpu.window * sizeof(struct step_input);
    plan->gpu.direct_rows = MOST_DIRECT_ROWS;
    if (has_grid(plan))
        snni_reserve_streamed_grid(plan);
    verdict->precision = plan->request.precision;
    return true;
}

static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    if (stage->kernel == KERNEL_write_step_inputs)
        snprintf(text, size, "within the next launch; a small one begins %u steps", plan->gpu.window);
    else if (stage->kernel == KERNEL_reduce_gradients)
        snprintf(text, size, "%u blocks sum the %u gradients", stage->blocks,
                 stream_stage(&plan->train)->blocks);
    else if (!stage->tile_rows)
        snprintf(text, size, "%u blocks of %u threads", stage->blocks, stage->threads);
    else
        snprintf(text, size, "%u blocks of %u threads and %u KiB, %u rows at a time%s", stage->blocks,
                 stage->threads, (unsigned)divide_up(stage->shared_bytes, 1024), stage->tile_rows,
                 tiling_of(stage).by_warpgroups ? ", by warpgroups" : "");
}

const struct gpu_strategy snni_streaming_strategy = {
    .planner = {"streaming", count_variants, schedule, describe, .averages = true, .has_grids = true,
                .queues = true},
    .stage_launch = snni_streaming_launch,
    .gather_launch = snni_step_inputs_launch,
    .predict_launch = snni_direct_launch,
    .prepare = snni_prepare_graphs,
    .train = snni_train_graphs,
    .profile = snni_profile_graphs,
};
