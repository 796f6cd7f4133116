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
        const float weight = targets[width] / (float)width;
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
    /* Written out: through the formulas of row_ops.cuh the assembler fuses one more multiplication, and a
     * checkpoint of `resident` would go on to other bits than under earlier releases. */
    return {make_float2(e.x * share - (wanted == unit ? weight : 0),
                        e.y * share - (wanted == unit + 1 ? weight : 0)),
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

DEVICE row_job job_of(const row_op &op, const row_span &rows)
{
    const int splits = 1 << op.splits_log2, split = rows.warp & (splits - 1), k = op.split_k * split;
    const int unit = 16 * (rows.warp >> op.splits_log2);
    const bool back = op.kind == ROW_DENSE_BACK, busy = unit < op.out_pitch;
    const auto from = [](patch whole, int row, int column) {
        return whole.offset == NOWHERE ? whole
                                       : patch{whole.offset + row * whole.pitch + column, whole.pitch};
    };
    /* The pitch of the biases is that from one to the next. */
    return {from(op.weights.shared, back ? k : unit, back ? unit : k),
            from(op.in.shared, 0, k),
            !back                                    ? from(op.other.shared, unit, 0)
            : op.epilogue.combine == COMBINE_NOTHING ? patch{0, 0}
                                                     : from(op.other.shared, 0, unit),
            from(op.out.shared, 0, unit),
            op.out.global.at ? element(op.out.global, rows.first, unit) : nullptr,
            op.out.global.pitch,
            op.kind > ROW_DENSE_BACK    ? WAY_NOT_DENSE
            : back                      ? WAY_BACK
            : op.plain_relu             ? WAY_RELU
            : op.kind == ROW_DENSE_LOSS ? WAY_LOSS
                                        : WAY_POINTWISE,
            busy ? min(op.split_k, op.in_pitch - k) : 0,
            splits,
            op.partials,
            unit,
            split == 0 ? op.out_pitch : 0,
            op.epilogue.combine,
            op.epilogue.scale};
}

/* Any activation and dropout of a pair. Stores its derivatives, if they are saved. */
template <class Store>
DEVICE float2 activate_pair(const row_op &op, const row_span &rows, const step &now, int row, int unit,
                            float2 x, Store store)
{
    const bool live = row < rows.count;
    row &= rows.count - 1;
    const quad_and_derivative y =
        apply_pointwise(op.epilogue, now, rows.first + row, unit, make_float4(x.x, x.y, 0, 0));
    const float2 derivatives = make_float2(y.derivative.x, y.derivative.y);
    if (live && op.saved.shared.offset != NOWHERE)
        pair_at(element(op.saved.shared, row, unit)) = derivatives;
    if (live && op.saved.global.at)
        store(element(op.saved.global, rows.first + row, unit), derivatives);
    return make_float2(y.value.x, y.value.y);
}

/* Begins with a barrier. Calls store(address, pair) for what other blocks will read. */
template <int GROUPS, job_way WAY, class Store>
DEVICE void dense_rows(const row_op &op, const row_job &job, const row_span &rows, const step &now,
                       Store store)
{
    constexpr layout LAYOUT = WAY == WAY_BACK ? ACROSS : ALONG;
    const cursor<LAYOUT> weights = cursor_on<LAYOUT>(job.weights);
    const cursor<ALONG> inputs = cursor_on_rows(job.in, rows.count - 1);
    const auto row_of = [&](int group) { return (4 * group + lane_t()) & (rows.count - 1); };
    int column = 2 * lane_g();
    sync_block();
    NO_UNROLL
    do {
        const bool finishes = job.unit + column < job.units;
        float2 others[GROUPS] = {}; /* biases, or what was saved; on their way during the matmul */
        UNROLL
        for (int group = 0; group < GROUPS && finishes; group++)
            others[group] = WAY == WAY_BACK ? pair_at(element(job.other, row_of(group), column))
                                            : make_float2(*element(job.other, column, 0),
                                                          *element(job.other, column + 1, 0));
        thin_tile<GROUPS> tile =
            thin_multiply<GROUPS>(moved(weights, column - 2 * lane_g(), 0), inputs, job.k_size);
        if (job.splits > 1)
            reduce_splits(tile, job.partials, job.splits, finishes);
        UNROLL
        for (int group = 0; group < GROUPS && finishes; group++) {
            const int row = row_of(group);
            const bool live = 4 * group + lane_t() < rows.count;
            const epilogue how = {job.combine, job.scale, {}, 0};
            const float2 sums = tile.pairs[group], other = others[group];
            float2 x = WAY == WAY_BACK ? make_float2(activate_backward(how, sums.x, other.x),
                                                     activate_backward(how, sums.y, other.y))
                                       : sums + other;
            if constexpr (WAY == WAY_RELU) {
                x = make_float2(activate(SNN_RELU, 0, x.x).value, activate(SNN_RELU, 0, x.y).value);
            } else if constexpr (WAY == WAY_POINTWISE) {
                x = activate_pair(op, rows, now, 4 * group + lane_t(), job.unit + column, x, store);
            } else if constexpr (WAY == WAY_LOSS) {
                const pair_loss loss = take_loss(op, element(op.saved.shared, row, 0), x);
                if (live && loss.has_total)
                    rows.scores[rows.first + row].loss = loss.total;
                x = loss.gradient;
            }
            if (live && job.out.offset != NOWHERE)
                pair_at(element(job.out, row, column)) = x;
            if (live && job.global)
                store(job.global + (row * job.global_pitch + column), x);
        }
        column += 16 * WARPS;
    } while (job.unit + column < job.units);
}

#endif
