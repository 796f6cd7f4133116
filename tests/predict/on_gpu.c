/* The predictor on a GPU, from arrays on the host and on the device. It runs on whichever driver the library
 * path gives. What only the emulator can count is left out on a real one. */
#include "format/base/numeric.h"
#include "tests/emulator/caller.h"
#include "tests/predict/models.h"

/* Frees `settings`. */
static snn_predictor *predictor_in(struct application app, const snn_model *model, snn_settings *settings)
{
    snn_predictor *predictor = NULL;
    ASSERT_OK(snn_predictor_create_cuda(model, settings, app.stream, &predictor));
    snn_settings_free(settings);
    return predictor;
}

/* The answers from the device's memory, to be freed. They must be those from the host's, to the bit. */
static float *answers_both_ways(struct application app, snn_predictor *predictor, const float *inputs,
                                size_t rows)
{
    const size_t in = rows * snn_predictor_inputs(predictor), out = rows * snn_predictor_outputs(predictor);
    float *answers = reference_allocate(out, sizeof *answers),
          *from_host = reference_allocate(out, sizeof *from_host);
    float *from = device_array(app, inputs, in), *to = device_array(app, NULL, out);
    ASSERT_OK(snn_predict_cuda(predictor, from, rows, to, app.stream));
    take_back(app, to, out, answers);
    take_back(app, from, in, NULL);
    ASSERT_OK(snn_predict(predictor, inputs, rows, from_host));
    ck_assert(same_bits(answers, from_host, out * sizeof *answers));
    free(from_host);
    return answers;
}

/* Frees the model and the settings. */
static void check_model(struct application app, snn_model *model, snn_settings *settings, size_t rows,
                        double bound)
{
    const size_t count = rows * snn_model_outputs(model);
    snn_predictor *predictor = predictor_in(app, model, settings);
    float *inputs = random_floats(rows * snn_model_inputs(model), &(struct dice){rows});
    float *answers = answers_both_ways(app, predictor, inputs, rows);
    double *want = reference_outputs(model, inputs, rows), *got = reference_allocate(count, sizeof *got);
    for (size_t i = 0; i < count; i++)
        got[i] = answers[i];
    ck_assert_double_lt(relative_error(got, want, NULL, count), bound);
    free(got);
    free(want);
    free(answers);
    free(inputs);
    snn_predictor_free(predictor);
    snn_model_free(model);
}

/* In the emulator, short rounds make a few rows go through every lane more than once. */
TEST_EACH(random_networks_agree_with_the_reference, 12)
{
    const struct application app = open_application(0);
    struct dice dice = {(uint64_t)_i};
    struct shape shape;
    snn_model *model = NULL;
    shape_draw(&dice, app.emulator ? &small_limits : &full_limits, &shape);
    ASSERT_OK(snni_model_new(&model));
    model->member.graph = shape.graph;
    ASSERT_OK(snni_model_initialise(model, shape.graph.nodes[0].width, graph_output(&shape.graph)->width));
    const size_t rows = dice_between(&dice, 1, app.emulator ? 80 : 3000);
    check_model(app, with_stirred_weights(model, &dice), SETTINGS("batch", _i % 3 ? "16" : "65536"), rows,
                FORWARD_BOUND);
    close_application(app);
}

static const char *const networks[] = {
    "input 32\ndense 64 relu\ndense 64 relu\ndense 64 relu\ndense 3\n",
    "input 3\nfourier 3\ndense 20 relu\ndense 7 softmax\n",
    "input 2\nhash_grid 3 2 16 5 4\ndense 20 relu\ndense 3\n",
    "input 150\ndense 260 tanh\ndense 5\n",
};

/* Each of up to four layers rounds both of its factors. */
static const struct {
    const char *name;
    double bound;
} precisions[] = {
    {"fp32", FORWARD_BOUND}, {"tf32", 8 * 0x1p-10}, {"bf16", 8 * 0x1p-8}, {"fp16", 8 * 0x1p-11}};

