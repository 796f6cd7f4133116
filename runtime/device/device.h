/* Chooses a device, and the plan that is fastest on it. */
#ifndef SNN_RUNTIME_DEVICE_DEVICE_H
#define SNN_RUNTIME_DEVICE_DEVICE_H

#include "runtime/backend/backend.h"

/* Opens the device that `settings` names. `auto` takes a GPU if there is one and `operations`, the floating-
 * point work ahead, repays starting it; a notice says why not. */
snn_status snni_backend_open(const snn_settings *settings, double operations, struct backend **backend);

/* Times the plausible strategies and variants for a run of `steps` on `examples`, and names the fastest in
 * the request's settings. The back end is left needing a new reserve(). */
snn_status snni_autotune(struct backend *backend, const struct graph *graph, const float *weights,
                         const struct examples *examples, uint64_t steps, const snn_settings *settings,
                         struct request *request);

#endif
