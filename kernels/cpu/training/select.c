/* Finds an instruction set's training kernels. */
#include "kernels/cpu/kernels.h"

const struct training_kernels *snni_training_kernels(enum instructions instructions)
{
    static const struct training_kernels *const tables[INSTRUCTION_SETS] = {
        [INSTRUCTIONS_PLAIN] = &snni_plain_training_kernels,
#if defined(__x86_64__)
        [INSTRUCTIONS_AVX2] = &snni_avx2_training_kernels,
        [INSTRUCTIONS_AVX512] = &snni_avx512_training_kernels,
#elif defined(__aarch64__)
        [INSTRUCTIONS_NEON] = &snni_neon_training_kernels,
#elif defined(__wasm__)
        [INSTRUCTIONS_WASM] = &snni_wasm_training_kernels,
#endif
    };
    return tables[instructions];
}
