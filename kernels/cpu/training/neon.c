/* The training kernels for 64-bit Arm. */
#include "kernels/cpu/neon.h"

#define KERNELS snni_neon_training_kernels
#include "kernels/cpu/training/table.h"
