/* The kernels for AVX-512. */
#include "kernels/cpu/avx512.h"

#define KERNELS snni_avx512_kernels
#include "kernels/cpu/table.h"
