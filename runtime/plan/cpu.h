/* What the planner knows of a CPU, and what it adds to a plan for one. */
#ifndef SNN_RUNTIME_PLAN_CPU_H
#define SNN_RUNTIME_PLAN_CPU_H

#include <stdint.h>

struct cpu_device {
    uint32_t threads;
};

struct cpu_plan {
    uint32_t threads;
};

extern const struct strategy snni_cpu_strategy;

#endif
