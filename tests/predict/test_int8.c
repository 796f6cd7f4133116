/* Models whose weights are int8: what is rounded, how they answer, and what becomes of them. */
#include "format/base/numeric.h"
#include "kernels/cpu/kernels.h"
#include "tests/predict/models.h"

/* Layers in integers, one of too few units for that, a norm, and one without biases. */
#define NET                                                                                                  \
    "input 301\nh: dense 150 relu\nlayer_norm\ndense 150 no_bias gelu\nadd h\ndense 33 tanh\ndense 3\nloss " \
    "mse\n"
enum { ROWS = 40, INPUTS = 301, OUTPUTS = 3, DENSE_WEIGHTS = 301 * 150 + 150 * 150 + 150 * 33 + 33 * 3 };

static char notices[1000];

static void note(void *user, const char *sentence)
{
    (void)user;
    strncat(notices, sentence, sizeof notices - 1 - strlen(notices));
}

/* By way of the file int8.snn. */
static snn_model *rounded(const snn_model *model)
{
    snn_settings *settings = SETTINGS("weights", "int8");
    snn_model *copy;
    *notices = '\0';
    snn_settings_on_notice(settings, note, NULL);
    ASSERT_OK(snn_model_save_stripped(model, "int8.snn", settings));
    ASSERT_OK(snn_model_load("int8.snn", &copy));
    snn_settings_free(settings);
    return copy;
}

static snn_model *original, *model;
static float *inputs, answers[ROWS * OUTPUTS];

/* Frees `settings`. */
static void answer(const snn_model *by, snn_settings *settings, size_t at_once, float *outputs)
{
    snn_predictor *predictor;
    ASSERT_OK(snn_predictor_create(by, settings, &predictor));
    for (size_t r = 0; r < ROWS; r += at_once)
        ASSERT_OK(snn_predict(predictor, inputs + r * INPUTS, at_once, outputs + r * OUTPUTS));
    snn_predictor_free(predictor);
    snn_settings_free(settings);
}

static void begin(void)
{
    original = parsed(NET);
    model = rounded(original);
    inputs = random_floats((size_t)ROWS * INPUTS, &(struct dice){3});
    answer(model, NULL, ROWS, answers);
}

static void end(void)
{
    snn_model_free(original);
    snn_model_free(model);
    free(inputs);
}

static double error_against(const snn_model *reference, const float *got)
{
    double doubles[ROWS * OUTPUTS], *want = reference_outputs(reference, inputs, ROWS);
    for (size_t i = 0; i < COUNT_OF(doubles); i++)
        doubles[i] = got[i];
    const double error = relative_error(doubles, want, NULL, COUNT_OF(doubles));
    free(want);
    return error;
}

TEST(each_weight_moves_by_at_most_half_a_step_of_its_unit_and_only_once)
{
    static float before[150][INPUTS], after[150][INPUTS], biases[2][150];
    begin();
    ck_assert_str_eq(notices, "");
    ck_assert_uint_eq(snn_model_int8_weights(original), 0);
    ck_assert_uint_eq(snn_model_int8_weights(model), DENSE_WEIGHTS);
    ASSERT_OK(snn_model_get_layer(original, 0, *before, biases[0]));
    ASSERT_OK(snn_model_get_layer(model, 0, *after, biases[1]));
    ck_assert(same_bits(biases[0], biases[1], sizeof biases[0]));
    for (size_t unit = 0; unit < 150; unit++) {
        float largest = 0, moved = 0;
        for (size_t i = 0; i < INPUTS; i++) {
            largest = fmaxf(largest, fabsf(before[unit][i]));
            moved = fmaxf(moved, fabsf(after[unit][i] - before[unit][i]));
        }
        ck_assert(moved > 0 && moved <= largest / 254);
    }
    snn_model *again = rounded(model);
    ck_assert_uint_eq(snn_model_weights_crc32(again), snn_model_weights_crc32(model));
    snn_model_free(again);
    end();
}
END_TEST

/* Rounding to 255 steps over a range of 4 to 8 deviations is off by up to 1% of one, in each of three layers.
 */
