/* What a step takes a mesh, in microseconds. The constants are a least-squares fit to 1,100 timings of 65
 * networks on an H200, which they meet to 5%. */
#include <math.h>

#include "runtime/cuda/mesh/mesh.h"

#define PASS_US 0.89          /* for fetching, the loss, and closing a pass */
#define LAYER_US 1.13         /* for a layer's barriers and exchanges */
#define NORM_US 1.5           /* for a norm's two exchanges */
#define JOB_US 0.093          /* around the multiplications of a warp's job */
#define TILE_PRODUCT_US 0.073 /* for a scheduler to multiply two tiles */
#define SLICE_ROUND_US 0.56   /* for each thread to take one quad forward and back */

/* For each tile of a slice. */
#define NORM_TILE_US 0.137
#define SMOOTH_TILE_US 0.069
#define SENT_TILE_US 0.008 /* to or from one block */
#define SENT_SUMS_US 0.011
#define SENT_OUTPUTS_US 0.013 /* a quad of them for 16 rows */

/* Of the update. */
#define OWNED_ROUND_US 0.43 /* for each thread to poll once */
#define WAY_US 0.34         /* for each doubling of the lanes that share a sum */
#define SENT_PARAMETERS_US 0.035
#define MOMENT_TILE_US 0.025
#define CLIPPING_US 1.5

/* Every fourth job goes to the same scheduler. */
static double matmul_us(const struct mesh_model *model, const struct tile_matmul *matmul)
{
    enum { SCHEDULERS = 4 };
    double sum = 0;
    for (int at = 0; at < matmul->count; at += SCHEDULERS) {
        const struct tile_job *job = &model->jobs[(matmul->jobs - (int)jobs_start(model)) / 2 + at];
        sum += JOB_US + TILE_PRODUCT_US * job->k * (at < matmul->pairs ? 2 : 1);
    }
    return sum;
}

static double rounds_of(const struct mesh_model *model, int items)
{
    return (double)divide_up((size_t)items, (size_t)WARP * (size_t)model->warps);
}

static double slice_us(const struct mesh_model *model, const struct mesh_layer *layer, int ranks)
{
    double sum = SLICE_ROUND_US * rounds_of(model, layer->tiles * TILE_QUADS);
    for (const struct slice_ops *run = layer->runs; run < layer->runs + layer->run_count; run++)
        if (run->pointwise.activation > SNN_RELU || run->pointwise.dropout > 0)
            sum += SMOOTH_TILE_US * layer->tiles;
    if (layer->norm.normalized != NOWHERE)
        sum += NORM_US + (NORM_TILE_US + SENT_SUMS_US * ranks) * layer->tiles;
    return sum;
}

static double sending_us(const struct mesh_model *model, const struct mesh_layer *layer, int ranks)
{
    if (layer == model->layers + model->layer_count - 1)
        return SENT_OUTPUTS_US * model->row_tiles.value * ranks * ceil(layer->width / 4.0);
    return layer == model->layers ? 0 : SENT_TILE_US * layer->tiles * (layer->sums.count + ranks);
}

static double update_us(const struct mesh_model *model)
{
    const double tiles = (double)model->parameter_quads / TILE_QUADS;
    const double own = MOMENT_TILE_US * optimizer_moments(&model->optimizer) * tiles / model->replicas +
                       (model->clipping.norm > 0 ? CLIPPING_US : 0);
    if (model->replicas == 1)
        return own;
    return own + SENT_PARAMETERS_US * tiles + WAY_US * model->ways_log2 +
           OWNED_ROUND_US * rounds_of(model, model->owned_quads << model->ways_log2);
}

double snni_mesh_step_us(const struct mesh_model *model, int ranks)
{
    double pass = PASS_US;
    for (const struct mesh_layer *layer = model->layers; layer < model->layers + model->layer_count; layer++)
        pass += LAYER_US + matmul_us(model, &layer->forward) + matmul_us(model, &layer->backward) +
                matmul_us(model, &layer->gradient) + slice_us(model, layer, ranks) +
                sending_us(model, layer, ranks);
    return model->passes * pass + update_us(model);
}