TEST_EACH(each_precision_keeps_its_bound, COUNT_OF(networks) * COUNT_OF(precisions))
{
    const struct application app = open_application(0);
    const size_t precision = (size_t)_i % COUNT_OF(precisions);
    snn_model *model = parsed(networks[(size_t)_i / COUNT_OF(precisions)]);
    const size_t rows = app.emulator ? 19 : smaller(100000000 / snn_model_parameters(model), 70001);
    check_model(app, model, SETTINGS("precision", precisions[precision].name), rows,
                precisions[precision].bound);
    close_application(app);
}

/* The last round is short, and so leaves out some of its tiles. */
TEST_EACH(the_wide_strategy_predicts_in_each_precision, COUNT_OF(precisions))
{
    const struct application app = open_application(0);
    check_model(app, parsed("input 20\ndense 70 relu\ndense 5 softmax\n"),
                SETTINGS("strategy", "wide", "precision", precisions[_i].name, "batch",
                         app.emulator ? "130" : "30000"),
                app.emulator ? 133 : 70001, precisions[_i].bound);
    close_application(app);
}

TEST_EACH(a_hash_grid_predicts_in_rounds_under_each_strategy, 2)
{
    const struct application app = open_application(0);
    check_model(app, parsed("input 3\nhash_grid 3 3 7 2\ndense 20 relu\ndense 2\n"),
                SETTINGS("strategy", _i ? "staged" : "streaming", "batch", app.emulator ? "64" : "16384"),
                app.emulator ? 83 : 40001, FORWARD_BOUND);
    close_application(app);
}

/* With room to spare, a round has 2^20 rows, whose points and features take 16 MiB here. */
TEST_EACH(a_hash_grid_takes_longer_rounds_only_in_spare_memory, 2)
{
    const struct application app = open_application(0);
    snn_model *model = parsed("input 2\nhash_grid 3 1 7 2\ndense 8 relu\ndense 2\n");
    snn_settings *settings = SETTINGS("device", "cuda", "precision", "fp16", "memory", _i ? "16M" : "1G");
    snn_plan_info *plan = NULL;
    ASSERT_OK(snn_bench_predict_cuda(model, 1, settings, &plan));
    ck_assert_uint_eq(plan->arena_bytes > 16 << 20, _i == 0);
    snn_plan_free(plan);
    snn_settings_free(settings);
    snn_model_free(model);
    close_application(app);
}

TEST_EACH(members_are_averaged_as_on_a_cpu, 2)
{
    enum { ROWS = 37, MEMBERS = 3, OUTPUTS = 3 };
    const struct application app = open_application(0);
    snn_model *model = parsed("input 5\ndense 9 relu\ndense 3 softmax\n");
    ASSERT_OK(snni_model_add_members(model, MEMBERS));
    for (size_t i = 1; i < MEMBERS; i++) {
        member_at(model, i)->member = (struct member){model->member.graph, .recipe = {.seed = 10 + i}};
        ASSERT_OK(snni_model_initialise(member_at(model, i), 0, 0));
    }
    snn_predictor *on_cpu = NULL,
                  *on_gpu = predictor_in(app, model,
                                         SETTINGS("strategy", _i ? "staged" : "streaming", "batch", "16"));
    float *inputs = random_floats(ROWS * snn_model_inputs(model), &(struct dice){1}), want[ROWS * OUTPUTS];
    float *from = device_array(app, inputs, ROWS * snn_model_inputs(model));
    float *to = device_array(app, NULL, COUNT_OF(want)), from_device[ROWS * OUTPUTS],
          from_host[ROWS * OUTPUTS];
    ASSERT_OK(snn_predict_cuda(on_gpu, from, ROWS, to, app.stream));
    take_back(app, to, COUNT_OF(want), from_device);
    take_back(app, from, ROWS * snn_model_inputs(model), NULL);
    ASSERT_OK(snn_predict(on_gpu, inputs, ROWS, from_host));
    ASSERT_OK(snn_predictor_create(model, NULL, &on_cpu));
    ASSERT_OK(snn_predict(on_cpu, inputs, ROWS, want));
    for (size_t i = 0; i < COUNT_OF(want); i++)
        ck_assert(fabsf(from_device[i] - want[i]) < 1e-5F && fabsf(from_host[i] - want[i]) < 1e-5F);
    free(inputs);
    snn_predictor_free(on_cpu);
    snn_predictor_free(on_gpu);
    snn_model_free(model);
    close_application(app);
}
END_TEST

