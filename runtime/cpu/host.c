#include "runtime/cpu/host.h"

#include <string.h>

#include "format/base/error.h"
#include "format/base/numeric.h"
#include "format/os/resources.h"

snn_status snni_host_instructions(const char *name, enum instructions *instructions)
{
    for (int set = INSTRUCTION_SETS - 1; set >= 0; set--) {
        *instructions = (enum instructions)set;
        if (name[0] && strcmp(name, snni_instruction_sets[set].name) != 0)
            continue;
        if (snni_cpu_kernels(*instructions))
            return SNN_OK;
        if (name[0])
            return snni_fail(SNN_ERROR_UNSUPPORTED, "this processor has no %s instructions", name);
    }
    return snni_fail(SNN_ERROR_ARGUMENT, "--instructions takes avx512, avx2, neon, wasm or plain, not \"%s\"",
                     name);
}

uint32_t snni_host_share(uint32_t processes)
{
    const size_t share = processes > 1 ? larger(snni_os_machine_cores() / processes, 1) : SIZE_MAX;
    return (uint32_t)smaller(snni_os_cores(), share);
}
