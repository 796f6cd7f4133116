/* A dense layer, forward or back, for the few rows that a block owns.
 *
 * A warp owns 16 units, and runs their epilogue in its registers. Where there are too few units for all
 * warps, they split K, and the first of each team runs it. An output layer of one tile takes its loss there
 * too. A warp runs about one dependent instruction in five cycles, so at this size they are what counts. */
#ifndef SNN_KERNELS_CUDA_STAGED_DENSE_ROWS_CUH
#define SNN_KERNELS_CUDA_STAGED_DENSE_ROWS_CUH

#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/row_ops.cuh"
#include "kernels/cuda/tile.cuh"

/* The rows of the batch that a block owns, in one step. */
struct row_span {
    int first, count;
    int warp;          /* from uniform_warp_index() */
    row_score *scores; /* of the whole batch */
};

/* Combines the values of the eight lanes that hold one row of a thin tile. */
template <class F> DEVICE float across_units(float value, F combine)
{
    UNROLL
    for (int distance = 4; distance < WARP; distance *= 2)
        value = combine(value, shuffle_xor(value, distance));
    return value;
}

struct pair_loss {
    float2 gradient;
    bool has_total; /* in one g of a row's lanes */
    float total;    /* the row's loss */
};

/* For this lane's pair of a row's outputs. */
DEVICE pair_loss take_loss(const row_op &op, const float *targets, float2 z)
{
    const int unit = 2 * lane_g(), width = op.epilogue.width;
    const auto sum = [](float a, float b) { return a + b; };
    if (op.loss != SNN_LOSS_CROSS_ENTROPY) {
        const float weight = targets[width] / (float)unknown(width);
        const float2 wanted = pair_at(targets + (unit < width ? unit : 0));
        struct value_and_derivative x = output_loss(SNN_LOSS_MSE, z.x, wanted.x),
                                    y = output_loss(SNN_LOSS_MSE, z.y, wanted.y);
        if (op.loss != SNN_LOSS_MSE) {
            x = output_loss(op.loss, z.x, wanted.x);
            y = output_loss(op.loss, z.y, wanted.y);
        }
        x = unit < width ? x : both(0, 0);
        y = unit + 1 < width ? y : both(0, 0);
        const float total = width > 2 ? across_units(x.value + y.value, sum) : x.value + y.value;
        return {make_float2(weight * x.derivative, weight * y.derivative), unit == 0, weight * total};
    }

    const float2 target = pair_at(targets);
    const bool known = is_class(target.x, width);
    const int wanted = known ? (int)target.x : 0;
    const float weight = known ? target.y : 0;
    z = make_float2(unit < width ? z.x : -INFINITY, unit + 1 < width ? z.y : -INFINITY);
    const float top = across_units(fmaxf(z.x, z.y), [](float a, float b) { return fmaxf(a, b); });
    const float2 e = make_float2(expf(z.x - top), expf(z.y - top));
    const float total = across_units(e.x + e.y, sum), share = weight / total;
    return {make_float2(fmaf(e.x, share, wanted == unit ? -weight : 0),
                        fmaf(e.y, share, wanted == unit + 1 ? -weight : 0)),
            wanted >> 1 == lane_g(), weight * (logf(total) + (top - (wanted & 1 ? z.y : z.x)))};
}

/* Sums the tiles of a team of warps into that of its first. Every thread of the block calls this. */
template <int GROUPS> DEVICE void reduce_splits(thin_tile<GROUPS> &tile, int scratch, int splits, bool first)
{
    float *mine = shared_memory() + scratch + 2 * thread_index();
    UNROLL
    for (int group = 0; group < GROUPS; group++)
        pair_at(mine + group * 2 * BLOCK_THREADS) = tile.pairs[group];
    sync_block();
    if (!first)
        return;
    UNROLL
    for (int group = 0; group < GROUPS; group++) {
        const auto split = [&](int i) { return pair_at(mine + group * 2 * BLOCK_THREADS + i * 2 * WARP); };
        tile.pairs[group] = sum_in_pairs(splits, [&](int i) { return i ? split(i) : tile.pairs[group]; });
    }
}

