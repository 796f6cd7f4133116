/* A program's own steps on a GPU, from its arrays there and in its stream. The CPU's steps, which
 * tests/backends holds to the reference, say what is right. */
#include "format/base/numeric.h"
#include "format/model/checkpoint.h"
#include "format/model/model.h"
#include "tests/emulator/caller.h"
#include "tests/train/fixtures.h"

enum { ROWS = 37, MOST_OUTPUTS = 3, STEPS = 3 };

#define HIDDEN "dense 16 tanh\n"
#define SGD "optimizer sgd\nlr 0.05\nbatch 40\n"

/* With `classes`, the targets are those. Otherwise they lie near 1000, and the model scales them. */
static const struct example {
    const char *net, *flags;
    int32_t classes;
} examples[] = {
    {"input 4\n" HIDDEN "dense 1\n" SGD, "strategy=staged", 0},
    {"input 4\n" HIDDEN "dropout 0.3\nlayer_norm\ndense 3 softmax\n" SGD "clip-norm 0.1\n", "", 3},
    {"input 4\nfourier 2\n" HIDDEN "dense 1 sigmoid\n" SGD "average 0.9\n", "", 2},
    {"input 4\n" HIDDEN "dense 3\n" SGD "loss mse\nmomentum 0.9\n", "tile=16", 3},
    {"input 4\nhash_grid 3 2 8 2\n" HIDDEN "dense 1\n" SGD, "", 0},
    /* These take only whole steps. */
    {"input 4\nhash_grid 3 2 8 2\n" HIDDEN "dense 1\n" SGD, "strategy=streaming", 0},
    {"input 4\ndense 32 relu\ndense 1\n" SGD, "strategy=streaming", 0},
    {"input 4\ndense 32 relu\ndense 3\n" SGD, "strategy=wide", 3},
};

enum { EXAMPLES_IN_HALVES = 5 };

struct learner {
    snn_model *model;
    snn_trainer *trainer;
};

static struct learner learner_on(const char *device, const struct example *example)
{
    char flags[100];
    snprintf(flags, sizeof flags, "device=%s %s", device, strcmp(device, "cpu") ? example->flags : "");
    snn_dataset *data = example->classes ? blobs(60, example->classes, 1, 1) : hillside(60, 1);
    snn_model *model = parse(example->net);
    ASSERT_OK(snn_model_fit_columns(model, data));
    snn_dataset_free(data);
    return (struct learner){model, trainer_of(model, flags)};
}

/* Saves the model under that name. */
static void finish(struct learner learner, const char *path)
{
    ASSERT_OK(snn_model_save(learner.model, path));
    snn_trainer_free(learner.trainer);
    snn_model_free(learner.model);
}

struct rows {
    float inputs[ROWS * COLUMNS], targets[ROWS], gradient[ROWS * MOST_OUTPUTS];
};

/* One input is missing. */
static struct rows rows_for(const struct example *example)
{
    struct rows rows;
    for (uint32_t i = 0; i < COUNT_OF(rows.inputs); i++)
        rows.inputs[i] = i == 6 ? NAN : noise(i);
    for (uint32_t i = 0; i < ROWS; i++)
        rows.targets[i] = example->classes ? (float)(i % (uint32_t)example->classes) : 1000 + noise(500 + i);
    for (uint32_t i = 0; i < COUNT_OF(rows.gradient); i++)
        rows.gradient[i] = noise(900 + i) / ROWS;
    return rows;
}

static void assert_close(const float *got, const float *want, size_t count)
{
    double errors = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        errors += pow(got[i] - want[i], 2);
        squares += pow(want[i], 2);
    }
    ck_assert_double_lt(sqrt(errors), 1e-4 * sqrt(squares));
}

static long copies_and_waits(struct application app)
{
    return app.emulator ? app.emulator->allocations + app.emulator->copies + app.emulator->host_waits : 0;
}

