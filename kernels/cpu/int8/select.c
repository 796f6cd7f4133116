/* Finds which integer dot products this processor has. */
#include "kernels/cpu/int8/int8.h"

#if defined(__aarch64__)
static bool has_dot_product(void)
{
#if defined(__ARM_FEATURE_DOTPROD)
    return true;
#elif defined(__linux__)
    static _Atomic uint64_t features; /* kept, as reading them traps into the system */
    if (!features) {
        uint64_t read;
        __asm__("mrs %0, id_aa64isar0_el1" : "=r"(read));
        features = read | 1;
    }
    return features >> 44 & 0xf;
#else
    return false;
#endif
}
#endif

int8_matmul_fn *snni_int8_matmul(const struct cpu_kernels *kernels)
{
#if defined(__x86_64__)
    if (kernels == &snni_avx512_kernels && __builtin_cpu_supports("avx512vnni"))
        return snni_avx512_int8_matmul;
    if (kernels != &snni_plain_kernels)
        return snni_avx2_int8_matmul;
#elif defined(__aarch64__)
    if (kernels == &snni_neon_kernels && has_dot_product())
        return snni_neon_int8_matmul;
#elif defined(__wasm__)
    if (kernels == &snni_wasm_kernels)
        return snni_wasm_int8_matmul;
#endif
    (void)kernels;
    return snni_plain_int8_matmul;
}
