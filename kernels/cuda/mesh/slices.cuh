/* All that lies between two matmuls, for a block's slice of a hidden layer: the bias, activations, dropout,
 * residual sums and a norm, forward and back.
 *
 * Thread i owns quad i of a slice, and every so many after it as the block has threads, so it needs no
 * barrier to read what it wrote. Four neighbouring lanes hold one row of a tile. A norm needs whole rows, and
 * costs an exchange of two sums for each row of each tile. */
#ifndef SNN_KERNELS_CUDA_MESH_SLICES_CUH
#define SNN_KERNELS_CUDA_MESH_SLICES_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/mesh/exchange.cuh"

struct slice_quad {
    int at;       /* in any of the layer's slices */
    int row_tile; /* among the cluster's */
    int row;      /* in the batch */
    int column;   /* in the slice */
    int unit;     /* in the layer */
    int live;     /* units from there to the layer's end */
};

/* Calls visit(quad, prepare(quad)) for each of this thread's quads. Their data is there after wait(), and the
 * first is prepared before that. */
template <class Prepare, class Wait, class Visit>
DEVICE void each_quad(const mesh_block &block, const mesh_layer &layer, Prepare prepare, Wait wait,
                      Visit visit)
{
    const divisor row_tiles = own_model().row_tiles;
    const tile_element in_tile = element_at(4 * thread_index());
    const int first_unit = block.rank * layer.slice, width = layer.width, tiles = layer.tiles;
    const auto find = [&](int tile) {
        const int column_tile = quotient(tile, row_tiles), row_tile = tile - column_tile * row_tiles.value;
        const int column = GRAIN * column_tile + in_tile.column;
        return slice_quad{TILE_FLOATS * tile + 4 * thread_index() % TILE_FLOATS,
                          row_tile,
                          block.first_row + GRAIN * row_tile + in_tile.row,
                          column,
                          first_unit + column,
                          width - first_unit - column};
    };
    int tile = block.warp / (TILE_QUADS / WARP);
    if (tile >= tiles)
        return wait();
    NO_UNROLL
    for (bool first = true; tile < tiles; tile += block.warps >> 1, first = false) {
        const slice_quad quad = find(tile);
        const float4 prepared = prepare(quad);
        if (first)
            wait();
        visit(quad, prepared);
    }
}

DEVICE float4 dropout_of(const slice_ops &ops, const step &now, const slice_quad &quad)
{
    return ops.pointwise.dropout > 0 ? dropout_factors(ops.pointwise, now, quad.row, quad.unit) : quad_of(1);
}

/* Padding comes out as zero, whatever went in. */
DEVICE float4 ops_forward(const slice_ops &ops, const slice_quad &quad, float4 dropout, float4 x)
{
    const bool sums = ops.addend != NOWHERE;
    if (sums && ops.sums_first)
        x = x + shared_quad(ops.addend + quad.at);
    const quad_and_derivative y = apply_activation({COMBINE_NOTHING, 0, ops.pointwise, 4}, 0, x);
    x = y.value * dropout;
    if (sums && !ops.sums_first)
        x = x + shared_quad(ops.addend + quad.at);
    x = live_part(x, quad.live);
    if (ops.out != NOWHERE)
        store_at(ops.out + quad.at, x);
    if (ops.derivative != NOWHERE)
        store_at(ops.derivative + quad.at, y.derivative * dropout);
    return x;
}

DEVICE float4 derivative_of(const slice_ops &ops, const slice_quad &quad)
{
    return ops.derivative == NOWHERE ? quad_of(1) : shared_quad(ops.derivative + quad.at);
}

DEVICE float4 ops_backward(const slice_ops &ops, const slice_quad &quad, float4 derivative, float4 after)
{
    if (ops.out_gradient != NOWHERE)
        after = after + shared_quad(ops.out_gradient + quad.at);
    const float4 before = after * derivative;
    if (ops.addend_gradient != NOWHERE)
        store_at(ops.addend_gradient + quad.at, ops.sums_first ? before : after);
    return live_part(before, quad.live);
}

/* ---- Norms ---- */

DEVICE float tile_row_sum(float4 x)
{
    return row_sum((x.x + x.y) + (x.z + x.w), 4);
}

/* An inbox of sums is [tile of the layer][row][2]. */
DEVICE int row_sums_floats()
{
    return 2 * GRAIN * own_model().row_tiles.value;
}

DEVICE int row_sums_at(int inbox, const slice_quad &quad)
{
    return inbox + 2 * GRAIN * quad.row_tile + thread_index() % TILE_QUADS / 4 * 2;
}

