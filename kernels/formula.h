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

/* a * b + c. A GPU fuses the two even in a kernel whose compiler may fuse nothing by itself. */
FORMULA float multiply_add(float a, float b, float c)
{
#ifdef __CUDACC__
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

#endif
