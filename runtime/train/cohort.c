#include "runtime/train/cohort.h"

#include "format/base/numeric.h"
#include "format/os/clock.h"

snn_status snni_cohort_train(struct cohort *cohort)
{
    const size_t most = snni_timely_steps(cohort->step_seconds);
    size_t longest = 1;
    cohort->began = snni_os_seconds();
    for (size_t i = 0; i < cohort->count; i++) {
        TRY(snni_fit_write(cohort->fits[i], most, &cohort->chunks[i]));
        longest = larger(longest, cohort->chunks[i].count);
    }
    const struct chunk *first = cohort->chunks;
    const struct backend_calls *calls = first->backend->calls;
    const struct pipeline *pipeline = &cohort->fits[0]->pipeline;
    if (calls->train_together && !pipeline->streams) {
        TRY(calls->train_together(cohort->chunks, cohort->count));
    } else {
        have_steps(first, first->count);
        TRY(snni_pipeline_train(pipeline, first->backend, cohort->fits[0]->steps, first->count,
                                first->losses));
    }
    cohort->ended = snni_os_seconds();
    cohort->step_seconds = (cohort->ended - cohort->began) / (double)longest;
    return SNN_OK;
}