TEST_EACH(whole_steps_follow_those_of_a_cpu_and_only_the_first_copies_or_waits, COUNT_OF(examples))
{
    const struct application app = open_application(0);
    const struct rows rows = rows_for(&examples[_i]);
    const struct learner cpu = learner_on("cpu", &examples[_i]), gpu = learner_on("auto", &examples[_i]);
    ASSERT_OK(snn_model_save(cpu.model, "start.snn"));
    float *inputs = device_array(app, rows.inputs, COUNT_OF(rows.inputs));
    float *targets = device_array(app, rows.targets, ROWS), *losses = device_array(app, NULL, STEPS);
    float got[STEPS], want[STEPS];
    for (size_t step = 0; step < STEPS; step++) {
        const long before = copies_and_waits(app);
        const size_t count = ROWS - 11 * step;
        ASSERT_OK(snn_trainer_step(cpu.trainer, rows.inputs, rows.targets, count, &want[step]));
        ASSERT_OK(snn_trainer_step_cuda(gpu.trainer, inputs, targets, count, losses + step, app.stream));
        ck_assert(step == 0 || copies_and_waits(app) == before);
    }
    finish(cpu, "cpu.snn");
    finish(gpu, "gpu.snn"); /* and nobody has waited for the stream */
    ck_assert_double_lt(update_error("start.snn", "gpu.snn", "cpu.snn"), 1e-3);
    take_back(app, losses, STEPS, got);
    assert_close(got, want, STEPS);
    take_back(app, inputs, COUNT_OF(rows.inputs), NULL);
    take_back(app, targets, ROWS, NULL);
    close_application(app);
}
END_TEST

struct halves {
    float outputs[ROWS * MOST_OUTPUTS], by_inputs[ROWS * COLUMNS];
};

/* The backward pass is repeated, and updates the second time. */
static struct halves halves_from_the_host(struct learner learner, const struct rows *rows, size_t count)
{
    struct halves results = {0};
    ASSERT_OK(snn_trainer_forward(learner.trainer, rows->inputs, count, results.outputs));
    for (int update = 0; update < 2; update++)
        ASSERT_OK(snn_trainer_backward(learner.trainer, rows->gradient, results.by_inputs, update));
    return results;
}

static struct halves halves_on_the_device(struct application app, struct learner learner,
                                          const struct rows *rows, size_t count)
{
    struct halves results = {0};
    const size_t in = count * COLUMNS, out = count * snn_model_outputs(learner.model);
    float *inputs = device_array(app, rows->inputs, in), *gradient = device_array(app, rows->gradient, out);
    float *outputs = device_array(app, NULL, out), *by_inputs = device_array(app, NULL, in);
    ASSERT_OK(snn_trainer_forward_cuda(learner.trainer, inputs, count, outputs, app.stream));
    take_back(app, inputs, in, NULL); /* which the backward pass does not need */
    const long before = copies_and_waits(app);
    for (int update = 0; update < 2; update++)
        ASSERT_OK(snn_trainer_backward_cuda(learner.trainer, gradient, by_inputs, update, app.stream));
    ck_assert_int_eq(copies_and_waits(app), before);
    take_back(app, outputs, out, results.outputs);
    take_back(app, by_inputs, in, results.by_inputs);
    take_back(app, gradient, out, NULL);
    return results;
}

static void accumulate(struct learner learner, const struct rows *rows)
{
    float outputs[ROWS * MOST_OUTPUTS];
    ASSERT_OK(snn_trainer_forward(learner.trainer, rows->inputs, 5, outputs));
    ASSERT_OK(snn_trainer_accumulate(learner.trainer, rows->gradient, NULL));
}

/* The first update also takes a sum that the CPU has begun. The last step's arrays are on the host. */
TEST_EACH(halves_follow_those_of_a_cpu, EXAMPLES_IN_HALVES)
{
    const struct application app = open_application(0);
    const struct rows rows = rows_for(&examples[_i]);
    const struct learner cpu = learner_on("cpu", &examples[_i]), gpu = learner_on("auto", &examples[_i]);
    ASSERT_OK(snn_model_save(cpu.model, "start.snn"));
    accumulate(cpu, &rows);
    accumulate(gpu, &rows);
    for (size_t step = 0; step < STEPS; step++) {
        const size_t count = ROWS - 11 * step;
        const struct halves want = halves_from_the_host(cpu, &rows, count);
        const struct halves got = step + 1 < STEPS ? halves_on_the_device(app, gpu, &rows, count)
                                                   : halves_from_the_host(gpu, &rows, count);
        assert_close(got.outputs, want.outputs, COUNT_OF(got.outputs));
        assert_close(got.by_inputs, want.by_inputs, COUNT_OF(got.by_inputs));
    }
    finish(cpu, "cpu.snn");
    finish(gpu, "gpu.snn");
    ck_assert_double_lt(update_error("start.snn", "gpu.snn", "cpu.snn"), 1e-3);
    close_application(app);
}
END_TEST

