/* Predictions that go through a back end: on a GPU, or on several threads. */
#ifndef SNN_RUNTIME_PREDICT_OFFLOAD_H
#define SNN_RUNTIME_PREDICT_OFFLOAD_H

#include "kernels/cpu/kernels.h"
#include "runtime/backend.h"

struct offload {
    const struct offload_calls *calls;
    struct backend *backend;
    size_t least_rows;           /* in a call that is worth sending */
    size_t rows;                 /* that it takes at once */
    struct matrix input, output; /* on the host */
    struct plan plan;
};

struct offload_calls {
    /* Gives NULL where the settings leave nothing to gain over the calling thread. */
    snn_status (*create)(const struct graph *graph, const snn_settings *settings, struct offload **offload);
    /* From the first `rows` rows of `input` to those of `output`. */
    snn_status (*run)(struct offload *offload, size_t rows);
    void (*close)(struct offload *offload);
};

/* Only snn_settings_create() names this. So a static program that predicts without settings links no planner,
 * no back end and no threads. */
extern const struct offload_calls snni_offload_calls;

#endif
