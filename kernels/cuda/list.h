/* Every module and kernel. Module NAME is compiled from NAME.cu, in this folder or a strategy's, and loaded
 * when a plan first needs it. */
#ifndef SNN_KERNELS_CUDA_LIST_H
#define SNN_KERNELS_CUDA_LIST_H

// clang-format off
/* X(module) */
#define CUDA_MODULES(X) \
    X(batches)          \
    X(staged)           \
    X(grid)             \
    X(own_loop)         \
    X(predict)          \
    X(ensemble)         \
    X(slim)             \
    X(dataflow)         \
    X(cluster)          \
    X(streaming)        \
    X(streaming_sm90a)  \
    X(wide)             \
    X(wide_sm90a)       \
    X(mesh_sm90a)

/* X(module, kernel). Each takes one struct, which its folder's launches.h declares. */
#define CUDA_KERNELS(X)                    \
    X(batches, gather_batches)             \
    X(batches, tally_scores)               \
    X(staged, run_4_rows)                  \
    X(staged, run_8_rows)                  \
    X(staged, matmul_16x16)                \
    X(staged, matmul_32x32)                \
    X(staged, matmul_16x48)                \
    X(staged, update_16x16)                \
    X(staged, update_32x32)                \
    X(staged, update_16x48)                \
    X(staged, sum_squares)                 \
    X(grid, look_up_grid_fp32)             \
    X(grid, look_up_grid_bf16)             \
    X(grid, look_up_grid_fp16)             \
    X(grid, back_through_grid)             \
    X(grid, bound_grid_gradient)           \
    X(grid, scatter_to_grid)               \
    X(grid, collect_grid_sums)             \
    X(grid, update_grid)                   \
    X(own_loop, take_batch)                \
    X(own_loop, give_loss)                 \
    X(own_loop, give_outputs)              \
    X(own_loop, take_gradient)             \
    X(own_loop, give_input_gradient)       \
    X(own_loop, move_slot)                 \
    X(predict, encode_rows)                \
    X(predict, scale_rows)                 \
    X(predict, answer_rows)                \
    X(wide, gather_packed)                 \
    X(wide, pack_matrix)                   \
    X(wide, update_from_partials)          \
    X(wide, forward_by_warps)              \
    X(wide, backward_by_warps)             \
    X(wide, gradient_by_warps)             \
    X(wide_sm90a, forward_by_warpgroups)   \
    X(wide_sm90a, backward_by_warpgroups)  \
    X(wide_sm90a, gradient_by_warpgroups)  \
    X(ensemble, train_ensemble)            \
    X(slim, train_slim_32x1)               \
    X(slim, train_slim_32x4)               \
    X(slim, train_slim_64x1)               \
    X(slim, train_slim_64x4)               \
    X(dataflow, train_dataflow)            \
    X(mesh_sm90a, train_mesh_8)            \
    X(mesh_sm90a, train_mesh_16)           \
    X(cluster, train_cluster_32x1)         \
    X(cluster, train_cluster_32x2)         \
    X(cluster, train_cluster_64x1)         \
    X(cluster, train_cluster_64x2)         \
    X(streaming, write_step_inputs)        \
    X(streaming, gather_points)            \
    X(streaming_sm90a, train_squares_bf16) \
    X(streaming_sm90a, train_squares_fp16) \
    X(streaming, train_stream_fp32)        \
    X(streaming, train_stream_tf32)        \
    X(streaming, train_stream_bf16)        \
    X(streaming, train_stream_fp16)        \
    X(streaming, infer_stream_fp32)        \
    X(streaming, infer_stream_tf32)        \
    X(streaming, infer_stream_bf16)        \
    X(streaming, infer_stream_fp16)        \
    X(streaming, reduce_gradients)
// clang-format on

enum cuda_module {
#define X(module) MODULE_##module,
    CUDA_MODULES(X)
#undef X
        CUDA_MODULE_COUNT
};

enum cuda_kernel {
#define X(module, kernel) KERNEL_##kernel,
    CUDA_KERNELS(X)
#undef X
        CUDA_KERNEL_COUNT
};

#endif
