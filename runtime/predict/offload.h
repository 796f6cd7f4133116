/* Predictions that go through a back end: on a GPU, or on several threads. */
#ifndef SNN_RUNTIME_PREDICT_OFFLOAD_H
#define SNN_RUNTIME_PREDICT_OFFLOAD_H

#include "kernels/cpu/kernels.h"
#include "runtime/backend.h"

struct offload {
    struct backend *backend;
    size_t least_rows;           /* in a call that is worth sending */
    size_t rows;                 /* that it takes at once */
    struct matrix input, output; /* on the host */
    struct plan plan;
};

/* Gives NULL where the settings leave nothing to gain over the calling thread. */
snn_status snni_offload_create(const struct graph *graph, const snn_settings *settings,
                               struct offload **offload);
void snni_offload_free(struct offload *offload);

/* From the first `rows` rows of `input` to those of `output`. */
snn_status snni_offload_run(struct offload *offload, size_t rows);

#endif
