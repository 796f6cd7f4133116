/* Finds which kernels this processor can run. */
#include "kernels/cpu/kernels.h"

const struct instruction_set snni_instruction_sets[INSTRUCTION_SETS] = {
    [INSTRUCTIONS_PLAIN] = {"plain", 4}, [INSTRUCTIONS_NEON] = {"neon", 8},
    [INSTRUCTIONS_AVX2] = {"avx2", 16},  [INSTRUCTIONS_AVX512] = {"avx512", 32},
    [INSTRUCTIONS_WASM] = {"wasm", 4},
};

const struct cpu_kernels *snni_cpu_kernels(enum instructions instructions)
{
#if defined(__x86_64__)
    __builtin_cpu_init(); /* the caller may be a constructor that runs before the compiler's own */
    if (instructions == INSTRUCTIONS_AVX512 && __builtin_cpu_supports("avx512f"))
        return &snni_avx512_kernels;
    if (instructions == INSTRUCTIONS_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &snni_avx2_kernels;
#elif defined(__aarch64__)
    if (instructions == INSTRUCTIONS_NEON)
        return &snni_neon_kernels;
#elif defined(__wasm__)
    if (instructions == INSTRUCTIONS_WASM)
        return &snni_wasm_kernels;
#endif
    return instructions == INSTRUCTIONS_PLAIN ? &snni_plain_kernels : NULL;
}
