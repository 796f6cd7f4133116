/* Compiles the training kernels for the instruction set whose file includes this, into the table KERNELS. */
#define FIRST_EPILOGUE EPILOGUE_RELU_BACK
#define SECOND_EPILOGUE EPILOGUE_ADD

#include "kernels/cpu/gather.h"
#include "kernels/cpu/sparse.h"
#include "kernels/cpu/transposed.h"
#include "kernels/cpu/update.h"

const struct training_kernels KERNELS = {
    .matmul = matmul,
    .density = density,
    .sparse_backward = sparse_backward,
    .sparse_gradient = sparse_gradient,
    .transpose = transpose,
    .order = order_rows,
    .gather = gather_rows,
    .update = update_block,
    .sum_of_squares = sum_of_squares,
};
