/* Matmuls that take K in steps of 16, with operands from either memory or from registers. A lane holds the
 * result as in tile.cuh. */
#ifndef SNN_KERNELS_CUDA_ENSEMBLE_SLAB_CUH
#define SNN_KERNELS_CUDA_ENSEMBLE_SLAB_CUH

#include "kernels/cuda/tile.cuh"

/* A lane's part of 16 indices by 16 of K: two of load_square()'s. */
struct slab {
    float4 halves[2];
};

/* From the quads of indices 2g and 2g + 1. A square of results has that form, and so can be an operand. */
DEVICE slab slab_of(float4 even, float4 odd)
{
    return {{make_float4(even.x, odd.x, even.y, odd.y), make_float4(even.z, odd.z, even.w, odd.w)}};
}

/* A lane's view of an operand. Lane (g, t) takes indices 2g and 2g + 1, at four values of k that are STRIDE
 * apart: 4t to 4t + 3 makes a quad where an operand lies along K, and where neither does, t, t + 4, ...
 * spares the banks of shared memory. */
template <layout LAYOUT, int STRIDE = 1> struct reader {
    const float *at;
    uint32_t pitch;
};

template <layout LAYOUT, int STRIDE> DEVICE const float *row_of(reader<LAYOUT, STRIDE> from, int row)
{
    return from.at + (size_t)from.pitch * (size_t)row;
}

template <layout LAYOUT, int STRIDE> DEVICE void advance(reader<LAYOUT, STRIDE> &from, int k_count)
{
    from.at = LAYOUT == ALONG ? from.at + k_count : row_of(from, k_count);
}

template <layout LAYOUT, int STRIDE> DEVICE slab load_slab(reader<LAYOUT, STRIDE> from, int index)
{
    if constexpr (LAYOUT == ALONG)
        return slab_of(quad_at(row_of(from, index)), quad_at(row_of(from, index + 1)));
    const auto half = [&](int k_size) {
        const float2 first = pair_at(row_of(from, k_size) + index),
                     second = pair_at(row_of(from, k_size + STRIDE) + index);
        return make_float4(first.x, first.y, second.x, second.y);
    };
    return {{half(0), half(2 * STRIDE)}};
}

template <int SIZE> struct slabs {
    slab of[SIZE / GRAIN];
};

template <int SIZE> struct split_slabs {
    split_square of[SIZE / GRAIN][2];
};

template <int SIZE, class Reader> DEVICE slabs<SIZE> load_slabs(Reader from)
{
    slabs<SIZE> loaded;
    UNROLL
    for (int i = 0; i < SIZE / GRAIN; i++)
        loaded.of[i] = load_slab(from, GRAIN * i);
    return loaded;
}

template <int SIZE> DEVICE split_slabs<SIZE> split_all(const slabs<SIZE> &loaded)
{
    split_slabs<SIZE> split;
    UNROLL
    for (int i = 0; i < 2 * SIZE / GRAIN; i++)
        split.of[i / 2][i % 2] = split_bits(loaded.of[i / 2].halves[i % 2]);
    return split;
}

/* Adds 16 of K to a row of squares: the product of the kept bits to `sums`, and before that the two passes
 * that make up for the dropped ones to `corrections`, which may be the same. */
template <int N>
DEVICE void multiply_passes(float (&sums)[N / 8][4], float (&corrections)[N / 8][4],
                            const split_square (&a)[2], const split_slabs<N> &b)
{
    const auto run = [&](tf32_pass pass, float(*to)[4]) {
        UNROLL
        for (int half = 0; half < 2; half++) {
            UNROLL
            for (int j = 0; j < N / GRAIN; j++)
                multiply_pass(pass, to + 2 * j, a[half], b.of[j][half]);
        }
    };
    run(LOW_BY_HIGH, corrections);
    run(HIGH_BY_LOW, corrections);
    run(HIGH_BY_HIGH, sums);
}

/* The same for a matmul of any K. The tensor cores round towards zero, which must not go on for long, so
 * an ordinary addition carries the sums on. */
template <int N>
DEVICE void multiply_slabs(float (&sums)[N / 8][4], const split_square (&a)[2], const split_slabs<N> &b)
{
    float fresh[N / 8][4] = {};
    multiply_passes<N>(fresh, fresh, a, b);
    UNROLL
    for (int i = 0; i < N / 2; i++)
        sums[i / 4][i % 4] += fresh[i / 4][i % 4];
}

/* The lane's quad in row 2g + odd of square j. */
DEVICE float4 quad_in(const float (*sums)[4], int j, int odd)
{
    return square_quad(sums[2 * j], sums[2 * j + 1], odd);
}

#endif
