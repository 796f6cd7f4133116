/* The training kernels for WebAssembly. */
#include "kernels/cpu/wasm.h"

#define KERNELS snni_wasm_training_kernels
#include "kernels/cpu/training/table.h"
