/* A block's share of the gradient: that of its own parameters, by its replica's rows. */
#ifndef SNN_KERNELS_CUDA_MESH_GRADIENT_CUH
#define SNN_KERNELS_CUDA_MESH_GRADIENT_CUH

#include "kernels/cuda/mesh/exchange.cuh"

/* Where one pass's gradient goes. */
struct gradient_sink {
    int sums;    /* in shared memory */
    bool adds;   /* to that of earlier passes */
    float *sent; /* NULL unless it is complete, and leaves the block */
    uint32_t tag;
};

template <class Floats> DEVICE void deliver(const gradient_sink &sink, int at, Floats gradient)
{
    if (sink.adds)
        gradient = gradient + *reinterpret_cast<const Floats *>(shared_memory() + (sink.sums + at));
    if (sink.sent)
        send(sink.sent + at, gradient, sink.tag);
    else
        store_at(sink.sums + at, gradient);
}

/* The last warps come first, since the first may still be at work on a slice. */
template <class Wait>
DEVICE void take_gradient(const mesh_block &block, const mesh_layer &layer, int inputs_shift,
                          const gradient_sink &sink, Wait wait)
{
    const tile_matmul matmul = layer.gradient;
    const int vector_jobs = layer.vector_jobs, vector_job_count = layer.vector_job_count;
    const int first = block.warps - 1 - block.warp;
    multiply_tiles<ACROSS, ACROSS>(matmul, first, block.warps, 0, inputs_shift, wait,
                                   [&](int, int out, const tile_result &result) {
                                       deliver(sink, out + own_quad(), result.even);
                                       deliver(sink, out + own_quad() + ODD_ROWS, result.odd);
                                   });
    NO_UNROLL
    for (int number = (first - matmul.count) & (block.warps - 1); number < vector_job_count;
         number += block.warps) {
        const warp_job job = unpack_job(load_job(vector_jobs, number));
        const float2 sums = sum_tile_columns(job.a, job.k);
        if (lane_t() == 0)
            deliver(sink, job.out + 2 * lane_g(), sums);
    }
}

#endif