/* Returns the loss. */
static float step_on_the_device(struct application app, struct learner learner, const struct rows *rows)
{
    float *inputs = device_array(app, rows->inputs, COUNT_OF(rows->inputs));
    float *targets = device_array(app, rows->targets, ROWS), *place = device_array(app, NULL, 1), loss = 0;
    ASSERT_OK(snn_trainer_step_cuda(learner.trainer, inputs, targets, ROWS, place, app.stream));
    take_back(app, place, 1, &loss);
    take_back(app, inputs, COUNT_OF(rows->inputs), NULL);
    take_back(app, targets, ROWS, NULL);
    return loss;
}

/* The last row is spoilt. It still counts in the mean, so the CPU's rate makes up for that. */
TEST_EACH(a_bad_row_is_left_out_of_a_step_and_shows_in_its_loss, 4)
{
    static const struct example plain = {"input 4\n" HIDDEN "dense 3\n" SGD, "", 3};
    const struct example *example = _i == 3 ? &examples[0] : &plain;
    const struct application app = open_application(0);
    const struct rows sound = rows_for(example);
    struct rows spoilt = sound;
    if (_i == 0)
        spoilt.inputs[ROWS * COLUMNS - 2] = INFINITY;
    else
        spoilt.targets[ROWS - 1] = _i == 1 ? 3 : _i == 2 ? 0.5F : NAN;
    const struct learner cpu = learner_on("cpu", example), gpu = learner_on("cuda", example);
    ASSERT_OK(snn_model_save(cpu.model, "start.snn"));
    ASSERT_OK(snn_trainer_set_rate(cpu.trainer, 0.05 * (ROWS - 1) / ROWS));
    ASSERT_OK(snn_trainer_step(cpu.trainer, sound.inputs, sound.targets, ROWS - 1, NULL));
    ck_assert(isnan(step_on_the_device(app, gpu, &spoilt)));
    ASSERT_OK(snn_model_save(gpu.model, "gpu.snn"));
    ck_assert(isfinite(step_on_the_device(app, gpu, &sound)));
    finish(cpu, "cpu.snn");
    finish(gpu, "later.snn");
    ck_assert_double_lt(update_error("start.snn", "gpu.snn", "cpu.snn"), 1e-3);
    close_application(app);
}
END_TEST

TEST(a_bad_row_or_gradient_is_left_out_of_the_halves)
{
    const struct application app = open_application(0);
    const struct example *example = &examples[4];
    struct rows rows = rows_for(example);
    const struct learner cpu = learner_on("cpu", example), gpu = learner_on("cuda", example);
    ASSERT_OK(snn_model_save(cpu.model, "start.snn"));
    const struct halves want = halves_from_the_host(cpu, &rows, ROWS - 2);
    rows.gradient[ROWS - 2] = NAN;
    rows.inputs[ROWS * COLUMNS - 1] = -INFINITY;
    const struct halves got = halves_on_the_device(app, gpu, &rows, ROWS);
    ck_assert(isfinite(got.outputs[ROWS - 2]) && isnan(got.outputs[ROWS - 1]));
    assert_close(got.by_inputs, want.by_inputs, COUNT_OF(got.by_inputs));
    finish(cpu, "cpu.snn");
    finish(gpu, "gpu.snn");
    ck_assert_double_lt(update_error("start.snn", "gpu.snn", "cpu.snn"), 1e-3);
    close_application(app);
}
END_TEST

/* Targets this far out overflow fp16 at first, so the loss scale has to move, and to be saved. */
TEST(steps_in_a_stream_give_the_file_of_those_from_the_host_with_its_loss_scale)
{
    static const struct example halved = {"input 4\ndense 32 relu\ndense 1\nbatch 40\nprecision fp16\n",
                                          "strategy=streaming", 0};
    const struct application app = open_application(0);
    struct rows rows = rows_for(&halved);
    for (size_t row = 0; row < ROWS; row++)
        rows.targets[row] += 2e5F;
    const struct learner host = learner_on("cuda", &halved), device = learner_on("cuda", &halved);
    for (int step = 0; step < 12; step++) {
        ASSERT_OK(snn_trainer_step(host.trainer, rows.inputs, rows.targets, ROWS, NULL));
        if (step == 2)
            ASSERT_OK(snn_trainer_step(device.trainer, rows.inputs, rows.targets, ROWS, NULL));
        else
            step_on_the_device(app, device, &rows);
    }
    finish(host, "host.snn");
    finish(device, "device.snn");
    ck_assert(same_bytes("host.snn", "device.snn"));
    snn_model *saved = load("device.snn");
    ck_assert_uint_gt(saved->member.checkpoint->state.skipped_steps, 3);
    snn_model_free(saved);
    close_application(app);
}
END_TEST

