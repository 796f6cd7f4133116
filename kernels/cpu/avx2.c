/* The kernels for AVX2. */
#include "kernels/cpu/avx2.h"

#define KERNELS snni_avx2_kernels
#include "kernels/cpu/table.h"
