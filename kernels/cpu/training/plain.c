/* The training kernels for any processor. */
#include "kernels/cpu/plain.h"

#define KERNELS snni_plain_training_kernels
#include "kernels/cpu/training/table.h"
