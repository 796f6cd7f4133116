/* The streaming strategy: each block has all the weights, and takes tiles of rows through the whole program.
 * Its variants are the sizes of a tile, from the largest down. */
#include "runtime/cuda/streaming/streaming.h"

#include "runtime/plan/gpu/chain.h"
#include "runtime/plan/gpu/cost.h"

enum { TILE_SIZES = 4, LARGEST_TILE = STRIP * WARPS };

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

static double tile_us(const struct site *site, const struct streaming_launch *arguments)
{
    const struct pace *pace = &paces[site->plan->request.precision];
    const int strips = 1 << arguments->strips_log2;
    double sum = ROWS_US + GATHER_US * arguments->layers[0].inputs / STRIP;
    for (int i = 0; i < arguments->layer_count; i++) {
        const struct streamed_layer *layer = &arguments->layers[i];
        const struct pointwise *pointwise = &layer->epilogue.pointwise;
        const int piece = i < arguments->layer_count - 1 ? STRIP : GRAIN,
                  pieces = strips * layer->units / piece;
        sum += pieces_us(pace, pieces, (double)layer->inputs * piece / STRIP);
        if (pointwise->dropout > 0 || (!layer->plain_relu && pointwise->activation != SNN_IDENTITY))
            sum += POINTWISE_US * (double)divide_up((size_t)pieces, WARPS);
        if (!is_training(site))
            continue;
        sum += pieces_us(pace, layer->end_panel - layer->first_panel, 0.65 * STRIP * strips);
        sum += i ? pieces_us(pace, strips * layer->inputs / STRIP, layer->units) : 0;
    }
    return sum;
}

static double stream_us(const struct site *site, const struct launch *launch)
{
    const struct plan *plan = site->plan;
    const struct gpu_device *gpu = &plan->device.gpu;
    const struct streaming_launch *arguments = ARGUMENTS_OF(launch, struct streaming_launch);
    const double floats = (double)plan->slot_floats;
    const double moving = fmax(floats / MOVED_FLOATS, intake_us(gpu, floats, launch->blocks));
    const double turns = waves(gpu, divide_up(site->program->rows, (size_t)STRIP << arguments->strips_log2));
    /* Training also stores its gradient, and reduces it. */
    return LAUNCH_US + moving * (is_training(site) ? 3 : 1) +
           turns * tile_us(site, arguments) * (launch->blocks > gpu->multiprocessors ? PAIRED_SHARE : 1);
}

/* ---- Stages ---- */

static void add_stage(struct program *program, uint32_t first_op, uint32_t end_op, uint32_t tile_rows,
                      const struct launch *launch)
{
    const struct stage stage = {(uint16_t)first_op, (uint16_t)(end_op - first_op), (uint16_t)launch->kernel,
                                .tile_rows = tile_rows};
    program->stages[program->stage_count++] = with_grid(stage, launch);
}

/* Returns an objection, or NULL. No value but the output reaches the arena. */
static const char *stage_program(struct plan *plan, struct program *program, uint32_t tile_rows,
                                 double *microseconds)
{
    const struct site site = imagined_site(plan, program);
    const uint32_t gradients = program == &plan->train ? plan->layer_count : 0;
    struct launch launch;
    program->stages[0] = (struct stage){.op_count = 1, .kernel = KERNEL_write_step_inputs};
    program->stage_count = 1;
    struct chain chain;
    if (!snni_find_chain(program, 0, &chain))
        return "it takes only chains of dense layers, each with its activation and dropout";
    if (chain.block_count > MAX_STREAMED_LAYERS)
        return "the network has more than 16 layers";
    const char *objection = snni_stream_launch(&site, tile_rows, &launch);
    if (objection)
        return objection;

    /* The blocks gather their own rows, and leave a score for each warp. */
    size_t *bytes = step_bytes_of(plan, program);
    bytes[GPU_STEPS] = bytes[GPU_INPUTS] = bytes[GPU_TARGETS] = 0;
    bytes[GPU_ROW_SCORES] = (size_t)launch.blocks * WARPS * sizeof(struct row_score);

    *microseconds = stream_us(&site, &launch);
    add_stage(program, 1, program->op_count - gradients, tile_rows, &launch);
    if (gradients) {
        plan->scratch[BLOCK_GRADIENTS].bytes = launch.blocks * plan->slot_floats * sizeof(float);
        snni_reduce_launch(&site, launch.blocks, &launch);
        add_stage(program, program->op_count - gradients, program->op_count, 0, &launch);
    }
    for (uint32_t value = 1; value <= program->value_count; value++)
        if (value != program->output)
            program->values[value].buffer.bytes = 0;
    return NULL;
}

/* Beside training, inference takes its own best tile. */
static const char *stage_validation(struct plan *plan)
{
    uint32_t best = STRIP;
    double least = INFINITY, microseconds = 0;
    for (uint32_t tile_rows = STRIP; tile_rows <= LARGEST_TILE; tile_rows *= 2)
        if (!stage_program(plan, &plan->infer, tile_rows, &microseconds) && microseconds < least)
            best = tile_rows, least = microseconds;
    return stage_program(plan, &plan->infer, best, &microseconds);
}

static const char *stage_plan(struct plan *plan, uint32_t tile_rows, double *microseconds)
{
    if (plan->request.manual)
        return NO_MANUAL_LOSS;
    if (switch_objection(plan))
        return switch_objection(plan);
    snni_gpu_lay_out(plan);
    snni_stream_lay_out(plan);
    if (!plan->train.rows)
        return stage_program(plan, &plan->infer, tile_rows, microseconds);
    const char *objection = stage_program(plan, &plan->train, tile_rows, microseconds);
    return objection || !plan->infer.rows ? objection : stage_validation(plan);
}

static uint32_t count_variants(const struct plan *plan)
{
    (void)plan;
    return TILE_SIZES;
}

static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    const char *objection = stage_plan(plan, LARGEST_TILE >> (variant - 1), &verdict->microseconds);
    if (objection)
        return decline(verdict, objection);
    snni_gpu_size_window(plan, GRAPH_STEPS, SIZE_MAX);
    plan->scratch[STEP_INPUTS].bytes = plan->gpu.window * sizeof(struct step_input);
    verdict->precision = plan->request.precision;
    return true;
}

static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    if (stage->kernel == KERNEL_write_step_inputs)
        snprintf(text, size, "within the next launch; a small one begins %u steps", plan->gpu.window);
    else if (stage->kernel == KERNEL_reduce_gradients)
        snprintf(text, size, "%u blocks sum the %u gradients", stage->blocks, stage[-1].blocks);
    else
        snprintf(text, size, "%u blocks of %u threads and %u KiB, %u rows at a time", stage->blocks,
                 stage->threads, (unsigned)divide_up(stage->shared_bytes, 1024), stage->tile_rows);
}

const struct gpu_strategy snni_streaming_strategy = {
    .planner = {"streaming", count_variants, schedule, describe, .averages = true, .queues = true},
    .stage_launch = snni_streaming_launch,
    .gather_launch = snni_step_inputs_launch,
    .predict_launch = snni_direct_launch,
    .prepare = snni_prepare_graphs,
    .train = snni_train_graphs,
    .profile = snni_profile_graphs,
};
