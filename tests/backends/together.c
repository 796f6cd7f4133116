/* Several models on a back end and its siblings, trained at once. */
#include <stdio.h>
#include <stdlib.h>

#include "format/base/numeric.h"
#include "tests/backends/rig.h"
#include "tests/support/test.h"

static const struct {
    uint32_t widths[6], batch, team;
    snn_activation activation;
    snn_loss loss;
    snn_optimizer optimizer;
    uint32_t mesh;         /* its variant, in place of a team */
    bool shares, diverges; /* the first one's problem, and so its data */
} cast[] = {
    {.widths = {9, 40, 1}, 20, 2, SNN_RELU, SNN_LOSS_MSE, SNN_SGD},
    {.team = 2, .shares = true, .diverges = true},
    {.team = 1, .shares = true},
    {.widths = {35, 20, 33, 5}, 33, 2, SNN_TANH, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {.widths = {5, 50, 7, 18, 1}, 7, 3, SNN_SILU, SNN_LOSS_HUBER, SNN_ADAMW},
    {.widths = {40, 50, 4}, 40, 3, SNN_GELU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM},
    {.widths = {6, 8, 2}, 5, 0, SNN_TANH, SNN_LOSS_MSE, SNN_SGD}, /* without a team: staged */
    /* Two clusters of two blocks for the first two, which share a launch; one block for the third. */
    {.widths = {7, 30, 20, 3}, 20, 0, SNN_SILU, SNN_LOSS_CROSS_ENTROPY, SNN_ADAM, .mesh = 17},
    {.widths = {20, 40, 2}, 30, 0, SNN_TANH, SNN_LOSS_MSE, SNN_SGD, .mesh = 17},
    {.widths = {3, 10, 10, 1}, 9, 0, SNN_TANH, SNN_LOSS_HUBER, SNN_ADAMW, .mesh = 1},
};

enum { MODELS = COUNT_OF(cast) };

struct model {
    struct problem *problem;
    struct plan plan;
    struct rig rig;
    struct step steps[MAX_PROBLEM_STEPS];
    uint32_t done;
    float losses[MAX_PROBLEM_STEPS];
};

static struct problem *problem_for(size_t i)
{
    struct shape shape = {.loss = cast[i].loss, .optimizer = cast[i].optimizer, .batch = cast[i].batch};
    graph_append(&shape.graph, NODE_INPUT, cast[i].widths[0]);
    for (const uint32_t *width = cast[i].widths + 1; *width; width++) {
        graph_append(&shape.graph, NODE_DENSE, *width)->biased = true;
        if (width[1])
            graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = cast[i].activation;
        if (width[1] && i > 0)
            graph_append(&shape.graph, NODE_DROPOUT, 0)->constant = 0.25F;
    }
    struct problem *problem = problem_of((uint32_t)i, &shape, small_limits.steps);
    ck_assert_ptr_nonnull(problem);
    return problem;
}

static void set_up(struct model *models, size_t i, struct backend *first)
{
    struct model *model = &models[i];
    const struct problem *problem = model->problem = cast[i].shares ? models->problem : problem_for(i);
    for (uint32_t s = 0; s < problem->step_count; s++) {
        model->steps[s] = problem->steps[s];
        model->steps[s].rate = cast[i].diverges ? NAN : problem->steps[s].rate;
    }
    struct request request = request_for(problem);
    request.settings = default_setup().settings;
    request.settings.variant = (uint32_t)smaller(cast[i].team, larger(first->device.gpu.cluster_blocks, 1));
    snprintf(request.settings.strategy, STRATEGY_NAME_SIZE, "%s", cast[i].team ? "ensemble" : "staged");
    if (cast[i].mesh && first->device.gpu.capability == 90) {
        request.settings.variant = cast[i].mesh;
        memcpy(request.settings.strategy, "mesh", sizeof "mesh");
    }
    ASSERT_OK(snni_plan(&problem->shape.graph, &request, &first->device, &model->plan));

    model->rig = (struct rig){first, first->calls, &model->plan};
    if (i > 0)
        ASSERT_OK(first->calls->open_sibling(first, &model->rig.backend));
    ASSERT_OK(first->calls->reserve(model->rig.backend, &model->plan));
    ASSERT_OK(rig_load(&model->rig, problem));
}

/* In each call some models sit out, and the others go on by different numbers of steps. */
static void train_raggedly(struct model *models)
{
    for (size_t call = 0, left = 1; left > 0; call++) {
        struct chunk chunks[MODELS];
        left = 0;
        for (struct model *model = models; model < models + MODELS; model++) {
            const size_t i = (size_t)(model - models), rest = model->problem->step_count - model->done;
            chunks[i] = (struct chunk){model->rig.backend, model->steps + model->done,
                                       smaller((call + i) % 4, rest), .losses = model->losses + model->done};
            model->done += (uint32_t)chunks[i].count;
            left += rest - chunks[i].count;
        }
        ASSERT_OK(models->rig.calls->train_together(chunks, MODELS));
    }
}

static void check(struct model *model)
{
    const struct problem *problem = model->problem;
    const struct rig *rig = &model->rig;
    const size_t count = problem->start->count;
    float *together = guarded_floats(count), *alone = guarded_floats(count), losses[MAX_PROBLEM_STEPS];
    ASSERT_OK(rig->calls->download(rig->backend, SLOT_WEIGHTS, together));
    ck_assert_double_le(error_of(together, problem->end->weights, problem->start->weights, count),
                        TRAINED_BOUND);
    ck_assert_double_le(error_of(model->losses, problem->losses, NULL, problem->step_count), TRAINED_BOUND);

    ASSERT_OK(rig_load(rig, problem));
    ASSERT_OK(rig->calls->train(rig->backend, model->steps, problem->step_count, losses));
    ASSERT_OK(rig->calls->download(rig->backend, SLOT_WEIGHTS, alone));
    ck_assert_mem_eq(together, alone, count * sizeof(float));
    ck_assert_mem_eq(model->losses, losses, problem->step_count * sizeof(float));
    guarded_free(together);
    guarded_free(alone);
}

static struct backend *open_first(void)
{
    snn_settings settings = *snni_settings_or_defaults(NULL);
    settings.run.device.kind = DEVICE_CUDA;
    struct backend *first = NULL;
    ASSERT_OK(snni_backend_open(&settings, 0, &first));
    return first;
}

TEST(models_trained_together_have_the_bits_of_their_lone_runs_though_one_diverges)
{
    needs_a_gpu();
    struct backend *first = open_first();
    struct model *models = reference_allocate(MODELS, sizeof *models);
    for (size_t i = 0; i < MODELS; i++)
        set_up(models, i, first);
    train_raggedly(models);

    for (size_t i = MODELS; i-- > 0;) {
        if (cast[i].diverges)
            ck_assert(isnan(models[i].losses[models[i].done - 1]));
        else
            check(&models[i]);
        first->calls->close(models[i].rig.backend);
        if (!cast[i].shares)
            problem_free(models[i].problem);
    }
    free(models);
}
END_TEST

enum { LONG_RUN = 70 };

struct writer {
    const struct model *model;
    struct step steps[LONG_RUN];
    size_t written, calls;
};

static void write_steps(void *user, size_t end)
{
    struct writer *writer = user;
    for (writer->calls++; writer->written < end; writer->written++) {
        struct step *step = &writer->steps[writer->written];
        *step = writer->model->steps[writer->written % writer->model->problem->step_count];
        step->rate /= (float)(1 + writer->written);
    }
}

TEST(steps_that_are_written_during_a_chunk_give_the_same_bits)
{
    needs_a_gpu();
    struct backend *first = open_first();
    struct model *model = reference_allocate(1, sizeof *model);
    struct writer writer = {.model = model};
    float losses[2][LONG_RUN];
    set_up(model, 0, first);
    ASSERT_OK(first->calls->train_together(
        &(struct chunk){first, writer.steps, LONG_RUN, losses[0], write_steps, &writer}, 1));
    ck_assert(writer.written == LONG_RUN && writer.calls > 1);
    ASSERT_OK(rig_load(&model->rig, model->problem));
    ASSERT_OK(first->calls->train(first, writer.steps, LONG_RUN, losses[1]));
    ck_assert(isfinite(losses[1][LONG_RUN - 1]));
    ck_assert_mem_eq(losses[0], losses[1], sizeof *losses);
    first->calls->close(first);
    problem_free(model->problem);
    free(model);
}
END_TEST
