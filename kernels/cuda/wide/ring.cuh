/* Multiplies tiles on Hopper. The warps of one warpgroup take turns to fill a ring of stages by bulk copies,
 * and run ahead into the block's next tile. Two more each multiply one square of the tile's height, straight
 * from the ring.
 *
 * Shared memory has the stages, the strips, and two mbarriers for each stage: one counts its bytes, and one
 * the warps that are done with it. */
#ifndef SNN_KERNELS_CUDA_WIDE_RING_CUH
#define SNN_KERNELS_CUDA_WIDE_RING_CUH

#include "kernels/cuda/hopper.cuh"
#include "kernels/cuda/wide/tiles.cuh"

/* Of the 168 that each thread starts with. The loaders of gradients have several matmuls to mind. */
template <direction DIRECTION> constexpr int LOADER_REGISTERS = DIRECTION == GRADIENT ? 56 : 40;
template <direction DIRECTION>
constexpr int MULTIPLIER_REGISTERS = (3 * 168 - LOADER_REGISTERS<DIRECTION>) / 2;

/* A stage comes within a few microseconds, and a poll may sleep for as long. */
constexpr int MOST_RING_POLLS = 1 << 22;

/* As one thread goes round it. */
struct ring {
    char *start;
    uint64_t *filled, *emptied;
    int stages, stage_bytes;
    int stage, round;
};

/* Waits for an mbarrier of the thread's stage, gives that stage, and moves on by `stride`. */
DEVICE int await_stage(ring &r, uint64_t *mbarriers, int round, int stride)
{
    const int stage = r.stage;
    for (int polls = 0; !mbarrier_passed(mbarriers + stage, round); polls++)
        if (polls == MOST_RING_POLLS)
            give_up();
    const bool wraps = stage + stride >= r.stages;
    r.stage += wraps ? stride - r.stages : stride;
    r.round += wraps;
    return stage;
}

DEVICE int await_filled(ring &r)
{
    return await_stage(r, r.filled, r.round, 1);
}

DEVICE void release_stage(const ring &r, int stage)
{
    sync_warp();
    if (lane_index() == 0 && stage != NOWHERE)
        mbarrier_arrive(r.emptied + stage);
}

/* Fills every LOADERS-th stage of a tile from `first` on, and returns the loader's first of the next tile. */
DEVICE int load_tile(ring &r, const tile_source &from, int k_size, int first)
{
    int turn = first;
    NO_UNROLL
    for (; turn < k_size * from.planes; turn += LOADERS) {
        const int slice = from.planes == EXACT_PLANES ? turn / EXACT_PLANES : turn >> (from.planes - 1);
        const int stage = await_stage(r, r.emptied, r.round - 1, LOADERS);
        mbarrier_expect(r.filled + stage, (from.height + from.width) * SQUARE_BYTES);
        each_square<WIDEST_TILE>(
            from, slice, turn - slice * from.planes, [&](int offset, const char *square) {
                copy_bulk(r.start + stage * r.stage_bytes + offset, square, SQUARE_BYTES, r.filled + stage);
            });
    }
    return turn - k_size * from.planes;
}

/* What a warpgroup has to know of a tile to multiply it. */
struct ring_job {
    int a_offset, b_offset; /* in a stage */
    int planes;
    bool with_units;
};

template <direction DIRECTION, number_format FORMAT, int WIDTH>
DEVICE void start_pass(float *sums, const char *a, const char *b)
{
    constexpr bool A_ACROSS = DIRECTION == GRADIENT, B_ACROSS = DIRECTION != FORWARD;
    const uint64_t first_a = factor_at(a), first_b = factor_at(b);
    matmuls_begin();
    UNROLL
    for (int k = 0; k < SQUARE; k += 16)
        start_matmul<FORMAT, WIDTH * SQUARE, A_ACROSS, B_ACROSS>(
            sums, first_a + k * (A_ACROSS ? LINE_BYTES : 2) / 16,
            first_b + k * (B_ACROSS ? LINE_BYTES : 2) / 16);
    matmuls_commit();
}

/* Adds the next slices to `sums`. Each of TF32_PLANES counts as a slice of one plane. A stage is released
 * once the pass after its last has been started, so that the tensor cores always have work. */
template <direction DIRECTION, number_format FORMAT, int PLANES, int WIDTH>
DEVICE void add_slices(ring &r, const ring_job &job, int slices, float *sums, float4 (&units)[2])
{
    int stages[PLANES] = {}, spent = NOWHERE;
    const auto at = [&](int i) { return r.start + stages[i] * r.stage_bytes; };
    pin_sums<WIDTH * SQUARE_SUMS>(sums);
    NO_UNROLL
    for (int slice = 0; slice < slices; slice++) {
        UNROLL
        for (int i = 0; i < PLANES; i++) {
            stages[i] = await_filled(r);
            UNROLL
            for (int j = 0; j <= i; j++) {
                start_pass<DIRECTION, FORMAT, WIDTH>(sums, at(i) + job.a_offset, at(j) + job.b_offset);
                if (i == 0 || (i == PLANES - 1 && j > 0)) {
                    matmuls_wait<1>();
                    release_stage(r, i == 0 ? spent : stages[max(j - 1, 0)]);
                }
            }
            if (DIRECTION == GRADIENT && job.with_units)
                add_units<FORMAT>(units, at(i) + job.a_offset, plane_weight(job.planes, slice & 1));
        }
        spent = stages[PLANES - 1];
    }
    matmuls_wait<0>();
    pin_sums<WIDTH * SQUARE_SUMS>(sums);
    release_stage(r, spent);
}

