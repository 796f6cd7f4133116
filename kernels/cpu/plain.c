/* The kernels for any processor. */
#include "kernels/cpu/plain.h"

#define KERNELS snni_plain_kernels
#include "kernels/cpu/table.h"