TEST(a_row_gets_the_same_bits_in_any_company_and_they_are_near_the_reference)
{
    float whole[ROWS * OUTPUTS], other[ROWS * OUTPUTS];
    begin();
    for (enum instructions set = 0; set < INSTRUCTION_SETS; set++) {
        const char *name = snni_instruction_sets[set].name;
        if (!snni_cpu_kernels(set))
            continue;
        answer(model, SETTINGS("instructions", name), ROWS, whole);
        ck_assert_double_gt(error_against(model, whole), FORWARD_BOUND);
        ck_assert_double_lt(error_against(original, whole), 0.02);
        answer(model, SETTINGS("instructions", name), 1, other);
        ck_assert(same_bits(other, whole, sizeof whole));
        answer(model, SETTINGS("instructions", name, ALL_THREADS("3")), ROWS, other);
        ck_assert(same_bits(other, whole, sizeof whole));
        answer(model, SETTINGS("instructions", name, ALL_THREADS("2"), "memory", "100K"), ROWS,
               other); /* by units */
        ck_assert(same_bits(other, whole, sizeof whole));
    }
    end();
}
END_TEST

TEST(a_clone_and_a_predictor_without_a_heap_give_the_same_bits)
{
    float got[ROWS * OUTPUTS];
    snn_model *clone;
    snn_predictor *predictor;
    size_t size, room;
    begin();
    ASSERT_OK(snn_model_clone(model, &clone));
    answer(clone, NULL, ROWS, got);
    ck_assert(same_bits(got, answers, sizeof got));

    char *file = test_read_file("int8.snn", &size);
    ck_assert_uint_lt(size, 0.3 * sizeof(float) * snn_model_parameters(model));
    ASSERT_OK(snn_predictor_size(file, size, &room));
    void *memory = memset(reference_allocate(room, 1), 0xff, room);
    ASSERT_OK(snn_predictor_init(file, size, memory, room, &predictor));
    free(file);
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, got));
    ck_assert(same_bits(got, answers, sizeof got));
    inputs[INPUTS + 5] = NAN;
    ASSERT_FAILS(snn_predict(predictor, inputs, 3, got), SNN_ERROR_DATA, "missing");
    ck_assert(got[0] == answers[0] && isnan(got[OUTPUTS]) &&
              got[(size_t)2 * OUTPUTS] == answers[(size_t)2 * OUTPUTS]);
    free(memory);
    snn_model_free(clone);
    end();
}
END_TEST

/* It has no ReLU, whose derivative would jump where rounding moves its input across 0. */
TEST(the_jacobian_is_that_of_the_rounded_weights)
{
    enum { COUNT = 2 * OUTPUTS * INPUTS };
    static float jacobians[2][COUNT], outputs[2][2 * OUTPUTS];
    static double doubles[2][COUNT];
    snn_model *smooth = parsed("input 301\ndense 70 tanh\ndense 35 elu\ndense 3\n"),
              *models[2] = {rounded(smooth)};
    float *rows = random_floats((size_t)2 * INPUTS, &(struct dice){4});
    ASSERT_OK(snn_model_save_stripped(models[0], "fp32.snn", NULL));
    ASSERT_OK(snn_model_load("fp32.snn", &models[1]));
    ck_assert_uint_eq(snn_model_int8_weights(models[1]), 0);
    for (size_t m = 0; m < 2; m++) {
        snn_predictor *predictor;
        ASSERT_OK(snn_predictor_create(models[m], NULL, &predictor));
        ASSERT_OK(snn_predict_jacobian(predictor, rows, 2, outputs[0], jacobians[m]));
        ASSERT_OK(snn_predict(predictor, rows, 2, outputs[1]));
        ck_assert(same_bits(outputs[0], outputs[1], sizeof outputs[0]));
        for (size_t i = 0; i < COUNT; i++)
            doubles[m][i] = jacobians[m][i];
        snn_predictor_free(predictor);
        snn_model_free(models[m]);
    }
    ck_assert_double_lt(relative_error(doubles[0], doubles[1], NULL, COUNT), 0.02);
    free(rows);
    snn_model_free(smooth);
}
END_TEST

TEST_EACH(a_change_of_the_weights_makes_them_fp32_again, 3)
{
    static const float zeros[ROWS * OUTPUTS];
    float got[ROWS * OUTPUTS];
    snn_predictor *predictor;
    snn_trainer *trainer;
    begin();
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predictor_refresh(predictor, model));
    ASSERT_OK(snn_trainer_create(model, NULL, &trainer));
    ASSERT_OK(_i == 0   ? snn_trainer_step(trainer, inputs, zeros, ROWS, NULL)
              : _i == 1 ? snn_model_blend(model, original, 0.5)
                        : snn_model_set_layer(model, 4, zeros, NULL));
    ASSERT_FAILS(snn_predictor_refresh(predictor, model), SNN_ERROR_MISMATCH, "no longer int8");
    ck_assert_uint_eq(snn_model_int8_weights(model), 0);
    answer(model, NULL, ROWS, got);
    ck_assert_double_lt(error_against(model, got), FORWARD_BOUND);
    snn_trainer_free(trainer);
    snn_predictor_free(predictor);
    end();
}
END_TEST

