/* A network that answers in the calling thread, with no plan and no back end behind it. It runs the
 * operations that the CPU back end would, and gives the same bits, but fits in little more than its weights.
 */
#ifndef SNN_RUNTIME_PREDICT_NETWORK_H
#define SNN_RUNTIME_PREDICT_NETWORK_H

#include "format/model/model.h"
#include "runtime/cpu/machine.h"
#include "runtime/predict/workspace.h"

struct network {
    struct machine machine;
    struct matrix input, output; /* `input` has room for the Fourier features */
    size_t arena_bytes;
    bool reversed; /* the way that the last run went through the weights */
};

/* Where `workspace` only counts, so does this. */
void snni_network_build(struct network *network, const struct graph *graph, const struct cpu_kernels *kernels,
                        struct workspace *workspace);

void snni_network_load(struct network *network, const struct model_view *view);

/* From the first `rows` rows of `input` to those of `output`. */
void snni_network_run(struct network *network, size_t rows);

#endif