TEST(steps_run_in_their_order_across_streams_and_a_refused_one_does_not_count)
{
    static const struct example adam = {"input 4\nhash_grid 3 2 8 2\n" HIDDEN "dense 1\nbatch 40\n", "", 0};
    const struct application app = open_application(0), other = open_application(0);
    const struct rows rows = rows_for(&adam);
    const struct learner one = learner_on("cuda", &adam), two = learner_on("cuda", &adam);
    float *inputs = device_array(app, rows.inputs, COUNT_OF(rows.inputs));
    float *targets = device_array(app, rows.targets, ROWS);
    for (size_t step = 0; step < 4; step++) {
        ASSERT_OK(snn_trainer_step_cuda(one.trainer, inputs, targets, ROWS - step, NULL, app.stream));
        ASSERT_OK(snn_trainer_step_cuda(two.trainer, inputs, targets, ROWS - step, NULL,
                                        (step % 2 ? other : app).stream));
        ASSERT_FAILS(snn_trainer_step_cuda(two.trainer, inputs, rows.targets, ROWS, NULL, app.stream),
                     SNN_ERROR_ARGUMENT, "the targets are not 37 rows of 1 floats in memory from CUDA");
    }
    finish(two, "two.snn");
    finish(one, "one.snn");
    ck_assert(same_bytes("one.snn", "two.snn"));
    take_back(app, inputs, COUNT_OF(rows.inputs), NULL);
    take_back(app, targets, ROWS, NULL);
    close_application(other);
    close_application(app);
}
END_TEST