TEST(a_benchmark_says_int8_only_where_it_multiplies_so)
{
    begin();
    snn_settings *settings = SETTINGS("device", "cpu");
    snn_plan_info *plans[3];
    ASSERT_OK(snn_bench_predict(model, 1, settings, &plans[0]));
    ASSERT_OK(snn_bench_predict(original, 1, settings, &plans[1]));
    ASSERT_OK(snn_plan(model, settings, &plans[2]));
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        ck_assert_str_eq(plans[i]->precision, i ? "fp32" : "int8");
        snn_plan_free(plans[i]);
    }
    snn_settings_free(settings);
    end();
}
END_TEST

TEST(a_slice_stays_int8)
{
    snn_model *front;
    begin();
    ASSERT_OK(snn_model_slice(model, "h", &front));
    ck_assert_uint_eq(snn_model_int8_weights(front), (size_t)INPUTS * 150);
    snn_model_free(front);
    end();
}
END_TEST

static void assert_int8_weights(const snn_model *of, size_t count, const char *words)
{
    snn_model *copy = rounded(of);
    ck_assert_uint_eq(snn_model_int8_weights(copy), count);
    ck_assert_msg(strstr(notices, words), "\"%s\" lacks \"%s\"", notices, words);
    snn_model_free(copy);
}

TEST(layers_that_int8_would_ruin_stay_fp32)
{
    snn_model *scaled = table_model(),
              *raw = parsed("input 5\nh: dense 4\nconcat input\ndense 20 relu\ndense 2\n");
    assert_int8_weights(scaled, 5 * 20 + 20, "");
    assert_int8_weights(raw, 40, "layer 2 stays fp32: it takes unscaled columns");

    float weights[2][20];
    ASSERT_OK(snn_model_get_layer(raw, 2, *weights, NULL));
    weights[0][3] = weights[1][3] = 300;
    ASSERT_OK(snn_model_set_layer(raw, 2, *weights, NULL));
    assert_int8_weights(raw, 0, "layer 3 stays fp32: a few of its weights dwarf");
    snn_model_free(raw);
    snn_model_free(scaled);
}
END_TEST

TEST(units_of_any_size_are_stored)
{
    static const float sizes[] = {0, 1e-44F, 1e-36F, 1.5e-36F, 1, 0x1.fffffep127F};
    static float weights[2][COUNT_OF(sizes)][256];
    snn_model *odd = parsed("input 256\ndense 6\n");
    for (size_t unit = 0; unit < COUNT_OF(sizes); unit++)
        for (size_t i = 0; i < 256; i++)
            weights[0][unit][i] = sizes[unit] * ((float)i / 128 - 1);
    ASSERT_OK(snn_model_set_layer(odd, 0, *weights[0], NULL));
    snn_model *copy = rounded(odd);
    ASSERT_OK(snn_model_get_layer(copy, 0, *weights[1], NULL));
    for (size_t unit = 0; unit < COUNT_OF(sizes); unit++)
        for (size_t i = 0; i < 256; i++)
            ck_assert_float_le(fabsf(weights[1][unit][i] - weights[0][unit][i]),
                               sizes[unit] / 254 + 1.5e-36F);
    snn_model_free(copy);
    snn_model_free(odd);
}
END_TEST

/* A model of a table, with every kind of column operation. */
#define RICH SOURCE_DIR "/tests/release/stage/rich.snn"
#define RICH_INT8 SOURCE_DIR "/tests/release/int8/rich.snn"

