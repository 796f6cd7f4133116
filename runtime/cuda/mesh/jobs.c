/* Cuts the mesh's matmuls into jobs for its warps. Values lie as tiles [unit][row], and weights as
 * [input][unit]. */
#include "runtime/cuda/mesh/mesh.h"

enum { MOST_SPLITS = 8 };

/* Tile (i, k) lies at at + i * next + k * step, in floats. */
struct tiles {
    int at, next, step;
};

/* Tile (m, n) of split s goes to out + ((s * n + n) * m + m) tiles. A result that is scattered starts there
 * again, on the next rank, after every `slice` of n. */
struct matmul_shape {
    struct tiles a, b;
    int m, n, k, splits;
    int out, slice;
};

/* A pair shares the loading and the splitting of one operand, but halves the jobs. */
static bool takes_pairs(const struct mesh_model *model, int tiles)
{
    return tiles >= 2 * model->header.warps - 4;
}

/* So many that each warp has a tile, or two where those are long. */
int snni_mesh_splits(struct mesh_shape shape, int n, int k)
{
    if (!shape.splits_k)
        return 1;
    const int m = shape.row_tiles;
    const int jobs = n % 2 == 0 && k * m * n >= 4 * shape.warps ? m * n / 2 : m * n;
    const int most = (int)smaller(larger((size_t)(shape.warps / jobs), 1), MOST_SPLITS);
    const int each = (k + most - 1) / most;
    return (k + each - 1) / each;
}

static void add_job(struct mesh_model *model, struct tile_matmul *matmul, struct tile_job job)
{
    if (model->header.job_count < MESH_JOBS)
        model->jobs[model->header.job_count] = job;
    model->header.job_count++;
    matmul->k = matmul->count == 0 || matmul->k == job.k ? job.k : 0;
    matmul->count++;
}

static uint16_t in_quads(int floats)
{
    return (uint16_t)(floats / 4);
}

static struct tile_matmul begin_matmul(const struct mesh_model *model, const struct matmul_shape *shape)
{
    return (struct tile_matmul){.jobs = (int)jobs_start(model) + 2 * model->header.job_count,
                                .a_step = shape->a.step,
                                .b_step = shape->b.step,
                                .b_next = shape->b.next,
                                .out_next = shape->m * TILE_FLOATS};
}

/* The job of tile `at` of the result, counted as they lie. */
static struct tile_job job_at(const struct matmul_shape *shape, int at)
{
    const int m = at % shape->m, n = at / shape->m % shape->n, split = at / (shape->m * shape->n);
    const int each = (shape->k + shape->splits - 1) / shape->splits, k = split * each,
              rank = n / shape->slice;
    return (struct tile_job){.a = in_quads(shape->a.at + m * shape->a.next + k * shape->a.step),
                             .b = in_quads(shape->b.at + n * shape->b.next + k * shape->b.step),
                             .out =
                                 in_quads(shape->out + (at - rank * shape->slice * shape->m) * TILE_FLOATS),
                             .k = (uint8_t)smaller((size_t)each, (size_t)(shape->k - k)),
                             .rank = (uint8_t)rank};
}

/* Pairs come first, so that the short jobs fill the last turn. */
static struct tile_matmul list_matmul(struct mesh_model *model, struct matmul_shape shape)
{
    struct tile_matmul matmul = begin_matmul(model, &shape);
    const int tiles = shape.m * shape.n * shape.splits;
    for (int pairs = 1; pairs >= 0; pairs--)
        for (int at = 0; at < tiles; at++) {
            const int n = at / shape.m % shape.n, in_slice = n % shape.slice, second = in_slice % 2;
            const bool paired =
                takes_pairs(model, tiles) && (second || (in_slice + 1 < shape.slice && n + 1 < shape.n));
            if (paired == pairs && !(paired && second)) {
                add_job(model, &matmul, job_at(&shape, at));
                matmul.pairs += paired;
            }
        }
    return matmul;
}

/* Each tile of the outputs is made by as many warps as there are to spare. */
static struct tile_matmul list_broadcast(struct mesh_model *model, struct matmul_shape shape, int ranks)
{
    struct tile_matmul matmul = begin_matmul(model, &shape);
    const int tiles = shape.m * shape.n, warps = shape.k > 2 ? 4 : 8;
    matmul.fan_out = (uint16_t)divide_up((size_t)ranks, larger((size_t)(warps / tiles), 1));
    for (int rank = 0; rank < ranks; rank += matmul.fan_out)
        for (int at = 0; at < tiles; at++) {
            struct tile_job job = job_at(&shape, at);
            job.rank = (uint8_t)rank;
            add_job(model, &matmul, job);
        }
    return matmul;
}

/* A vector that the layer lacks gets a gradient of zero. */
static void list_vector_gradients(struct mesh_model *model, struct mesh_layer *layer)
{
    struct tile_matmul matmul = begin_matmul(model, &(struct matmul_shape){.m = 0});
    const int terms[VECTORS] = {layer->delta, layer->norm.normalized, layer->norm.out_gradient};
    const int rows = model->header.row_tiles.value;
    for (int vector = 0; vector < layer->vector_count; vector++)
        for (int unit = 0; unit < layer->slice; unit += GRAIN)
            add_job(model, &matmul,
                    (struct tile_job){.a = in_quads(terms[vector] + unit * GRAIN * rows),
                                      .out = in_quads(layer->vectors + vector * layer->slice + unit),
                                      .k = (uint8_t)(layer->slot_vectors[vector] == NOWHERE ? 0 : rows)});
    layer->vector_jobs = matmul.jobs;
    layer->vector_job_count = matmul.count;
}

void snni_mesh_list_jobs(struct mesh_model *model, struct mesh_layer *layer, int ranks)
{
    const bool first = layer == model->layers, last = layer == model->layers + model->header.layer_count - 1;
    const int rows = model->header.row_tiles.value, units = layer->unit_tiles,
              inputs = input_tiles(model, layer);
    const int x = first ? model->header.inputs : layer[-1].runs[layer[-1].run_count - 1].out;
    const int w = model->header.parameters + layer->weights, delta = layer->all_deltas;
    const int value_column = rows * TILE_FLOATS, weight_column = units * TILE_FLOATS;

    const struct matmul_shape forward = {{x, TILE_FLOATS, value_column},
                                         {w, TILE_FLOATS, weight_column},
                                         rows,
                                         units,
                                         inputs,
                                         .splits = first ? layer->sums.count : 1,
                                         .out = last ? 0 : layer->sums.at,
                                         .slice = tiles_of(layer->slice)};
    layer->forward = last ? list_broadcast(model, forward, ranks) : list_matmul(model, forward);
    if (!first)
        layer->backward = list_matmul(model, (struct matmul_shape){{delta, TILE_FLOATS, value_column},
                                                                   {w, weight_column, TILE_FLOATS},
                                                                   rows,
                                                                   inputs,
                                                                   units,
                                                                   layer[-1].gradients.count,
                                                                   layer[-1].gradients.at,
                                                                   inputs});
    layer->gradient = list_matmul(model, (struct matmul_shape){{delta, value_column, TILE_FLOATS},
                                                               {x, value_column, TILE_FLOATS},
                                                               units,
                                                               inputs,
                                                               rows,
                                                               1,
                                                               layer->weights,
                                                               inputs});
    list_vector_gradients(model, layer);
}
