/* The floating-point mode that the kernels run in: rounding to nearest, no traps, and denormals taken as
 * zero, which some processors are otherwise a hundred times slower on. The caller's mode and flags are put
 * back. */
#ifndef SNN_KERNELS_CPU_MODE_H
#define SNN_KERNELS_CPU_MODE_H

#include <stdint.h>

#if defined(__x86_64__)

typedef uint32_t float_mode;

static inline void restore_mode(float_mode mode)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

static inline float_mode enter_kernel_mode(void)
{
    enum { FLAGS = 0x3f, DENORMALS_ARE_ZERO = 0x40, NO_TRAPS = 0x1f80, FLUSH_TO_ZERO = 0x8000 };
    float_mode mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    restore_mode((mode & FLAGS) | DENORMALS_ARE_ZERO | NO_TRAPS | FLUSH_TO_ZERO);
    return mode;
}

#elif defined(__aarch64__)

typedef struct {
    uint64_t control, status;
} float_mode;

static inline void restore_mode(float_mode mode)
{
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(mode.control), "r"(mode.status) : "memory");
}

static inline float_mode enter_kernel_mode(void)
{
    enum { FLUSH_TO_ZERO = 1 << 24 };
    float_mode mode;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.status));
    restore_mode((float_mode){FLUSH_TO_ZERO, mode.status});
    return mode;
}

#elif defined(__arm__) && defined(__ARM_FP)

typedef uint32_t float_mode;

static inline void restore_mode(float_mode mode)
{
    __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory");
}

static inline float_mode enter_kernel_mode(void)
{
    enum { FLUSH_TO_ZERO = 1 << 24, VECTOR_LENGTH = 7 << 16 /* which is not ours to change */ };
    float_mode mode;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
    restore_mode((mode & VECTOR_LENGTH) | FLUSH_TO_ZERO);
    return mode;
}

#elif defined(__arm__) || defined(__wasm__) /* Neither software floats nor WebAssembly have a mode. */

typedef int float_mode;

static inline void restore_mode(float_mode mode)
{
    (void)mode;
}

static inline float_mode enter_kernel_mode(void)
{
    return 0;
}

#else /* Standard C has no word for denormals. */

#include <fenv.h>

typedef fenv_t float_mode;

static inline void restore_mode(float_mode mode)
{
    fesetenv(&mode);
}

static inline float_mode enter_kernel_mode(void)
{
    float_mode mode;
    fegetenv(&mode);
    fesetenv(FE_DFL_ENV);
    return mode;
}

#endif

#endif