TEST(embeddings_move_by_half_a_step_and_are_found_as_before)
{
    snn_model *floats;
    ASSERT_OK(snn_model_load(RICH, &floats));
    snn_model *bytes = rounded(floats);
    const struct input_stage before = schema_stage(&floats->schema), after = schema_stage(&bytes->schema);
    ck_assert_uint_eq(stage_bytes(&after), stage_bytes(&before));
    size_t moved = 0;
    for (const struct column_op *op = before.ops; op < before.ops + before.op_count; op++)
        for (size_t i = 0; i < op->table_size; i++) {
            const float *was = column_op_table(&before, op) + i, *is = column_op_table(&after, op) + i;
            if (same_bits(was, is, sizeof *is))
                continue;
            ck_assert(op->kind == COLUMN_OP_LOOKUP && isnormal(*was) && fabsf(*is - *was) <= 4.0F / 254);
            moved++;
        }
    ck_assert_uint_gt(moved, 0);

    size_t size, kept_size;
    snn_model_free(rounded(bytes));
    char *twice = test_read_file("int8.snn", &size), *kept = test_read_file(RICH_INT8, &kept_size);
    ck_assert(size == kept_size && same_bits(twice, kept, size));
    free(twice);
    free(kept);
    snn_model_free(bytes);
    snn_model_free(floats);
}
END_TEST

/* Both ways of reading take it and answer alike, or both refuse it. Returns which. */
static bool is_taken(const void *file, size_t size)
{
    static const double row[] = {45300.5, 1, 2, 3, 0.5};
    static char memory[1 << 16];
    snn_model *loaded;
    snn_predictor *predictors[2];
    const bool taken = snn_model_load_memory(file, size, &loaded) == SNN_OK;
    ck_assert_int_eq(snn_predictor_init(file, size, memory, sizeof memory, &predictors[0]) == SNN_OK, taken);
    ck_assert(taken || !predictors[0]);
    if (taken) {
        double outputs[2];
        ASSERT_OK(snn_predictor_create(loaded, NULL, &predictors[1]));
        for (size_t i = 0; i < 2; i++)
            snn_predict_f64(predictors[i], row, 1, &outputs[i]);
        ck_assert(same_bits(&outputs[0], &outputs[1], sizeof *outputs));
        snn_predictor_free(predictors[1]);
    }
    snn_model_free(loaded);
    return taken;
}

/* The checksums are sound, as in a file that another program wrote. */
TEST(no_changed_byte_and_no_cut_of_packed_embeddings_does_harm)
{
    struct container file = {0};
    struct section packed;
    file.bytes = (uint8_t *)test_read_file(RICH_INT8, &file.size);
    ck_assert(is_taken(file.bytes, file.size));
    ck_assert(snni_container_find(&file, "SI08", &packed));
    for (size_t trial = 0; trial < 2 * packed.size; trial++) {
        static _Alignas(8) uint8_t bytes[1 << 14];
        struct container_memory memory = {bytes, .capacity = sizeof bytes};
        struct container_writer *writer;
        const size_t at = trial / 2, cut = trial % 2;
        ((uint8_t *)packed.bytes)[at] ^= cut ? 0 : 0x91;
        ASSERT_OK(snni_container_create_in(&memory, CONTAINER_MODEL, &writer));
        for (struct section section = {0}; snni_container_next(&file, &section);)
            snni_container_add(writer, section.type, section.flags, section.bytes,
                               cut && section.bytes == packed.bytes ? at : section.size);
        ASSERT_OK(snni_container_commit(writer));
        ((uint8_t *)packed.bytes)[at] ^= cut ? 0 : 0x91;
        ck_assert(!is_taken(bytes, memory.size) || !cut);
    }
    free((void *)file.bytes);
}
END_TEST

TEST(a_hash_grid_keeps_its_floats_before_layers_that_do_not)
{
    static const float point[] = {0.3F, 0.6F};
    static char memory[1 << 20];
    snn_model *grid = parsed("input 2\nhash_grid 4 2 6 4 1.5\ndense 64 relu\ndense 64 relu\ndense 1\n");
    snn_model *copy = rounded(grid);
    ck_assert_uint_eq(snn_model_int8_weights(copy), 8 * 64 + 64 * 64 + 64);
    snn_predictor *predictors[3];
    float outputs[3];
    size_t size;
    char *file = test_read_file("int8.snn", &size);
    ASSERT_OK(snn_predictor_create(grid, NULL, &predictors[0]));
    ASSERT_OK(snn_predictor_create(copy, NULL, &predictors[1]));
    ASSERT_OK(snn_predictor_init(file, size, memory, sizeof memory, &predictors[2]));
    for (size_t i = 0; i < COUNT_OF(predictors); i++) {
        ASSERT_OK(snn_predict(predictors[i], point, 1, &outputs[i]));
        snn_predictor_free(predictors[i]);
    }
    ck_assert_float_eq_tol(outputs[1], outputs[0], 2e-3);
    ck_assert_float_eq(outputs[2], outputs[1]);
    free(file);
    snn_model_free(copy);
    snn_model_free(grid);
}
END_TEST