DEVICE void begin_row_sums(const mesh_block &block, int width)
{
    begin_exchange(block, (int)((uint32_t)(width + GRAIN - 1) / GRAIN) * row_sums_floats());
}

/* Of the quad's tile: more than 16 if further tiles follow. */
DEVICE int units_left(const slice_quad &quad)
{
    return quad.live + (quad.unit & (GRAIN - 1));
}

DEVICE void send_row_sums(const mesh_block &block, int inbox, const slice_quad &quad, float2 sums)
{
    const int at = row_sums_at(inbox, quad) + (quad.unit >> 4) * row_sums_floats();
    const int ranks = units_left(quad) > 0 ? block.ranks : 0;
    UNROLL
    for (int rank = 0; rank < 16; rank += 4)
        if (rank + lane_t() < ranks)
            send_to(block, rank + lane_t(), at, sums);
}

/* The mean over the quad's row of term(a tile's sums, its units). */
template <class Term>
DEVICE float2 mean_over_tiles(const slice_norm &norm, int inbox, const slice_quad &quad, Term term)
{
    const int stride = row_sums_floats();
    int at = row_sums_at(inbox, quad) + lane_t() * stride;
    float2 total = make_float2(0, 0);
    NO_UNROLL
    for (int left = quad.unit + quad.live; left > 0; left -= 16 * GRAIN, at += 16 * stride) {
        UNROLL
        for (int i = 0; i < 4; i++)
            if (const int units = left - GRAIN * (4 * i + lane_t()); units > 0)
                total = total +
                        term(pair_at(shared_memory() + at + 4 * i * stride), (float)min(units, (int)GRAIN));
    }
    return make_float2(row_sum(total.x, 4) * norm.share, row_sum(total.y, 4) * norm.share);
}

/* A tile sends its mean and its squares about that, since squares about zero would cancel. */
DEVICE void send_moments(const mesh_block &block, const slice_norm &norm, const slice_quad &quad, float4 x)
{
    const int units = unknown(min(max(units_left(quad), 1), (int)GRAIN));
    const float mean = tile_row_sum(x) * (norm.centres / (float)units);
    const float4 apart = live_part(x + quad_of(-mean), quad.live);
    send_row_sums(block, norm.moments, quad, make_float2(mean, tile_row_sum(apart * apart)));
}

/* The tiles' moments are joined about the first tile's mean. */
DEVICE float4 normalize(const slice_norm &norm, const slice_quad &quad, float4 x)
{
    const float origin = shared_memory()[row_sums_at(norm.moments, quad)];
    const float2 moments = mean_over_tiles(norm, norm.moments, quad, [&](float2 tile, float units) {
        const float apart = tile.x - origin;
        return make_float2(units * apart, tile.y + units * apart * apart);
    });
    const float inverse = 1 / sqrtf(fabsf(moments.y - moments.x * moments.x) + norm.epsilon);
    const float4 normalized =
        live_part((x + quad_of(-origin) + quad_of(-moments.x)) * quad_of(inverse), quad.live);
    store_at(norm.normalized + quad.at, normalized);
    shared_memory()[norm.inverses + (quad.at >> 2)] = inverse;
    return normalized;
}

/* ---- Whole slices ---- */

/* From the parts of the layer's sums, which are there after wait(), to its result. */
template <class Wait> DEVICE void forward_epilogue(mesh_block &block, const mesh_layer &layer, Wait wait)
{
    const slice_parts sums = layer.sums;
    const slice_ops before = layer.runs[0];
    const int biases = layer.biases, floats = TILE_FLOATS * layer.tiles;
    const bool has_norm = layer.norm.normalized != NOWHERE, runs_twice = layer.run_count == 2;
    const auto first_sum = [&](const slice_quad &quad, float4 dropout) {
        const float4 sum =
            add_quads(shared_quad(biases + quad.column), sums.at + quad.at, sums.count, floats);
        return ops_forward(before, quad, dropout, sum);
    };
    const auto first_dropout = [&](const slice_quad &quad) { return dropout_of(before, block.now, quad); };
    if (!runs_twice)
        return each_quad(block, layer, first_dropout, wait, first_sum);

    const slice_norm norm = layer.norm;
    const int between = has_norm ? norm.normalized : layer.runs[1].out, slice = layer.slice;
    const auto start = [&] {
        wait();
        if (has_norm)
            begin_row_sums(block, layer.width);
    };
    each_quad(block, layer, first_dropout, start, [&](const slice_quad &quad, float4 dropout) {
        const float4 x = first_sum(quad, dropout);
        if (has_norm)
            send_moments(block, norm, quad, x);
        store_at(between + quad.at, x);
    });

    const slice_ops after = layer.runs[1];
    each_quad(
        block, layer, [&](const slice_quad &quad) { return dropout_of(after, block.now, quad); },
        [&] { has_norm ? end_exchange(block) : void(); },
        [&](const slice_quad &quad, float4 dropout) {
            float4 x = shared_quad(between + quad.at);
            if (has_norm) {
                const float4 gains = shared_quad(biases + VECTOR_GAINS * slice + quad.column);
                const float4 shifts = shared_quad(biases + VECTOR_SHIFTS * slice + quad.column);
                x = normalize(norm, quad, x) * gains + shifts;
            }
            ops_forward(after, quad, dropout, x);
        });
}

