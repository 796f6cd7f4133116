/* The instructions and the cores that this process may use. */
#ifndef SNN_RUNTIME_CPU_HOST_H
#define SNN_RUNTIME_CPU_HOST_H

#include "kernels/cpu/kernels.h"

/* The set called `name`, or if that is empty the fastest that the processor has. */
snn_status snni_host_instructions(const char *name, enum instructions *instructions);

/* The cores of one of so many processes, which divide the machine and any CPU quota between them. */
uint32_t snni_host_share(uint32_t processes);

#endif
