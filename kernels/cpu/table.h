/* Compiles every kernel for the instruction set whose file includes this, into the table KERNELS. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/fourier.h"
#include "kernels/cpu/gather.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/rowwise.h"
#include "kernels/cpu/sparse.h"
#include "kernels/cpu/transposed.h"
#include "kernels/cpu/update.h"

#define ROW_KERNEL(kind, name, label) [kind] = name##_rows,

const struct cpu_kernels KERNELS = {
    .matmul = matmul,
    .density = density,
    .sparse_backward = sparse_backward,
    .sparse_gradient = sparse_gradient,
    .dots = dots,
    .transpose = transpose,
    .order = order_rows,
    .gather = gather_rows,
    .standardize = standardize_rows,
    .fourier = fourier_rows,
    .fourier_back = fourier_back_rows,
    .activate = activate_rows,
    .drop = drop_rows,
    .add = add_rows,
    .multiply = multiply_rows,
    .relu_back = relu_back_rows,
    .row_operations = {OPERATIONS(NO_ENTRY, ROW_KERNEL)},
    .norm_gradient = norm_gradient,
    .softmax_stats = softmax_stats_rows,
    .update = update_block,
    .sum_of_squares = sum_of_squares,
};
