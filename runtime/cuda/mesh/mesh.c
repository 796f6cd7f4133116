/* The mesh strategy: a window of steps in one launch, data parallel between clusters and tensor parallel
 * within each. A variant is a size of the clusters, the rows that each takes, and the warps of a block.
 * Inference stays staged. */
#include "runtime/cuda/mesh/mesh.h"

#include <math.h>

#include "runtime/cuda/staged/staged.h"

/* Long beside what surrounds a launch, and short beside a watchdog. The models of a group share the memory.
 */
enum { WINDOW_STEPS = 1024, WINDOW_BYTES = 40 << 20, LEAST_WINDOW_BYTES = 8 << 20 };

/* Up to here every offset fits an int, and no more would fit a cluster. */
enum { WIDEST_LAYER = 1 << 13, LARGEST_BATCH = 1 << 14 };

/* Checkpoints name variants, so these keep their places. */
static const int most_ranks[] = {1, 2, 4, 6, 8, 12, 16};
static const int replica_tiles[] = {1, 2, 3, 4, 5, 6, 8, LARGEST_BATCH / GRAIN};
static const int block_warps[] = {8, 16};

static const char *objection(const struct plan *plan, struct mesh_network *network)
{
    if (training_objection(plan))
        return training_objection(plan);
    if (plan->device.gpu.capability != 90 || !plan->device.gpu.cluster_blocks)
        return "it needs the clusters of a Hopper GPU";
    if (!snni_mesh_network(plan, network))
        return "it trains chains of 2 to 16 dense layers, each with at most one norm and one sum";
    if (plan->layers[network->blocks[network->count - 1].dense->layer].fan_out > MESH_OUTPUTS)
        return "the network has more than 128 outputs";
    for (uint32_t value = 1; value <= plan->train.value_count; value++)
        if (plan->train.values[value].width > WIDEST_LAYER || plan->train.rows > LARGEST_BATCH)
            return "the network or the batch is too large";
    return NULL;
}

static uint32_t count_variants(const struct plan *plan)
{
    struct mesh_network network;
    return objection(plan, &network) ? 1
                                     : COUNT_OF(most_ranks) * COUNT_OF(replica_tiles) * COUNT_OF(block_warps);
}

/* A cluster needs no more blocks than hold a part of some layer. */
static int useful_ranks(const struct plan *plan, const struct mesh_network *network, int most)
{
    size_t ranks = 1;
    for (int at = 0; at + 1 < network->count; at++) {
        const size_t tiles = divide_up(plan->layers[network->blocks[at].dense->layer].fan_out, GRAIN);
        ranks = larger(ranks, divide_up(tiles, divide_up(tiles, (size_t)most)));
    }
    return (int)ranks;
}

static int replicas_for(const struct plan *plan, int tiles)
{
    return (int)divide_up(plan->train.rows, (size_t)GRAIN * (size_t)tiles);
}

/* False if an earlier variant is the same. */
static bool shape_of(const struct plan *plan, const struct mesh_network *network, uint32_t variant,
                     struct mesh_shape *shape)
{
    const size_t index = (variant - 1) / COUNT_OF(block_warps);
    const size_t size = index / COUNT_OF(replica_tiles), share = index % COUNT_OF(replica_tiles);
    *shape = (struct mesh_shape){.ranks = useful_ranks(plan, network, most_ranks[size]),
                                 .replicas = replicas_for(plan, replica_tiles[share]),
                                 .warps = block_warps[(variant - 1) % COUNT_OF(block_warps)]};
    return (size == 0 || shape->ranks != useful_ranks(plan, network, most_ranks[size - 1])) &&
           (share == 0 || shape->replicas != replicas_for(plan, replica_tiles[share - 1]));
}

size_t snni_meshes_at_once(const struct gpu_device *gpu, struct mesh_shape shape)
{
    return shape.replicas > MOST_REPLICAS || shape.replicas * shape.ranks > CLIPPING_BLOCKS
               ? 0
               : gpu->clusters_at_once[shape.ranks] / (size_t)shape.replicas;
}

/* Takes the fewest passes that fit shared memory, and with those the fastest way to keep the rest. */
static bool fit(struct plan *plan, const struct mesh_network *network, struct mesh_shape shape,
                struct mesh_model *model)
{
    const struct site site = imagined_site(plan, &plan->train);
    const int tiles = (int)divide_up(plan->train.rows, (size_t)GRAIN * (size_t)shape.replicas);
    for (int most = (int)smaller((size_t)tiles, 16); most > 0; most = shape.row_tiles - 1) {
        shape.passes = (tiles + most - 1) / most;
        shape.row_tiles = (tiles + shape.passes - 1) / shape.passes;
        for (int thrift = 0; thrift < 5; thrift++) {
            shape.fetches_early = thrift == 0 || thrift == 2;
            shape.splits_k = thrift < 4;
            shape.spills_state = thrift >= 2;
            const size_t bytes = snni_mesh_model(&site, network, shape, model);
            if (bytes <= plan->device.gpu.shared_bytes) {
                *mesh_of(plan) = (struct mesh_plan){shape, (uint32_t)bytes};
                return true;
            }
        }
    }
    return false;
}

