/* The kernels for WebAssembly. */
#include "kernels/cpu/wasm.h"

#define KERNELS snni_wasm_kernels
#include "kernels/cpu/table.h"
