/* Compiles a kernel at run time, on a thread of its own, with NVRTC if that is installed. */
#ifndef SNN_RUNTIME_CUDA_COMMON_COMPILER_H
#define SNN_RUNTIME_CUDA_COMMON_COMPILER_H

#include "format/base/bytes.h"

struct compilation;

/* Appends the words of a struct as the type `known` of kernels/cuda/known.cuh. Only small integers become
 * constants: sizes, offsets and flags. A compiler would fold floats more exactly than the chip computes them.
 * The struct's pointers must lie in an arena at UNKNOWN_ARENA. */
void snni_put_known(struct byte_writer *source, const void *value, size_t size);
#define UNKNOWN_ARENA 0x4000000040000000
#define LARGEST_UNKNOWN_ARENA 0x80000000U /* so that neither half of a pointer is small */

/* Takes over `source`, which may include the kernels' own files. */
snn_status snni_compile(struct byte_writer source, uint32_t capability, struct compilation **compilation);

/* The machine code. NULL if it is not ready and `waits` is false, or if it has failed, which sets `reason`.
 */
const void *snni_compiled(struct compilation *compilation, bool waits, const char **reason);

/* Cancels it if it still runs. Takes NULL. */
void snni_compilation_free(struct compilation *compilation);

#endif
