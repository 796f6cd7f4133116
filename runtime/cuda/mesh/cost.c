/* What a step takes a mesh, in microseconds. */
#include <math.h>

#include "runtime/cuda/mesh/mesh.h"

#define CLIPPING_US 1.5

struct mesh_costs {
    double pass;         /* for the loss, and closing a pass */
    double input_tile;   /* to fetch it */
    double layer;        /* for its barriers and exchanges */
    double norm;         /* for its two exchanges */
    double job;          /* around the multiplications of a warp's job */
    double tile_product; /* for a scheduler to multiply two tiles */
    double slice_round;  /* for each thread to take one quad forward and back */

    /* For each tile of a slice. */
    double norm_tile, smooth_tile;
    double sent_tile, sent_sums; /* to or from one block */
    double sent_outputs;         /* a quad of them for 16 rows */

    /* Of the update. */
    double owned_round;  /* for each thread to poll once */
    double way, replica; /* for each doubling of the lanes that share a sum, and of the replicas */
    double sent_parameters, moment_tile;
};

/* Least-squares fits on an H200: to 1,100 timings of 65 networks, and to 200 of 39. Both meet them to 5%. */
// clang-format off
static const struct mesh_costs GENERAL = {
    .pass = 0.89, .layer = 1.13, .norm = 1.5, .job = 0.093, .tile_product = 0.073, .slice_round = 0.56,
    .norm_tile = 0.137, .smooth_tile = 0.069, .sent_tile = 0.008, .sent_sums = 0.011, .sent_outputs = 0.013,
    .owned_round = 0.43, .way = 0.34, .sent_parameters = 0.035, .moment_tile = 0.025};
static const struct mesh_costs SPECIALIZED = {
    .pass = 0.8, .input_tile = 0.037, .layer = 0.152, .norm = 0.9, .job = 0.0475, .tile_product = 0.0564,
    .slice_round = 0.105, .smooth_tile = 0.025, .sent_tile = 0.0313, .sent_sums = 0.026,
    .sent_outputs = 0.0094, .owned_round = 0.21, .replica = 0.406, .sent_parameters = 0.0276,
    .moment_tile = 0.0134};
// clang-format on

/* Every fourth job goes to the same scheduler. */
static double matmul_us(const struct mesh_costs *costs, const struct mesh_model *model,
                        const struct tile_matmul *matmul)
{
    enum { SCHEDULERS = 4 };
    double sum = 0;
    for (int at = 0; at < matmul->count; at += SCHEDULERS) {
        const struct tile_job *job = &model->jobs[(matmul->jobs - (int)jobs_start(model)) / 2 + at];
        sum += costs->job + costs->tile_product * job->k * (at < matmul->pairs ? 2 : 1);
    }
    return sum;
}

static double rounds_of(const struct mesh_model *model, int items)
{
    return (double)divide_up((size_t)items, (size_t)WARP * (size_t)model->header.warps);
}

static double slice_us(const struct mesh_costs *costs, const struct mesh_model *model,
                       const struct mesh_layer *layer, int ranks)
{
    double sum = costs->slice_round * rounds_of(model, layer->tiles * TILE_QUADS);
    for (const struct slice_ops *run = layer->runs; run < layer->runs + layer->run_count; run++)
        if (run->pointwise.activation > SNN_RELU || run->pointwise.dropout > 0)
            sum += costs->smooth_tile * layer->tiles;
    if (layer->norm.normalized != NOWHERE)
        sum += costs->norm + (costs->norm_tile + costs->sent_sums * ranks) * layer->tiles;
    return sum;
}

static double sending_us(const struct mesh_costs *costs, const struct mesh_model *model,
                         const struct mesh_layer *layer, int ranks)
{
    if (layer == model->layers + model->header.layer_count - 1)
        return costs->sent_outputs * model->header.row_tiles.value * ranks * ceil(layer->width / 4.0);
    return layer == model->layers ? 0 : costs->sent_tile * layer->tiles * (layer->sums.count + ranks);
}

static double update_us(const struct mesh_costs *costs, const struct mesh_model *model)
{
    const double tiles = (double)model->header.parameter_quads / TILE_QUADS;
    const double own =
        costs->moment_tile * optimizer_moments(&model->header.optimizer) * tiles / model->header.replicas +
        (model->header.clipping.norm > 0 ? CLIPPING_US : 0);
    if (model->header.replicas == 1)
        return own;
    return own + costs->replica * log2(model->header.replicas) + costs->sent_parameters * tiles +
           costs->way * model->header.ways_log2 +
           costs->owned_round * rounds_of(model, model->header.owned_quads << model->header.ways_log2);
}

double snni_mesh_step_us(const struct mesh_model *model, int ranks, bool specialized)
{
    const struct mesh_costs *costs = specialized ? &SPECIALIZED : &GENERAL;
    double pass =
        costs->pass + costs->input_tile * input_tiles(model, model->layers) * model->header.row_tiles.value;
    for (const struct mesh_layer *layer = model->layers; layer < model->layers + model->header.layer_count;
         layer++)
        pass += costs->layer + matmul_us(costs, model, &layer->forward) +
                matmul_us(costs, model, &layer->backward) + matmul_us(costs, model, &layer->gradient) +
                slice_us(costs, model, layer, ranks) + sending_us(costs, model, layer, ranks);
    return model->header.passes * pass + update_us(costs, model);
}
