/* The training kernels for AVX-512. */
#include "kernels/cpu/avx512.h"

#define KERNELS snni_avx512_training_kernels
#include "kernels/cpu/training/table.h"
