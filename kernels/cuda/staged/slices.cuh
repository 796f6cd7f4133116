/* Copies the operands of a tiled matmul to shared memory, a slice of K at a time. */
#ifndef SNN_KERNELS_CUDA_STAGED_SLICES_CUH
#define SNN_KERNELS_CUDA_STAGED_SLICES_CUH

#include "kernels/cuda/tile.cuh"

/* One operand of a tile on its way into shared memory. A thread copies one column of every slice, so a slice
 * is at most 4 * BLOCK_THREADS floats wide. */
template <layout LAYOUT> struct slice_copier {
    const float *from;
    int source_pitch, pitch, slice_floats;
    int row, column, row_stride;
    int rows;  /* of a whole slice */
    int count; /* of the tile's indices that exist */
};

/* The tile has `size` indices from `first`, or fewer at the `end`, and room for 2^tile_log2. */
template <layout LAYOUT>
DEVICE slice_copier<LAYOUT> copier_for(matrix source, int first, int size, int end, int tile_log2,
                                       int slice_k_log2)
{
    const int columns_log2 = LAYOUT == ALONG ? slice_k_log2 : tile_log2, pitch = (1 << columns_log2) + SKEW;
    const int row = thread_index() >> (columns_log2 - 2),
              column = 4 * low_bits(thread_index(), columns_log2 - 2);
    return {LAYOUT == ALONG ? element(source, first + row, column) : element(source, row, first + column),
            source.pitch,
            pitch,
            pitch << (LAYOUT == ALONG ? tile_log2 : slice_k_log2),
            row,
            column,
            BLOCK_THREADS >> (columns_log2 - 2),
            LAYOUT == ALONG ? size : 1 << slice_k_log2,
            SPECIALIZED && end % size == 0 ? size : min(end - first, size)};
}

template <layout LAYOUT> DEVICE void pass_slice(slice_copier<LAYOUT> &f, int k_size)
{
    f.from += LAYOUT == ALONG ? k_size : (int64_t)k_size * f.source_pitch;
}

/* Starts copying the next slice, which has `k_size` of K. */
template <layout LAYOUT> DEVICE void copy_slice(slice_copier<LAYOUT> &f, int offset, int k_size)
{
    const int rows = LAYOUT == ALONG ? f.count : k_size, columns = LAYOUT == ALONG ? k_size : f.count;
    const int64_t source_stride = (int64_t)f.row_stride * f.source_pitch;
    const float *from = f.from;
    float *to = element(patch{offset, f.pitch}, f.row, f.column);
    const int first = f.column < columns ? f.row : rows;
    UNROLL_IF_KNOWN(8)
    for (int done = 0; SPECIALIZED ? done < f.rows : first + done < rows; done += f.row_stride) {
        if (first + done < rows)
            copy_async(to, from);
        to += f.row_stride * f.pitch;
        from += source_stride;
    }
    pass_slice(f, k_size);
}

/* Starts one of `parts` shares of the thread's copies of the next slice, in a specialized kernel. `k_left` is
 * all of K that is not yet copied, or less than 1. With no branch here, the compiler can put the copies among
 * other instructions. */
template <layout LAYOUT>
DEVICE void copy_part_of_slice(const slice_copier<LAYOUT> &f, int offset, int k_left, int part, int parts)
{
    const int turns = (f.rows + f.row_stride - 1) / f.row_stride;
    UNROLL
    for (int turn = 0; turn < turns; turn++) {
        const int done = turn * f.row_stride, row = f.row + done;
        const int index = LAYOUT == ALONG ? row : f.column, k = LAYOUT == ALONG ? f.column : row;
        if (turn * parts / turns == part && (row < f.rows) & (index < f.count) & (k < k_left))
            copy_async(element(patch{offset, f.pitch}, row, f.column),
                       f.from + (int64_t)done * f.source_pitch);
    }
}

#endif
