/* Models that are cloned, sent through memory, blended and sliced, and columns that are fitted for steps. */
#include "tests/train/fixtures.h"

enum { ROWS = 16, MOST_OUTPUTS = 8 };

static const char NET[] = "input 4\ndense 8 tanh\ndropout 0.2\ndense 1\nlr 0.01\nbatch 16\n";

struct answers {
    float at[ROWS * MOST_OUTPUTS];
};

static struct answers answers_of(const snn_model *model)
{
    float inputs[ROWS * COLUMNS];
    for (uint32_t i = 0; i < ROWS * COLUMNS; i++)
        inputs[i] = noise(i);
    struct answers answers = {0};
    snn_predictor *predictor;
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, answers.at));
    snn_predictor_free(predictor);
    return answers;
}

static void assert_same_answers(const snn_model *a, const snn_model *b)
{
    const struct answers first = answers_of(a), second = answers_of(b);
    ck_assert_mem_eq(first.at, second.at, sizeof first.at);
}

static void take_steps(snn_trainer *trainer, uint32_t first, uint32_t count)
{
    for (uint32_t step = first; step < first + count; step++) {
        float inputs[ROWS * COLUMNS], targets[ROWS];
        for (uint32_t i = 0; i < ROWS * COLUMNS; i++)
            inputs[i] = noise(step * ROWS * COLUMNS + i);
        for (size_t row = 0; row < ROWS; row++)
            targets[row] = 1000 + 50 * inputs[row * COLUMNS];
        ASSERT_OK(snn_trainer_step(trainer, inputs, targets, ROWS, NULL));
    }
}

/* ---- Copies ---- */

static snn_model *clone_of(const snn_model *model)
{
    snn_model *copy;
    ASSERT_OK(snn_model_clone(model, &copy));
    return copy;
}

TEST_EACH(a_clone_taken_between_steps_answers_and_steps_on_as_the_original, 2)
{
    snn_dataset *data = hillside(100, 1);
    snn_model *model = parse(NET);
    ASSERT_OK(snn_model_fit_columns(model, data));
    snn_trainer *trainer = trainer_of(model, _i ? "average=0.9 clip-norm=0.5 freeze=1" : "");
    take_steps(trainer, 0, 5);
    snn_model *copy = clone_of(model);
    assert_same_answers(copy, model);

    snn_trainer *other = trainer_of(copy, "");
    take_steps(trainer, 5, 5);
    ck_assert_uint_ne(snn_model_weights_crc32(copy), snn_model_weights_crc32(model));
    take_steps(other, 5, 5);
    ck_assert_uint_eq(snn_model_weights_crc32(copy), snn_model_weights_crc32(model));
    snn_trainer_free(other);
    snn_trainer_free(trainer);
    snn_model_free(copy);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_clone_of_an_interrupted_fit_ends_in_the_same_weights, 2)
{
    snn_dataset *data = hillside(300, 1);
    snn_settings *settings = settings_of(_i ? "hidden=8 epochs=6 members=3" : "hidden=8 epochs=6");
    snn_model *model;
    ASSERT_OK(snn_model_create(data, settings, &model));
    ASSERT_OK(fit_model(model, data, "", &(struct watch){.stop_after = 2}));
    snn_model *copy = clone_of(model);
    ck_assert_uint_eq(snn_model_members(copy), _i ? 3 : 1);
    ck_assert(!snn_model_finished(copy));
    assert_same_answers(copy, model);

    ASSERT_OK(fit_model(model, data, "", NULL));
    ASSERT_OK(fit_model(copy, data, "", NULL));
    ck_assert_uint_eq(snn_model_weights_crc32(copy), snn_model_weights_crc32(model));
    assert_same_answers(copy, model);
    snn_model_free(copy);
    snn_model_free(model);
    snn_settings_free(settings);
    snn_dataset_free(data);
}
END_TEST

