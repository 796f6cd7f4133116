#include "runtime/profile/stopwatch.h"

#include <stdlib.h>

#include "format/base/error.h"
#include "format/base/numeric.h"
#include "format/os/clock.h"

enum { WARM_LAPS = 2 };
static const double LAP_SECONDS = 0.025;

bool snni_keep_timing(struct stopwatch *watch, uint64_t count)
{
    const double now = snni_os_seconds();
    if (watch->laps < STOPWATCH_LAPS && count > watch->count_then && now - watch->lap_began >= LAP_SECONDS) {
        watch->microseconds[watch->laps++] =
            1e6 * (now - watch->lap_began) / (double)(count - watch->count_then);
        watch->lap_began = now;
        watch->count_then = count;
    }
    return watch->laps < STOPWATCH_LAPS;
}

double snni_median_microseconds(struct stopwatch *watch)
{
    qsort(watch->microseconds + WARM_LAPS, STOPWATCH_LAPS - WARM_LAPS, sizeof(double), compare_doubles);
    return watch->microseconds[(WARM_LAPS + STOPWATCH_LAPS) / 2];
}

/* Reading the clock takes as long as a small prediction, so the repeats between two readings grow. */
snn_status snni_time_repeats(repeat_fn *repeat, void *user, double *microseconds)
{
    struct stopwatch watch = {0};
    for (size_t done = 0, times; snni_keep_timing(&watch, done); done += times) {
        times = 1 + smaller(done / 16, 1024);
        TRY(repeat(user, times));
    }
    *microseconds = snni_median_microseconds(&watch);
    return SNN_OK;
}
