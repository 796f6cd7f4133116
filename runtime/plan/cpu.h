/* What the planner knows of a CPU, and what it adds to a plan for one. */
#ifndef SNN_RUNTIME_PLAN_CPU_H
#define SNN_RUNTIME_PLAN_CPU_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_THREADS = 256 };

struct cpu_device {
    uint32_t threads;      /* asked for */
    uint32_t cores;        /* that the process may keep busy */
    uint32_t instructions; /* an enum instructions: with `fuse`, all that the bits depend on */
};

struct cpu_plan {
    uint32_t threads;
    size_t thread_floats; /* each thread's share of CPU_TRANSPOSED */
};

enum cpu_variant { CPU_THREADS_THAT_HELP = 1, CPU_ALL_THREADS = 2 };

/* How the threads divide a stage. */
enum cpu_kernel {
    CPU_BY_ROWS,    /* each takes its rows through all the operations, `tile_rows` at a time */
    CPU_BY_UNITS,   /* each takes all rows through its panels of one large layer */
    CPU_BY_WEIGHTS, /* each owns a part of every layer's parameters */
    CPU_BY_PANELS,  /* each sums the squares of some panels of every layer's gradient, for clipping */
};

enum cpu_scratch {
    CPU_ORDER,      /* which example stands in each row */
    CPU_ROW_SCORES, /* a loss and a hit for each row */
    CPU_TRANSPOSED, /* a strip of weights, turned over for the backward pass */
    CPU_SQUARES,    /* a double for each panel of weights: the sum of its gradient's squares */
};

extern const struct strategy *const snni_cpu_strategies[];

#endif