TEST(memory_gets_the_bytes_of_the_file_or_the_size_that_they_need)
{
    snn_model *model = parse(NET);
    snn_trainer *trainer = trainer_of(model, "");
    take_steps(trainer, 0, 3);
    size_t size, needed, file_size;
    ASSERT_OK(snn_model_save_memory(model, NULL, 0, &size));
    char *bytes = malloc(size);
    bytes[size - 1] = '!';
    ASSERT_FAILS(snn_model_save_memory(model, bytes, size - 1, &needed), SNN_ERROR_MEMORY, "room for");
    ck_assert(needed == size && bytes[size - 1] == '!');

    ASSERT_OK(snn_model_save_memory(model, bytes, size, &size));
    ASSERT_OK(snn_model_save(model, "model.snn"));
    char *file = test_read_file("model.snn", &file_size);
    ck_assert_uint_eq(size, file_size);
    ck_assert_mem_eq(bytes, file, size);
    free(file);
    free(bytes);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

/* ---- Blends ---- */

static snn_model *line(float weight, float bias)
{
    snn_model *model = parse("input 1\ndense 1\noptimizer sgd\nlr 0.25\n");
    ASSERT_OK(snn_model_set_layer(model, 0, &weight, &bias));
    return model;
}

static void assert_line(const snn_model *model, float weight, float bias)
{
    float got[2];
    ASSERT_OK(snn_model_get_layer(model, 0, &got[0], &got[1]));
    ck_assert_msg(got[0] == weight && got[1] == bias, "the line is %g x + %g", got[0], got[1]);
}

TEST(a_blend_moves_a_share_of_the_way_and_is_exact_at_both_ends)
{
    snn_model *into = line(4, 3e38F), *from = line(8, -3e38F), *tiny = line(1e-30F, 0);
    ASSERT_OK(snn_model_blend(into, from, 0));
    assert_line(into, 4, 3e38F);
    ASSERT_OK(snn_model_blend(into, from, 0.25));
    assert_line(into, 5, 1.5e38F);
    ASSERT_OK(snn_model_blend(into, tiny, 1));
    assert_line(into, 1e-30F, 0);
    assert_line(from, 8, -3e38F);
    snn_model_free(tiny);
    snn_model_free(from);
    snn_model_free(into);
}
END_TEST

/* With an input of 0, a step takes the bias half of the way to the target. */
TEST(a_blend_takes_the_latest_steps_of_both_models_and_later_steps_go_on_from_it)
{
    snn_model *into = line(1, 0), *from = line(3, 0);
    snn_trainer *first = trainer_of(into, ""), *second = trainer_of(from, "");
    ASSERT_OK(snn_trainer_step(first, (float[]){0}, (float[]){4}, 1, NULL));
    ASSERT_OK(snn_trainer_step(second, (float[]){0}, (float[]){12}, 1, NULL));
    ASSERT_OK(snn_model_blend(into, from, 0.5));
    assert_line(into, 2, 4);
    ASSERT_OK(snn_trainer_step(first, (float[]){0}, (float[]){10}, 1, NULL));
    assert_line(into, 2, 7);
    snn_trainer_free(second);
    snn_trainer_free(first);
    snn_model_free(from);
    snn_model_free(into);
}
END_TEST

TEST(a_clone_taken_after_a_blend_has_the_optimizers_state_too)
{
    snn_model *model = parse(NET), *slow = clone_of(model);
    snn_trainer *trainer = trainer_of(model, "");
    take_steps(trainer, 0, 3);
    ASSERT_OK(snn_model_blend(model, slow, 0.5));
    snn_model *copy = clone_of(model);
    snn_trainer *other = trainer_of(copy, "");
    take_steps(trainer, 3, 3);
    take_steps(other, 3, 3);
    ck_assert_uint_eq(snn_model_weights_crc32(copy), snn_model_weights_crc32(model));
    snn_trainer_free(other);
    snn_trainer_free(trainer);
    snn_model_free(copy);
    snn_model_free(slow);
    snn_model_free(model);
}
END_TEST

TEST(a_blend_reaches_every_member_and_a_slice_refuses_them)
{
    snn_dataset *data = hillside(300, 1);
    snn_settings *settings = settings_of("hidden=8 epochs=2 members=3");
    snn_model *model;
    ASSERT_OK(snn_model_create(data, settings, &model));
    ASSERT_OK(fit_model(model, data, "", NULL));
    snn_model *copy = clone_of(model);
    ASSERT_OK(fit_model(model, data, "epochs=4", NULL));
    ck_assert_float_ne(answers_of(copy).at[0], answers_of(model).at[0]);
    ASSERT_OK(snn_model_blend(copy, model, 1));
    assert_same_answers(copy, model);
    ck_assert_msg(!snn_model_best(copy) && !snn_model_history(copy, 0), "the old weights' scores remain");
    snn_model_free(copy);
    ASSERT_FAILS(snn_model_slice(model, "1", &copy), SNN_ERROR_UNSUPPORTED, "--members 1");
    snn_model_free(model);
    snn_settings_free(settings);
    snn_dataset_free(data);
}
END_TEST

TEST(a_blend_refuses_weights_that_mean_something_else)
{
    snn_dataset *data = hillside(100, 1);
    snn_model *model = parse(NET), *unscaled = clone_of(model), *other = line(1, 1);
    ASSERT_OK(snn_model_fit_columns(model, data));
    ASSERT_FAILS(snn_model_blend(unscaled, model, 0.5), SNN_ERROR_MISMATCH, "scale their columns");
    ASSERT_FAILS(snn_model_blend(other, model, 0.5), SNN_ERROR_MISMATCH, "different layers");
    ASSERT_FAILS(snn_model_blend(model, model, 1.5), SNN_ERROR_ARGUMENT, "from 0 to 1");
    ASSERT_FAILS(snn_model_blend(model, model, NAN), SNN_ERROR_ARGUMENT, "from 0 to 1");
    snn_model_free(other);
    snn_model_free(unscaled);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

/* ---- Slices ---- */

/* The slice leaves out a branch that comes before it. Its answers, put through the last layer by hand, are
 * the model's logits. */
TEST_EACH(a_slice_gives_what_the_next_layer_takes_even_after_a_save, 3)
{
    snn_dataset *data = blobs(100, 2, 0.5F, 1);
    snn_model *model = parse("input 4\nunused: dense 2 no_bias\ncode: dense 3 tanh from input\n"
                             "dropped: dropout 0.5\ndense 2\nadd unused\nscale standard\nepochs 2\n");
    ASSERT_OK(fit_model(model, data, "", NULL));
    ASSERT_OK(snn_model_set_layer(model, 0, (float[8]){0}, NULL));
    snn_model *front;
    ASSERT_OK(snn_model_slice(model, (const char *[]){"code", "dropped", "2"}[_i], &front));
    ASSERT_OK(snn_model_save(front, "front.snn"));
    snn_model_free(front);
    front = load("front.snn");
    ck_assert(snn_model_outputs(front) == 3 && snn_model_layers(front) == 1 && snn_model_trained(front));
    ck_assert(snn_model_task(front) == SNN_TASK_NONE && snn_model_classes(front) == 0);

    float weights[2][3], biases[2];
    ASSERT_OK(snn_model_get_layer(model, 2, weights[0], biases));
    const struct answers codes = answers_of(front), logits = answers_of(model);
    for (size_t i = 0; i < (size_t)ROWS * 2; i++) {
        const float *code = codes.at + i / 2 * 3, *unit = weights[i % 2];
        const float logit = biases[i % 2] + unit[0] * code[0] + unit[1] * code[1] + unit[2] * code[2];
        ck_assert_float_eq_tol(logits.at[i], logit, 1e-5);
    }
    snn_model_free(front);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_slice_of_a_regressions_heads_answers_in_their_targets_units, 4)
{
    static const struct {
        const char *layer;
        size_t first, count;
    } heads[] = {{"low", 0, 1}, {"high", 2, 1}, {"pair", 1, 2}, {"all", 0, 3}};
    const size_t first = heads[_i].first, count = heads[_i].count;
    snn_dataset *data =
        table("t.csv", "p,q,r,s,x,y,z\n1,2,3,4,0.1,20,3000\n2,1,5,3,0.3,50,1000\n4,3,2,1,0.2,90,8000\n",
              "target=x,y,z");
    snn_model *model = parse("input 4\ntrunk: dense 5 tanh\nlow: dense 1\nmid: dense 1 from trunk\n"
                             "high: dense 1 from trunk\npair: concat mid high\nall: concat low pair\n");
    ASSERT_OK(fit_model(model, data, "", NULL));
    snn_model *front;
    ASSERT_OK(snn_model_slice(model, heads[_i].layer, &front));
    snn_model *copy = clone_of(front);
    ck_assert_str_eq(snn_model_target_name(copy, 0), snn_model_target_name(model, first));

    const struct answers part = answers_of(copy), whole = answers_of(model);
    for (size_t i = 0; i < ROWS * count; i++)
        ck_assert_float_eq(part.at[i], whole.at[i / count * 3 + first + i % count]);
    snn_model_free(copy);
    snn_model_free(front);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_slice_reads_the_table_that_its_model_learnt_from)
{
    snn_dataset *data =
        table("t.csv", "price,size,town\n1.5,30,a\n2.5,50,b\n4.5,70,a\n3.5,60,b\n", "target=price");
    snn_model *model = parse("input auto\ncode: dense 2\ndense auto\n"), *front;
    ASSERT_OK(fit_model(model, data, "", NULL));
    ASSERT_OK(snn_model_slice(model, "code", &front));
    snn_reader *reader;
    double inputs[2];
    size_t rows;
    ASSERT_OK(snn_reader_open(front, "t.csv", NULL, &reader));
    ASSERT_OK(snn_reader_next(reader, inputs, 1, &rows));
    ck_assert(rows == 1 && inputs[0] == 30 && inputs[1] == 0);
    snn_reader_free(reader);
    snn_model_free(front);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST_EACH(a_slice_needs_a_layer_that_exists, 5)
{
    snn_model *model = parse(NET), *front = model;
    ASSERT_FAILS(snn_model_slice(model, (const char *[]){"code", "", "0", "3", "input"}[_i], &front),
                 SNN_ERROR_ARGUMENT, "from 1 to 2");
    ck_assert_ptr_null(front);
    snn_model_free(model);
}
END_TEST

/* ---- Columns for steps ---- */

/* The inputs have a mean of 1000 and a deviation of 10, and the targets 5 and 2. */
TEST_EACH(fitted_columns_scale_the_inputs_and_any_targets, 2)
{
    const float inputs[] = {990, 1010}, targets[] = {3, 7};
    snn_dataset *data;
    ASSERT_OK(_i ? snn_dataset_from_targets(inputs, 2, 1, targets, 1, &data)
                 : snn_dataset_from_inputs(inputs, 2, 1, &data));
    snn_model *model = parse("input auto\ndense 1\nscale standard\n");
    snn_trainer *trainer = trainer_of(model, "");
    ASSERT_OK(snn_model_fit_columns(model, data));
    ASSERT_OK(snn_model_set_layer(model, 0, (float[]){1}, (float[]){0}));
    float output;
    ASSERT_OK(snn_trainer_forward(trainer, (float[]){1020}, 1, &output));
    ck_assert_float_eq_tol(output, _i ? 9 : 2, 1e-5);
    snn_model_free(clone_of(model));
    ASSERT_FAILS(snn_model_fit_columns(model, data), SNN_ERROR_MISMATCH, "before");
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(columns_that_do_not_suit_the_network_leave_it_as_it_was)
{
    snn_dataset *data;
    ASSERT_OK(snn_dataset_from_inputs((float[]){990, 1010}, 2, 1, &data));
    snn_model *model = parse(NET), *copy = clone_of(model);
    ASSERT_FAILS(snn_model_fit_columns(model, data), SNN_ERROR_MISMATCH, "takes 4 inputs");
    assert_same_answers(model, copy);
    snn_model_free(copy);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST
