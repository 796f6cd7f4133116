/* FORMULA marks arithmetic that is written once, and compiled both as C for the CPU and as CUDA C. */
#ifndef SNN_KERNELS_FORMULA_H
#define SNN_KERNELS_FORMULA_H

#include <math.h>

#include <snn.h>

#ifdef __CUDACC__
#define FORMULA static __device__ __forceinline__
#else
#define FORMULA static inline __attribute__((always_inline))
#endif

#endif
