/* The features of a hash grid on their way into a tile, and their gradient on its way out.
 *
 * In device memory they lie word by word, so neighbouring lanes take neighbouring rows. Where a warp has
 * fewer rows than lanes, several lanes share a row's quads. */
#ifndef SNN_KERNELS_CUDA_STREAMING_GRID_CUH
#define SNN_KERNELS_CUDA_STREAMING_GRID_CUH

#include "kernels/cuda/streaming/rows.cuh"

/* A lane's quads of a row of the tile: from word `first` on, `stride` words apart. */
struct row_part {
    int row, first, stride;
};

DEVICE row_part own_row_part(const block_place &at)
{
    const int rows = warp_rows(at), rows_log2 = at.strips_log2 + 2;
    return {at.warp * rows + low_bits(lane_index(), rows_log2), 4 * (lane_index() >> rows_log2),
            4 * WARP >> rows_log2};
}

/* Rows past the batch's last repeat it. */
template <number_format FORMAT> DEVICE void load_features(const block_place &at)
{
    constexpr int AT_ONCE = 4;
    const streaming_launch &launch = at.launch;
    const row_part own = own_row_part(at);
    const int row = min(at.first_row + own.row, at.rows - 1),
              words = launch.layers[0].inputs >> HALVED<FORMAT>;
    const auto word = [&](int i) { return i < launch.feature_words ? *element(launch.features, row, i) : 0; };
    NO_UNROLL
    for (int first = own.first; first < words; first += AT_ONCE * own.stride) {
        float4 quads[AT_ONCE];
        UNROLL
        for (int i = 0, from = first; i < AT_ONCE; i++, from += own.stride)
            quads[i] = make_float4(word(from), word(from + 1), word(from + 2), word(from + 3));
        UNROLL
        for (int i = 0, to = first; i < AT_ONCE; i++, to += own.stride)
            if (to < words)
                store_quad<FORMAT == TF32 ? TF32 : FP32>(element(launch.layers[0].in, own.row, to), quads[i]);
    }
}

/* Brings a later tile's features from device memory to the L2 cache, a sector for each lane. */
DEVICE void prefetch_features(const block_place &at)
{
    constexpr int SECTOR_ROWS = 8;
    const int sectors_log2 = at.strips_log2 + 2;
    const int row = at.first_row + SECTOR_ROWS * low_bits(thread_index(), sectors_log2);
    NO_UNROLL
    for (int word = thread_index() >> sectors_log2; word < at.launch.feature_words && row < at.rows;
         word += BLOCK_THREADS >> sectors_log2)
        prefetch(element(at.launch.features, row, word));
}

/* As an integer, so that NaN is the largest of all. */
template <number_format FORMAT> DEVICE int largest_magnitude(float word)
{
    float2 pair = {word, 0};
    if constexpr (HALVED<FORMAT>)
        pair = unpack_halves<FORMAT>(bits_of(word));
    return max((int)bits_of(fabsf(pair.x)), (int)bits_of(fabsf(pair.y)));
}

/* Returns the row's largest magnitude in its first lane, and 0 in the others. */
template <number_format FORMAT> DEVICE float store_features(const block_place &at)
{
    const streaming_launch &launch = at.launch;
    const row_part own = own_row_part(at);
    const int row = at.first_row + own.row, words = row < at.rows ? launch.feature_words : 0;
    int peak = 0;
    UNROLL_TWICE
    for (int first = own.first; first < words; first += own.stride) {
        const float4 quad = quad_at(element(launch.layers[0].in, own.row, first));
        const float each[] = {quad.x, quad.y, quad.z, quad.w};
        UNROLL
        for (int i = 0; i < 4; i++) {
            peak = max(peak, largest_magnitude<FORMAT>(each[i]));
            if (first + i < words)
                *element(launch.features, row, first + i) = each[i];
        }
    }
    NO_UNROLL
    for (int distance = warp_rows(at); distance < WARP; distance *= 2)
        peak = max(peak, (int)bits_of(shuffle_xor(float_from((uint32_t)peak), distance)));
    return own.first == 0 ? float_from((uint32_t)peak) : 0;
}

/* Sums what the block's threads have gathered of the bound, in the room of the biases. */
DEVICE void store_bound(const streaming_launch &launch, float own)
{
    const float sum = block_sum(own, shared_memory() + launch.layers[0].biases);
    if (thread_index() == 0)
        launch.bound[block_index()] = sum;
    if (launch.scale && !isfinite(sum))
        launch.scale->overflowed = 1;
}

#endif
