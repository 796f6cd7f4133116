/* Compiles the kernels for the instruction set whose file includes this, into the table KERNELS. Those that
 * share a header with a training kernel are inline, so that each table gets only its own. */
#define FIRST_EPILOGUE EPILOGUE_RELU
#define SECOND_EPILOGUE EPILOGUE_STORE

#include "kernels/cpu/activation.h"
#include "kernels/cpu/fourier.h"
#include "kernels/cpu/gather.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/rowwise.h"
#include "kernels/cpu/transposed.h"

#define ROW_KERNEL(kind, name, label) [kind] = name##_rows,

const struct cpu_kernels KERNELS = {
    .matmul = matmul,
    .dots = dots,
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
};