/* The table's model, and one whose inputs are just its columns. */
static snn_model *model_with_a_schema(bool categories)
{
    snn_model *model = table_model();
    if (categories)
        return model;
    struct column_op *ops = model->schema.ops;
    ops[1] = (struct column_op){COLUMN_OP_SCALE, 1, 1, 1, .offset = -1, .scale = 0.5};
    ops[2].first = 2;
    model->schema.op_count = model->schema.feature_count = TABLE_COLUMNS;
    ASSERT_OK(snni_model_initialise(model, TABLE_COLUMNS, 1));
    return model;
}

/* Takes these floats, and the table's rows as doubles. Frees the model and the settings. */
static void check_against_the_cpu(snn_model *model, snn_settings *settings, const float *rows, size_t count)
{
    const struct application app = open_application(0);
    snn_predictor *gpu = predictor_in(app, model, settings), *cpu = NULL;
    float *want = reference_allocate(count, sizeof *want), *got = answers_both_ways(app, gpu, rows, count);
    double want_doubles[TABLE_ROWS], got_doubles[TABLE_ROWS];
    ASSERT_OK(snn_predictor_create(model, NULL, &cpu));
    ASSERT_OK(snn_predict(cpu, rows, count, want));
    ASSERT_OK(snn_predict_f64(cpu, table_rows, TABLE_ROWS, want_doubles));
    ASSERT_OK(snn_predict_f64(gpu, table_rows, TABLE_ROWS, got_doubles));
    for (size_t row = 0; row < count; row++)
        ck_assert_float_eq_tol(got[row], want[row], 50 * FORWARD_BOUND);
    for (size_t row = 0; row < TABLE_ROWS; row++)
        ck_assert_double_eq_tol(got_doubles[row], want_doubles[row], 50 * FORWARD_BOUND);
    free(got);
    free(want);
    snn_predictor_free(cpu);
    snn_predictor_free(gpu);
    snn_model_free(model);
    close_application(app);
}

/* Floats near 1e9 lie 64 apart, and the column's mean lies between two of them. */
TEST_EACH(raw_columns_are_encoded_and_answered_as_on_the_cpu, 4)
{
    enum { ROWS = 5 };
    static const float rows[ROWS * TABLE_COLUMNS] = {1e9F, 0,    8,   1e9F, 1,   NAN,  NAN, -1,
                                                     0,    1e9F, NAN, 1,    NAN, 0.5F, -3};
    check_against_the_cpu(model_with_a_schema(_i % 2),
                          _i / 2 ? SETTINGS("strategy", "staged", "batch", "2") : NULL, rows, ROWS);
}

TEST_EACH(values_far_outside_are_limited_as_on_the_cpu, 2)
{
    enum { ROWS = 4 };
    static const float rows[ROWS * TABLE_COLUMNS] = {1e9F, 1e6F,     -1e6F, 1e9F, -INFINITY, 1e6F,
                                                     0,    INFINITY, NAN,   2e9F, 0.25F,     -1};
    snn_model *model = model_with_a_schema(false);
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        model->schema.ops[i].limit = (float)(2 + i);
    check_against_the_cpu(model, SETTINGS("strategy", _i ? "staged" : "streaming"), rows, ROWS);
}

/* The row lies in the first of several pieces. */
TEST_EACH(a_row_that_overflows_fails_its_call_and_no_later_one, 2)
{
    enum { ROWS = 70, BAD = 3 };
    const struct application app = open_application(0);
    snn_model *model = parsed("input 1\ndense 1\n");
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){0x1p100F}, &(float){0}));
    snn_predictor *predictor =
        predictor_in(app, model, SETTINGS("strategy", _i ? "staged" : "streaming", "batch", "16"));
    float inputs[ROWS] = {[BAD] = 0x1p100F, [ROWS - 1] = 1}, outputs[ROWS];
    ASSERT_FAILS(snn_predict(predictor, inputs, ROWS, outputs), SNN_ERROR_DATA, "overflows");
    ck_assert(!isfinite(outputs[BAD]) && outputs[ROWS - 1] == 0x1p100F);
    inputs[BAD] = 1;
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, outputs));
    snn_predictor_free(predictor);
    snn_model_free(model);
    close_application(app);
}