TEST(misuse_is_refused)
{
    const struct application app = open_application(0);
    const struct rows rows = rows_for(&examples[0]);
    const struct learner cpu = learner_on("cpu", &examples[0]), gpu = learner_on("cuda", &examples[0]);
    float *inputs = device_array(app, rows.inputs, COLUMNS), *output = device_array(app, NULL, 1),
          on_host = 0;
    ASSERT_FAILS(snn_trainer_forward_cuda(cpu.trainer, inputs, 1, output, app.stream), SNN_ERROR_ARGUMENT,
                 "is cpu");
    ASSERT_OK(snn_trainer_forward(gpu.trainer, rows.inputs, 1, &on_host));
    ASSERT_FAILS(snn_trainer_backward_cuda(gpu.trainer, output, NULL, true, app.stream), SNN_ERROR_ARGUMENT,
                 "needs an snn_trainer_forward_cuda()");
    ASSERT_OK(snn_trainer_forward_cuda(gpu.trainer, inputs, 1, output, app.stream));
    ASSERT_FAILS(snn_trainer_backward(gpu.trainer, &on_host, NULL, true), SNN_ERROR_ARGUMENT,
                 "needs an snn_trainer_forward()");

    CUgraph graph = NULL;
    ASSERT_CUDA(app, StreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    ASSERT_FAILS(snn_trainer_backward_cuda(gpu.trainer, output, NULL, true, app.stream), SNN_ERROR_ARGUMENT,
                 "cannot capture");
    ASSERT_CUDA(app, StreamEndCapture, app.stream, &graph);
    ASSERT_CUDA(app, GraphDestroy, graph);
    finish(cpu, "cpu.snn");
    finish(gpu, "gpu.snn");
    take_back(app, inputs, COLUMNS, NULL);
    take_back(app, output, 1, NULL);
    close_application(app);
}
END_TEST

/* The second time, the calls that first find out cannot say so. */
TEST_EACH(steps_that_diverge_fail_the_next_read_and_leave_the_last_good_weights, 2)
{
    const struct application app = open_application(0);
    const struct rows rows = rows_for(&examples[4]);
    struct learner gpu = learner_on("cuda", &examples[4]);
    step_on_the_device(app, gpu, &rows);
    ASSERT_OK(snn_model_save(gpu.model, "good.snn"));
    ASSERT_OK(snn_trainer_set_rate(gpu.trainer, 1e30));
    for (int step = 0; step < 4; step++)
        step_on_the_device(app, gpu, &rows);
    if (_i) {
        snn_trainer_free(gpu.trainer);
        gpu.trainer = NULL;
        ck_assert(snn_model_trained(gpu.model));
    }
    ck_assert_int_eq(snn_model_save(gpu.model, "bad.snn"), SNN_ERROR_DIVERGED);
    finish(gpu, "after.snn");
    ck_assert(same_bytes("good.snn", "after.snn"));
    close_application(app);
}
END_TEST

/* The loss overflows, but Adam's steps are small and keep the weights finite. */
TEST(an_infinite_loss_counts_as_divergence)
{
    static const struct example adam = {"input 4\n" HIDDEN "dense 1\nbatch 40\n", "", 0};
    const struct application app = open_application(0);
    struct rows rows = rows_for(&adam);
    const struct learner gpu = learner_on("cuda", &adam);
    float weights[16];
    rows.targets[0] = 1e25F;
    ck_assert(isinf(step_on_the_device(app, gpu, &rows)));
    ck_assert_int_eq(snn_model_get_layer(gpu.model, 1, weights, NULL), SNN_ERROR_DIVERGED);
    finish(gpu, "gpu.snn");
    close_application(app);
}
END_TEST

/* The new plan keeps a loss scale where the old arena has ended. Its step is refused, to save time. */
TEST(a_new_plan_may_follow_a_forward_pass_that_is_still_queued)
{
    static const struct example halved = {"input 4\ndense 64 relu\ndense 1\nbatch 16\nprecision fp16\n", "",
                                          0};
    const struct application app = open_application(0);
    const struct rows rows = rows_for(&halved);
    const struct learner gpu = learner_on("cuda", &halved);
    float *inputs = device_array(app, rows.inputs, COLUMNS), *output = device_array(app, NULL, 1);
    ASSERT_OK(snn_trainer_forward_cuda(gpu.trainer, inputs, 1, output, app.stream));
    static float many[(1 << 16) * COLUMNS] = {INFINITY};
    ASSERT_FAILS(snn_trainer_step(gpu.trainer, many, many, 1 << 16, NULL), SNN_ERROR_DATA,
                 "row 1 of the batch");
    finish(gpu, "gpu.snn");
    take_back(app, inputs, COLUMNS, NULL);
    take_back(app, output, 1, NULL);
    close_application(app);
}
END_TEST

/* In the emulator, the second run's threads go in another order. */
TEST_EACH(a_fit_of_a_grid_resumes_to_the_same_bytes_and_predicts_as_on_a_cpu, 2)
{
    const char *flags = _i ? "device=cuda strategy=streaming precision=fp16" : "device=cuda clip-norm=0.5";
    const struct application app = open_application(0);
    snn_dataset *data = hillside(100, 1);
    snn_model *model =
        parse("input 4\nhash_grid 10 2 6 2 1.2\n" HIDDEN "dense 1\nbatch 64\nepochs 3\nlr 0.01\n"
              "epsilon 1e-15\naverage 0.5\n");
    ASSERT_OK(snn_model_save(model, "whole.snn"));
    ASSERT_OK(snn_model_save(model, "cut.snn"));
    snn_model_free(model);
    ASSERT_OK(fit_file("whole.snn", data, flags, NULL));
    if (app.emulator)
        app.emulator->seed += 5;
    ASSERT_OK(fit_file("cut.snn", data, flags, &(struct watch){.stop_after = 1}));
    ASSERT_OK(fit_file("cut.snn", data, "device=auto", NULL));
    ck_assert(same_bytes("whole.snn", "cut.snn"));

    model = load("whole.snn");
    struct rows rows = rows_for(&examples[0]);
    rows.inputs[0] = 3e38F;
    float answers[2][ROWS];
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        snn_settings *settings = settings_of(on_gpu ? "device=cuda" : "");
        snn_predictor *predictor = NULL;
        ASSERT_OK(snn_predictor_create(model, settings, &predictor));
        ASSERT_OK(snn_predict(predictor, rows.inputs, ROWS, answers[on_gpu]));
        snn_predictor_free(predictor);
        snn_settings_free(settings);
    }
    for (size_t row = 0; row < ROWS; row++)
        ck_assert_float_eq_tol(answers[1][row], answers[0][row], 1e-3);
    snn_model_free(model);
    snn_dataset_free(data);
    close_application(app);
}
END_TEST