/* Tensor cores round toward zero as they add, and over a long K that costs float32 its last ten bits. So
 * with three planes, each slice is summed on its own, and added with rounding to the nearest. */
template <direction DIRECTION, int WIDTH>
DEVICE void add_exactly(ring &r, const ring_job &job, int slices, tile_sums<WIDEST_TILE> &sums)
{
    NO_UNROLL
    for (int slice = 0; slice < slices; slice++) {
        float part[WIDTH * SQUARE_SUMS] = {};
        add_slices<DIRECTION, BF16, EXACT_PLANES, WIDTH>(r, job, 1, part, sums.units);
        UNROLL
        for (int i = 0; i < WIDTH * SQUARE_SUMS; i++)
            sums.of[i] += part[i];
    }
}

/* Picks the loop for the tile's width and the format of its factors. */
template <direction DIRECTION, int WIDTH = WIDEST_TILE>
DEVICE void add_tile(ring &r, const ring_job &job, const packed &format, const wide_tile &tile,
                     tile_sums<WIDEST_TILE> &sums)
{
    if constexpr (WIDTH > 1) {
        if (tile.width < WIDTH)
            return add_tile<DIRECTION, WIDTH - 1>(r, job, format, tile, sums);
    }
    if (format.fp16)
        add_slices<DIRECTION, FP16, 1, WIDTH>(r, job, tile.k_size, sums.of, sums.units);
    else if (WIDTH > NARROW_TILE || job.planes != EXACT_PLANES)
        add_slices<DIRECTION, BF16, 1, WIDTH>(r, job, tile.k_size * job.planes, sums.of, sums.units);
    else if constexpr (WIDTH <= NARROW_TILE)
        add_exactly<DIRECTION, WIDTH>(r, job, tile.k_size, sums);
}

/* A warpgroup without sums still has to release the tile's stages. */
template <direction DIRECTION>
DEVICE void pass_tile(ring &r, const ring_job &job, const packed &format, const wide_tile &tile,
                      float4 (&units)[2])
{
    NO_UNROLL
    for (int i = 0; i < tile.k_size * job.planes; i++) {
        const int stage = await_filled(r);
        if (DIRECTION == GRADIENT && job.with_units)
            add_units(units, r.start + stage * r.stage_bytes, format, i & 1);
        release_stage(r, stage);
    }
}

template <direction DIRECTION>
DEVICE void multiply_from_ring(ring &r, const wide_matmul &p, const wide_tile &tile, bool with_units,
                               tile_sums<WIDEST_TILE> &sums)
{
    const ring_job job = {own_square(tile) * SQUARE_BYTES, tile.height * SQUARE_BYTES, p.a.planes,
                          with_units};
    sums = {};
    if (has_sums(tile))
        add_tile<DIRECTION>(r, job, p.a, tile, sums);
    else
        pass_tile<DIRECTION>(r, job, p.a, tile, sums.units);
    finish_sums(sums, job.planes);
}

/* Calls epilogue(tile, strips, multiply) in the warps that multiply, for each of the block's tiles. */
template <direction DIRECTION, class F> DEVICE void run_ring(const wide_matmuls &matmuls, F epilogue)
{
    char *start = aligned_shared_memory(), *strips = start + matmuls.stages * matmuls.stage_bytes;
    uint64_t *mbarriers = reinterpret_cast<uint64_t *>(strips + STRIPS_BYTES);
    ring r = {start, mbarriers, mbarriers + MOST_STAGES, matmuls.stages, matmuls.stage_bytes, 0, 0};
    if (thread_index() < r.stages) {
        mbarrier_init(r.filled + thread_index());
        mbarrier_init(r.emptied + thread_index(), WARPS);
        fence_for_async();
    }
    sync_block();

    if (uniform_warp_index() >= WARPS) {
        lower_registers<LOADER_REGISTERS<DIRECTION>>();
        int first = r.stage = uniform_warp_index() - WARPS;
        if (is_elected())
            each_tile<DIRECTION>(matmuls, [&](const wide_tile &tile) {
                first = load_tile(r, source_of<DIRECTION>(matmuls.list[tile.job], tile), tile.k_size, first);
            });
    } else {
        raise_registers<MULTIPLIER_REGISTERS<DIRECTION>>();
        each_tile<DIRECTION>(matmuls, [&](const wide_tile &tile) {
            epilogue(tile, reinterpret_cast<float *>(strips),
                     [&](tile_sums<WIDEST_TILE> &sums, bool with_units) {
                         multiply_from_ring<DIRECTION>(r, matmuls.list[tile.job], tile, with_units, sums);
                     });
        });
    }
}

#endif