/* Takes the gradient back to the end of a norm, or of the first run, and leaves it in the norm's
 * `out_gradient`. */
DEVICE void second_run_backward(mesh_block &block, const mesh_layer &layer, bool has_norm)
{
    const slice_parts parts = layer.gradients;
    const slice_norm norm = layer.norm;
    const slice_ops after = layer.runs[1];
    const int floats = TILE_FLOATS * layer.tiles, gains = layer.biases + VECTOR_GAINS * layer.slice;
    if (has_norm)
        begin_row_sums(block, layer.width);
    each_quad(
        block, layer, [&](const slice_quad &quad) { return derivative_of(after, quad); },
        [] { sync_block(); },
        [&](const slice_quad &quad, float4 derivative) {
            const float4 dy = ops_backward(after, quad, derivative,
                                           add_quads(quad_of(0), parts.at + quad.at, parts.count, floats));
            if (has_norm) {
                const float4 gained = dy * shared_quad(gains + quad.column);
                const float4 along = gained * shared_quad(norm.normalized + quad.at);
                send_row_sums(block, norm.projections, quad,
                              make_float2(norm.centres * tile_row_sum(gained), tile_row_sum(along)));
            }
            store_at(norm.out_gradient + quad.at, dy);
        });
}

DEVICE float4 norm_backward(const mesh_layer &layer, const slice_quad &quad, float4 dy)
{
    const slice_norm norm = layer.norm;
    const float4 normalized = shared_quad(norm.normalized + quad.at);
    const float4 gained = dy * shared_quad(layer.biases + VECTOR_GAINS * layer.slice + quad.column);
    const float inverse = shared_memory()[norm.inverses + (quad.at >> 2)];
    const float2 means =
        mean_over_tiles(norm, norm.projections, quad, [](float2 tile, float) { return tile; });
    store_at(norm.normalized + quad.at, normalized * dy);
    return (gained + quad_of(-means.x) + normalized * quad_of(-means.y)) * quad_of(inverse);
}

/* From the parts of the gradient by the layer's result to that by its sums. Unless the layer is the first,
 * this begins the exchange that gives every block all of it. */
DEVICE void backward_epilogue(mesh_block &block, const mesh_layer &layer, bool first)
{
    const bool has_norm = layer.norm.normalized != NOWHERE, runs_twice = layer.run_count == 2;
    if (runs_twice)
        second_run_backward(block, layer, has_norm);

    const slice_parts parts = runs_twice ? slice_parts{layer.norm.out_gradient, 1} : layer.gradients;
    const slice_ops before = layer.runs[0];
    const int floats = TILE_FLOATS * layer.tiles, holders = layer.holders;
    const int delta = layer.delta, sent = layer.all_deltas + block.rank * floats;
    const bool sends = !first && block.rank < holders;
    const auto start = [&] {
        if (has_norm)
            end_exchange(block);
        if (!first)
            begin_exchange(block, holders * floats);
        if (!runs_twice)
            sync_block();
    };
    each_quad(
        block, layer, [&](const slice_quad &quad) { return derivative_of(before, quad); }, start,
        [&](const slice_quad &quad, float4 derivative) {
            const float4 gradient = has_norm ? norm_backward(layer, quad, shared_quad(parts.at + quad.at))
                                             : add_quads(quad_of(0), parts.at + quad.at, parts.count, floats);
            const float4 result = ops_backward(before, quad, derivative, gradient);
            if (sends)
                send_to_all(block, sent + quad.at, result);
            store_at(delta + quad.at, result);
        });
}

#endif
