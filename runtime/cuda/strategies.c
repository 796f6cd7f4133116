/* The GPU's strategies. Of two with the same estimate, the planner takes the earlier. */
#include <string.h>

#include "runtime/cuda/backend.h"

#define STRATEGIES(X) X(staged) X(resident) X(streaming) X(wide) X(ensemble) X(mesh)

#define X(name) extern const struct gpu_strategy snni_##name##_strategy;
STRATEGIES(X)
#undef X

#define X(name) &snni_##name##_strategy.planner,
const struct strategy *const snni_gpu_strategies[] = {STRATEGIES(X) NULL};
#undef X

bool snni_is_gpu_strategy(const char *name)
{
    const struct strategy *const *strategy = snni_gpu_strategies;
    while (*strategy && strcmp((*strategy)->name, name) != 0)
        strategy++;
    return *strategy != NULL;
}