/* The stages are there to be shown. One opens with each dense layer, forward and back, and the last has all
 * that changes the parameters. */
static void list_stages(struct plan *plan)
{
    struct program *program = &plan->train;
    const struct mesh_plan *mesh = mesh_of(plan);
    struct stage *stage = program->stages;
    *stage = (struct stage){.op_count = 1, .kernel = KERNEL_gather_batches};
    for (const struct op *op = program->ops + 1; op < program->ops + program->op_count; op++) {
        const bool opens_update = op->kind == OP_GRADIENT && op[-1].kind < OP_GRADIENT;
        if (op->kind == OP_DENSE || op->kind == OP_DENSE_BACK || opens_update)
            *++stage = (struct stage){.first_op = (uint16_t)(op - program->ops),
                                      .kernel = mesh_kernel(plan),
                                      .blocks = (uint32_t)(mesh->shape.ranks * mesh->shape.replicas),
                                      .threads = (uint32_t)(WARP * mesh->shape.warps),
                                      .shared_bytes = mesh->shared_bytes};
        stage->op_count++;
    }
    program->stage_count = (uint32_t)(stage + 1 - program->stages);
}

void snni_mesh_stage_times(const struct plan *plan, const uint32_t *cycles, double step, double *stages)
{
    const size_t layers = plan->train.stage_count / 2;
    double all = 1, *update = &stages[2 * layers];
    for (int phase = 0; phase < MESH_PHASES; phase++)
        all += cycles[phase];
    *update = step * cycles[MESH_PHASES - 1] / all;
    for (size_t at = 0; at < layers; at++) {
        const uint32_t *own = cycles + PHASES_OF_LAYER * at;
        stages[1 + at] = step * (own[PHASE_FORWARD] + own[PHASE_EPILOGUE]) / all;
        if (at > 0)
            stages[2 * layers - at] = step * own[PHASE_BACKWARD] / all;
        *update += step * own[PHASE_GRADIENT] / all;
    }
}

static void size_scratch(struct plan *plan, const struct mesh_model *model)
{
    const struct mesh_shape shape = mesh_of(plan)->shape;
    const size_t ranks = (size_t)shape.ranks, replicas = (size_t)shape.replicas;
    plan->scratch[MODEL].bytes = sizeof *model;
    if (replicas > 1 || model->header.clipping.norm > 0)
        plan->scratch[MAILBOXES].bytes =
            CLIPPING_BYTES + ranks * (replicas + 1) * (size_t)model->header.sent_pitch * sizeof(float);
    if (shape.spills_state)
        plan->scratch[SPILLED_STATE].bytes =
            ranks * replicas * (size_t)model->header.state_floats * sizeof(float);
    plan->scratch[FAULT].bytes = sizeof(uint32_t[4]);
    plan->scratch[CYCLES].bytes = MESH_PHASES * sizeof(uint32_t);
    for (uint32_t value = 1; value <= plan->train.value_count; value++)
        plan->train.values[value].buffer.bytes = 0; /* they never leave shared memory */
}

/* The estimate is this model's share of a step of all that train together. */
static bool schedule(struct plan *plan, uint32_t variant, struct verdict *verdict)
{
    struct mesh_network network;
    struct mesh_shape shape;
    struct mesh_model model;
    const char *reason = objection(plan, &network);
    if (reason)
        return decline(verdict, reason);
    const size_t models = larger(plan->request.models, 1);
    snni_gpu_lay_out(plan);
    snni_gpu_size_window(plan, WINDOW_STEPS, larger(WINDOW_BYTES / models, LEAST_WINDOW_BYTES));
    const size_t room =
        shape_of(plan, &network, variant, &shape) ? snni_meshes_at_once(&plan->device.gpu, shape) : 0;
    if (!room || !fit(plan, &network, shape, &model) || isinf(snni_stage_program(plan, &plan->infer)))
        return decline(verdict, "the weights and the batch do not fit this GPU's clusters");
    size_scratch(plan, &model);
    list_stages(plan);

    const size_t at_once = smaller(room, models);
    const double step = expected_us(plan, snni_mesh_step_us(&model, shape.ranks, false),
                                    snni_mesh_step_us(&model, shape.ranks, true));
    verdict->microseconds =
        step * (double)divide_up(models, at_once) / (double)models + 2 * snni_window_us(plan, &plan->train);
    return true;
}

static void describe(const struct plan *plan, const struct stage *stage, char *text, size_t size)
{
    const struct mesh_shape *shape = &mesh_of(plan)->shape;
    if (stage->kernel != mesh_kernel(plan))
        snni_describe_launch(plan, stage, text, size);
    else
        snprintf(text, size, "%d clusters of %d blocks, %dx%d rows each", shape->replicas, shape->ranks,
                 shape->passes, GRAIN * shape->row_tiles);
}

const struct gpu_strategy snni_mesh_strategy = {
    .planner = {"mesh", count_variants, schedule, describe, .averages = true, .clips = true},
    .stage_launch = snni_staged_launch,
    .specialized_source = snni_mesh_source,
    .launcher_bytes = sizeof(struct mesh_launcher),
    .prepare = snni_prepare_mesh,
    .train = snni_train_mesh,
    .profile = snni_profile_mesh,
    .train_together = snni_train_meshes,
};
