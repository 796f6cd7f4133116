/* The training kernels for AVX2. */
#include "kernels/cpu/avx2.h"

#define KERNELS snni_avx2_training_kernels
#include "kernels/cpu/training/table.h"
