/* The kernels for 64-bit Arm. */
#include "kernels/cpu/neon.h"

#define KERNELS snni_neon_kernels
#include "kernels/cpu/table.h"