TEST(a_refresh_takes_up_weights_and_scaling)
{
    const struct application app = open_application(0);
    snn_model *model = parsed("input 1\ndense 1\n");
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){1}, &(float){0}));
    snn_predictor *predictor = predictor_in(app, model, NULL);
    float *before = answers_both_ways(app, predictor, &(float){1024.25F}, 1);
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){2}, &(float){1}));
    model->schema.target_scales =
        snni_duplicate(&(struct target_scale){3, 2}, 1, sizeof(struct target_scale));
    ASSERT_OK(snn_predictor_refresh(predictor, model));
    float *after = answers_both_ways(app, predictor, &(float){1024.25F}, 1);
    ck_assert_float_eq(*before, 1024.25F);
    ck_assert_float_eq(*after, 4102);
    free(after);
    free(before);
    snn_predictor_free(predictor);
    snn_model_free(model);
    close_application(app);
}

TEST(pinned_arrays_give_the_answers_of_others)
{
    enum { ROWS = 70, INPUTS = 3 * ROWS, OUTPUTS = 7 * ROWS };
    const struct application app = open_application(0);
    snn_model *model = parsed(networks[1]);
    snn_predictor *predictor = predictor_in(app, model, SETTINGS("batch", "16"));
    float *inputs = random_floats(INPUTS, &(struct dice){1}), want[OUTPUTS], *pinned = NULL;
    ASSERT_CUDA(app, MemAllocHost, (void **)&pinned, sizeof(float[INPUTS + OUTPUTS]));
    memcpy(pinned, inputs, sizeof(float[INPUTS]));
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, want));
    ASSERT_OK(snn_predict(predictor, pinned, ROWS, pinned + INPUTS));
    ck_assert(same_bits(pinned + INPUTS, want, sizeof want));
    ASSERT_CUDA(app, MemFreeHost, pinned);
    free(inputs);
    snn_predictor_free(predictor);
    snn_model_free(model);
    close_application(app);
}

/* A network of no layers leaves the emulator little to do for so many values. */
TEST(threads_share_the_moving_of_floats_and_doubles)
{
    enum { ROWS = 257, COUNT = 512 * ROWS };
    const struct application app = open_application(0);
    snn_model *model = parsed("input 512\ndropout 0.5\n");
    snn_predictor *predictor = predictor_in(app, model, SETTINGS("threads", "2"));
    float *floats = random_floats(COUNT, &(struct dice){1}),
          *answers = reference_allocate(COUNT, sizeof *answers);
    double *doubles = reference_outputs(model, floats, ROWS),
           *long_answers = reference_allocate(COUNT, sizeof *long_answers);
    ASSERT_OK(snn_predict(predictor, floats, ROWS, answers));
    ASSERT_OK(snn_predict_f64(predictor, doubles, ROWS, long_answers));
    ck_assert(same_bits(answers, floats, sizeof(float[COUNT])) &&
              same_bits(long_answers, doubles, sizeof(double[COUNT])));
    free(long_answers);
    free(doubles);
    free(answers);
    free(floats);
    snn_predictor_free(predictor);
    snn_model_free(model);
    close_application(app);
}

/* A capture fails at any wait, allocation or copy from pageable memory. */
TEST_EACH(a_prediction_only_queues_kernels_and_so_can_be_captured, COUNT_OF(networks))
{
    enum { ROWS = 20 };
    const struct application app = open_application(0);
    snn_model *model = parsed(networks[_i]);
    snn_predictor *predictor = predictor_in(app, model, NULL);
    const size_t in = ROWS * snn_model_inputs(model), out = ROWS * snn_model_outputs(model);
    float *inputs = random_floats(in, &(struct dice){1}), want[ROWS * 7], got[ROWS * 7];
    float *from = device_array(app, inputs, in), *to = device_array(app, NULL, out);
    CUgraph graph = NULL;
    CUgraphExec replay = NULL;

    const struct emulator before = app.emulator ? *app.emulator : (struct emulator){0};
    ASSERT_CUDA(app, StreamBeginCapture, app.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    ASSERT_OK(snn_predict_cuda(predictor, from, ROWS, to, app.stream));
    ASSERT_CUDA(app, StreamEndCapture, app.stream, &graph);
    if (app.emulator)
        ck_assert(app.emulator->allocations == before.allocations && app.emulator->copies == before.copies &&
                  app.emulator->waits == before.waits && app.emulator->launches == before.launches);

    ASSERT_CUDA(app, GraphInstantiateWithFlags, &replay, graph, 0);
    ASSERT_CUDA(app, GraphLaunch, replay, app.stream);
    take_back(app, to, out, got);
    take_back(app, from, in, NULL);
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, want));
    ck_assert(same_bits(got, want, out * sizeof *got));
    ASSERT_CUDA(app, GraphExecDestroy, replay);
    ASSERT_CUDA(app, GraphDestroy, graph);
    free(inputs);
    snn_predictor_free(predictor);
    snn_model_free(model);
    close_application(app);
}