/* Begins with a barrier. Calls store(address, pair) for what other blocks will read. */
template <int GROUPS, layout LAYOUT, class Store>
DEVICE void dense_rows(const row_op op, const row_span &rows, const step &now, Store store)
{
    const int warp = rows.warp, splits = 1 << op.splits_log2, split = warp & (splits - 1);
    const cursor<LAYOUT> weights = moved(cursor_on<LAYOUT>(op.weights.shared), 0, op.split_k * split);
    const cursor<ALONG> inputs = moved(cursor_on_rows(op.in.shared, rows.count - 1), 0, op.split_k * split);
    const auto pair_epilogue = [&](int row, int unit, float2 x) {
        const bool live = row < rows.count;
        row &= rows.count - 1;
        if (LAYOUT == ALONG) { /* The pitch of the biases is that from one to the next. */
            x = make_float2(x.x + *element(op.other.shared, unit, 0),
                            x.y + *element(op.other.shared, unit + 1, 0));
        } else {
            const float2 saved =
                op.epilogue.combine != COMBINE_NOTHING ? pair_at(element(op.other.shared, row, unit)) : x;
            x = make_float2(activate_backward(op.epilogue, x.x, saved.x),
                            activate_backward(op.epilogue, x.y, saved.y));
        }
        if (LAYOUT == ALONG && op.plain_relu) {
            x = make_float2(activate(SNN_RELU, 0, x.x).value, activate(SNN_RELU, 0, x.y).value);
        } else if (LAYOUT == ALONG && op.kind == ROW_DENSE_LOSS) {
            const pair_loss loss = take_loss(op, element(op.saved.shared, row, 0), x);
            if (live && loss.has_total)
                rows.scores[rows.first + row].loss = loss.total;
            x = loss.gradient;
        } else if (LAYOUT == ALONG) {
            const quad_and_derivative y =
                apply_pointwise(op.epilogue, now, rows.first + row, unit, make_float4(x.x, x.y, 0, 0));
            x = make_float2(y.value.x, y.value.y);
            if (live && op.saved.shared.offset != NOWHERE)
                pair_at(element(op.saved.shared, row, unit)) = make_float2(y.derivative.x, y.derivative.y);
            if (live && op.saved.global.at)
                store(element(op.saved.global, rows.first + row, unit),
                      make_float2(y.derivative.x, y.derivative.y));
        }
        if (live && op.out.shared.offset != NOWHERE)
            pair_at(element(op.out.shared, row, unit)) = x;
        if (live && op.out.global.at)
            store(element(op.out.global, rows.first + row, unit), x);
    };

    const int k_size = k_of_split(op.in_pitch, op.split_k, op.splits_log2, split);
    const int units_at_once = 16 * WARPS >> op.splits_log2;
    int first = 0;
    sync_block();
    UNROLL_IF_KNOWN(4)
    do {
        const int unit = first + 16 * (warp >> op.splits_log2);
        const bool busy = (SPECIALIZED && first + units_at_once <= op.out_pitch) || unit < op.out_pitch;
        thin_tile<GROUPS> tile = {};
        if (busy || !SPECIALIZED) /* which keeps K a constant; otherwise a loop of no turns is the quicker */
            tile = thin_multiply<GROUPS>(moved(weights, unit, 0), inputs, busy ? k_size : 0);
        if (splits > 1)
            reduce_splits(tile, op.partials, splits, busy && split == 0);
        UNROLL
        for (int group = 0; group < GROUPS; group++)
            if (busy && split == 0)
                pair_epilogue(4 * group + lane_t(), unit + 2 * lane_g(), tile.pairs[group]);
        first += 16 * WARPS;
    } while (first < op.out_pitch);
}

#endif
