/* Gives a back end its rank's part of the rows, and sums what comes of them over the ranks. */
#include "runtime/train/ranks/parallel.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "kernels/loss.h"

struct part {
    uint32_t first, count;
};

static struct part own_part(const struct comm *comm, uint64_t rows)
{
    const uint64_t rank = comm->ranks.rank, ranks = comm->ranks.count, first = rows * rank / ranks;
    return (struct part){(uint32_t)first, (uint32_t)(rows * (rank + 1) / ranks - first)};
}

static struct parallel *parallel_of(const struct backend *backend)
{
    return (struct parallel *)backend->calls;
}

/* ---- Training ---- */

/* A row keeps its position and its share of the mean, and with them its example, its dropout mask and its
 * weight. A rank that is left without rows takes one that counts for nothing. */
static struct step own_step(const struct comm *comm, struct step step)
{
    const struct part part = own_part(comm, step.rows);
    step.first += part.first;
    step.rows = part.count ? part.count : 1;
    step.share = part.count ? step.share : 0;
    return step;
}

/* Outside a chunk, as when each rank times plans on its own, there is nobody to sum with. */
static snn_status sum_gradient(void *user, float *gradient, size_t count)
{
    struct parallel *parallel = user;
    if (parallel->sums_left == 0)
        return SNN_OK;
    parallel->sums_left--;
    return snni_comm_sum(parallel->comm, gradient, count);
}

/* Steps exchange no status. So a rank whose device fails goes on summing zeros until the chunk ends, and
 * then all fail together. */
static snn_status train(struct backend *backend, const struct step *steps, size_t count, float *losses)
{
    struct parallel *parallel = parallel_of(backend);
    struct comm *comm = parallel->comm;
    for (size_t i = 0; i < count; i++)
        parallel->steps[i] = own_step(comm, steps[i]);
    TRY(snni_comm_agree(comm, SNN_OK));
    parallel->sums_left = count;
    const snn_status status = parallel->own_calls->train(backend, parallel->steps, count, losses);
    while (parallel->sums_left)
        TRY(sum_gradient(parallel, parallel->zeros, parallel->plan->slot_floats));
    TRY(snni_comm_agree(comm, status));
    return snni_comm_sum(comm, losses, count);
}

/* ---- Validation ---- */

static size_t output_width(const struct plan *plan)
{
    return plan->infer.values[plan->infer.output].width;
}

static struct examples part_of(const struct plan *plan, struct examples examples, struct part part)
{
    const size_t first = part.first, input_size = value_size(examples.type);
    examples.count = part.count;
    if (examples.subset) {
        examples.subset += first;
        return examples;
    }
    examples.rows = part.count;
    examples.inputs = (const char *)examples.inputs + first * examples.pitch * input_size;
    if (examples.targets)
        examples.targets += first * target_width(plan->request.loss, (uint32_t)output_width(plan));
    if (examples.weights)
        examples.weights += first;
    return examples;
}

static snn_status bind(struct backend *backend, enum source source, const struct examples *examples)
{
    struct parallel *parallel = parallel_of(backend);
    if (source == SOURCE_TRAIN)
        return parallel->own_calls->bind(backend, source, examples);
    parallel->infer_count = examples->count;
    const struct examples part =
        part_of(parallel->plan, *examples, own_part(parallel->comm, examples->count));
    return parallel->own_calls->bind(backend, source, &part);
}

/* In doubles, as a float cannot count the hits among many rows. */
static snn_status sum_scores(struct comm *comm, struct score own, struct score *sum)
{
    *sum = (struct score){0};
    for (uint32_t rank = 0; rank < comm->ranks.count; rank++) {
        struct score score = own;
        TRY(snni_comm_broadcast(comm, rank, &score, sizeof score));
        sum->loss += score.loss;
        sum->hits += score.hits;
    }
    return SNN_OK;
}

static snn_status infer(struct backend *backend, float *outputs, struct score *score)
{
    const struct parallel *parallel = parallel_of(backend);
    struct comm *comm = parallel->comm;
    const size_t width = output_width(parallel->plan), floats = outputs ? parallel->infer_count * width : 0;
    float *own_outputs = NULL;
    if (outputs) {
        memset(outputs, 0, floats * sizeof *outputs);
        own_outputs = outputs + own_part(comm, parallel->infer_count).first * width;
    }
    TRY(snni_comm_agree(comm, parallel->own_calls->infer(backend, own_outputs, score)));
    TRY(snni_comm_sum(comm, outputs, floats));
    return score ? sum_scores(comm, *score, score) : SNN_OK;
}

/* ---- Joining ---- */

void snni_parallel_request(struct parallel *parallel, const struct comm *comm, struct request *request)
{
    request->sharing = (struct sharing){comm->ranks.count, request->batch, sum_gradient, parallel};
    request->batch = (uint32_t)divide_up(request->batch, comm->ranks.count);
    request->infer_rows = (uint32_t)divide_up(request->infer_rows, comm->ranks.count);
}

snn_status snni_parallel_join(struct parallel *parallel, struct comm *comm, const struct member *member,
                              const struct engine *engine)
{
    if (is_alone(comm))
        return SNN_OK;
    TRY(snni_parallel_check_engine(comm, member, engine->plan));
    struct backend *backend = engine->backend;
    const struct plan *plan = engine->plan;
    *parallel = (struct parallel){.calls = *backend->calls,
                                  .own_calls = backend->calls,
                                  .backend = backend,
                                  .comm = comm,
                                  .plan = plan,
                                  .steps = snni_resize(NULL, MAX_CHUNK_STEPS, sizeof(struct step)),
                                  .zeros = snni_allocate(plan->slot_floats, sizeof(float))};
    if (!parallel->steps || !parallel->zeros)
        return SNN_ERROR_MEMORY;
    parallel->calls.bind = bind;
    parallel->calls.train = train;
    parallel->calls.infer = infer;
    backend->calls = &parallel->calls;
    return SNN_OK;
}

snn_status snni_parallel_sharding(struct comm *comm, struct sharding *sharding)
{
    const struct sharding own = *sharding;
    TRY(snni_comm_agree(comm, SNN_OK));
    for (uint32_t rank = 0; rank < comm->ranks.count; rank++) {
        struct sharding other = own;
        TRY(snni_comm_broadcast(comm, rank, &other, sizeof other));
        if (other.shard_rows && (!sharding->shard_rows || other.shard_rows < sharding->shard_rows))
            *sharding = other;
    }
    return SNN_OK;
}

void snni_parallel_leave(struct parallel *parallel)
{
    if (parallel->backend)
        parallel->backend->calls = parallel->own_calls;
    free(parallel->steps);
    free(parallel->zeros);
}