TEST(arrays_in_the_wrong_memory_and_predictors_on_the_cpu_are_refused)
{
    const struct application app = open_application(0);
    snn_model *model = parsed("input 1\ndense 1\n");
    snn_predictor *gpu = predictor_in(app, model, NULL), *cpu = NULL;
    float host = 0, *device = device_array(app, NULL, 2);
    ASSERT_OK(snn_predictor_create(model, NULL, &cpu));
    ASSERT_FAILS(snn_predict_cuda(cpu, device, 1, device + 1, app.stream), SNN_ERROR_ARGUMENT,
                 "runs on the CPU");
    ASSERT_FAILS(snn_predict_cuda(gpu, &host, 1, device, app.stream), SNN_ERROR_ARGUMENT,
                 "the inputs are not");
    ASSERT_FAILS(snn_predict_cuda(gpu, device, 1, &host, app.stream), SNN_ERROR_ARGUMENT,
                 "the outputs are not");
    ASSERT_FAILS(snn_predict_cuda(gpu, device, SIZE_MAX / 4 + 2, device, app.stream), SNN_ERROR_ARGUMENT,
                 "rows");
    ASSERT_FAILS(snn_predict_cuda(gpu, NULL, 1, device, app.stream), SNN_ERROR_ARGUMENT, "needs");
    ASSERT_FAILS(snn_predict(gpu, device, 1, &host), SNN_ERROR_ARGUMENT, "snn_predict_cuda() takes");
    ASSERT_OK(snn_predict_cuda(gpu, NULL, 0, NULL, app.stream));
    ASSERT_OK(snn_predict(gpu, NULL, 0, NULL));
    take_back(app, device, 2, NULL);
    snn_predictor_free(cpu);
    snn_predictor_free(gpu);
    snn_model_free(model);
    close_application(app);
}

TEST(a_predictor_follows_its_stream_to_another_gpu_and_refuses_other_contexts)
{
    const struct application first = open_application(0);
    int devices = 0;
    ASSERT_CUDA(first, DeviceGetCount, &devices);
    if (devices > 1) {
        const struct application second = open_application(1);
        snn_model *model = parsed("input 1\ndense 1\n");
        snn_predictor *predictor = predictor_in(second, model, NULL);
        float *array = device_array(second, NULL, 2);
        ASSERT_FAILS(snn_predict_cuda(predictor, array, 1, array + 1, first.stream), SNN_ERROR_ARGUMENT,
                     "another CUDA context");
        take_back(second, array, 2, NULL);
        snn_predictor_free(predictor);
        check_model(second, model, NULL, 3, FORWARD_BOUND);
        check_model(first, parsed("input 1\ndense 1\n"), NULL, 3, FORWARD_BOUND);
        close_application(second);
    }
    close_application(first);
}

TEST_EACH(a_benchmark_gives_a_time_and_the_plan_that_ran, 2)
{
    const struct application app = open_application(0);
    snn_model *model = parsed("input 1\ndense 1\n");
    snn_settings *settings = SETTINGS("device", "cuda", "batch", "64");
    snn_plan_info *plan = NULL;
    ASSERT_OK((_i ? snn_bench_predict_cuda : snn_bench_predict)(model, 3, settings, &plan));
    ck_assert_str_eq(plan->device, "cuda:0");
    ck_assert(plan->microseconds > 0 && plan->batch == 64);
    snn_plan_free(plan);
    snn_settings_free(settings);
    snn_model_free(model);
    close_application(app);
}
