/* Exported C, compiled by real compilers and run. */
#include <stdio.h>

#include "tests/predict/models.h"

#define STRICT " -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wdouble-promotion -Wfloat-equal -Werror "

static const char every_node[] = "input 7\n"
                                 "fourier 3 5\n"
                                 "a: dense 9 relu\n"
                                 "dropout 0.5\n"
                                 "dense 9 no_bias gelu\n"
                                 "b: add a\n"
                                 "tanh\n"
                                 "add b\n"
                                 "layer_norm\n"
                                 "dense 12 leaky_relu 0.2\n"
                                 "layer_norm no_bias\n"
                                 "dense 5 elu\n"
                                 "rms_norm\n"
                                 "dense 5 sin 3\n"
                                 "exp\n"
                                 "dense 5 softplus\n"
                                 "clamp 0.9\n"
                                 "concat b\n"
                                 "dense 6 gelu_tanh\n"
                                 "log_softmax\n"
                                 "dense 8 silu\n"
                                 "dense 4 sigmoid\n"
                                 "dense 3 softmax\n";

static bool runs(const char *command)
{
    return system(command) == 0; // NOLINT(cert-env33-c): the commands are the test's own
}

/* Fast math assumes that there is no NaN and no infinity, and regroups sums. */
static const char *const builds[] = {C_COMPILER, "gcc -O3 -ffast-math", "clang -O3 -ffast-math"};
enum { BUILDS = sizeof builds / sizeof *builds };

static void require(const char *compiler)
{
    char command[512];
    snprintf(command, sizeof command, "%s --version > /dev/null 2>&1", compiler);
    if (!runs(command))
        test_skip(compiler);
}

/* Builds model.c into a program whose main() is `body`, and has that write the file `out`. */
static void run_exported(const char *compiler, const char *body)
{
    char text[1024];
    snprintf(text, sizeof text, "#include <stdio.h>\n#include \"model.h\"\nint main(void)\n{\n%s\n}\n", body);
    test_write_text("main.c", text);
    snprintf(text, sizeof text, "%s -std=c99" STRICT "main.c model.c -lm -o main && ./main < in > out",
             compiler);
    ck_assert_msg(runs(text), "%s", text);
}

#define ANSWER_ROWS                                 \
    "float in[MODEL_INPUTS], out[MODEL_OUTPUTS];\n" \
    "while (fread(in, sizeof in, 1, stdin))\n"      \
    "    model_predict(in, out), fwrite(out, sizeof out, 1, stdout);"

static const char *const networks[] = {every_node,
                                       "input 300\ndense 40 relu\ndense 10\n",
                                       "input 2\ndense 1\n",
                                       "input 3\nfourier 1\n",
                                       "input 2\nfourier 19\ndense 3\n",
                                       "input 2\nfourier 19 3\ndense 3\n",
                                       "input 1\nhash_grid 3 1 4 5\n",
                                       "input 2\nhash_grid 16 2 8 4 1.5\ndense 3\n",
                                       "input 4\nhash_grid 4 3 9 2 1.7\n",
                                       "input 3\ndropout 0.5\n",
                                       "input 3\ndense 3\nadd input\n"};

/* On inputs from -reach to reach. */
static void check_answers(const char *network, const char *compiler, float reach)
{
    enum { ROWS = 20 };
    snn_model *model = parsed(network);
    snn_predictor *predictor;
    float *inputs = random_floats(ROWS * snn_model_inputs(model), &(struct dice){3}), want[ROWS * 16];
    for (size_t i = 0; i < ROWS * snn_model_inputs(model); i++)
        inputs[i] *= reach;
    if (strstr(network, "hash_grid")) { /* whose first values are too small to tell by */
        float *table = random_floats(snn_model_layer_outputs(model, 0), &(struct dice){4});
        ASSERT_OK(snn_model_set_layer(model, 0, table, NULL));
        free(table);
    }
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, want));

    ASSERT_OK(snn_export_c(model, "model.c", NULL));
    test_write_file("in", inputs, ROWS * snn_model_inputs(model) * sizeof *inputs);
    run_exported(compiler, ANSWER_ROWS);
    size_t size;
    float *got = (void *)test_read_file("out", &size);
    ck_assert_uint_eq(size, ROWS * snn_model_outputs(model) * sizeof *got);
    for (size_t i = 0; i < size / sizeof *got; i++)
        ck_assert_float_eq_tol(got[i], want[i], 1e-5F * fmaxf(1, fabsf(want[i])));
    free(got);
    free(inputs);
    snn_predictor_free(predictor);
    snn_model_free(model);
}

TEST_EACH(exported_code_gives_the_librarys_answers, sizeof networks / sizeof *networks)
{
    check_answers(networks[_i], C_COMPILER, 1);
}

TEST_EACH(fine_grids_and_waves_get_the_librarys_coordinates_from_scaled_columns, 2)
{
    enum { ROWS = 200 };
    snn_model *model = parsed(_i ? "input 1\nfourier 14\ndense 1\n" : "input 1\nhash_grid 1 1 12 4000\n");
    float *inputs = random_floats(ROWS, &(struct dice){3}), want[ROWS];
    snn_dataset *data;
    snn_predictor *predictor;
    ASSERT_OK(snn_dataset_from_inputs(inputs, ROWS, 1, &data));
    ASSERT_OK(snn_model_fit_columns(model, data));
    float *table = random_floats(snn_model_parameters(model), &(struct dice){4});
    ASSERT_OK(snn_model_set_layer(model, 0, table, NULL));
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, inputs, ROWS, want));

    ASSERT_OK(snn_export_c(model, "model.c", NULL));
    test_write_file("in", inputs, ROWS * sizeof *inputs);
    run_exported(C_COMPILER, ANSWER_ROWS);
    float *got = (void *)test_read_file("out", NULL);
    for (size_t i = 0; i < ROWS; i++)
        ck_assert_float_eq_tol(got[i], want[i], 1e-5F);
    free(got);
    free(table);
    free(inputs);
    snn_predictor_free(predictor);
    snn_dataset_free(data);
    snn_model_free(model);
}

TEST_EACH(exported_layers_survive_fast_math, BUILDS - 1)
{
    const char *compiler = builds[_i + 1];
    require(compiler);
    check_answers(every_node, compiler, 1);
    check_answers("input 2\nhash_grid 16 2 8 4 1.5\ndense 3\n", compiler, 2);
    check_answers("input 2\nfourier 19 3\ndense 3\n", compiler, 1);
    check_answers("input 16\na: sigmoid\nsilu from input\nb: add a\ngelu_tanh from input\nadd b\n", compiler,
                  1000);
}

TEST_EACH(exported_code_encodes_raw_columns_and_takes_doubles_where_floats_would_not_do, BUILDS)
{
    require(builds[_i]);
    snn_model *model = table_model();
    ASSERT_OK(snn_export_c(model, "model.c", NULL));
    test_write_file("in", table_rows, sizeof table_rows);
    run_exported(builds[_i],
                 "double in[MODEL_INPUTS], out[2];\n"
                 "while (fread(in, sizeof in, 1, stdin)) {\n"
                 "    float narrow[] = {(float)in[0], (float)in[1], (float)in[2]}, answer;\n"
                 "    model_predict_f64(in, out), model_predict(narrow, &answer), out[1] = (double)answer;\n"
                 "    fwrite(out, sizeof out, 1, stdout);\n"
                 "}");
    double *got = (void *)test_read_file("out", NULL),
           *want = reference_outputs(model, table_inputs, TABLE_ROWS);
    for (size_t r = 0; r < TABLE_ROWS; r++)
        ck_assert_double_eq_tol(got[2 * r], 1000 + 50 * want[r], 1e-4);
    ck_assert_double_eq_tol(got[5], 1000 + 50 * want[2], 1e-4); /* the row that floats can hold */
    free(want);
    free(got);
    snn_model_free(model);
}

/* The first input is large, and its weights are denormal as halves. A file of halves rounds a norm's too. */
TEST_EACH(small_weights_give_the_answers_of_a_file_that_is_stripped_to_them, 2 * BUILDS)
{
    enum { INPUTS = 300, OUTPUTS = 4 };
    require(builds[_i / 2]);
    snn_model *model = parsed("input 300\ndense 20 no_bias relu\nlayer_norm\ndense 4 no_bias\n"), *stripped;
    snn_settings *settings;
    float *inputs = random_floats(INPUTS, &(struct dice){3}), ones[20], zeros[20] = {0};
    for (size_t i = 0; i < 20; i++)
        ones[i] = 1;
    ASSERT_OK(snn_model_set_layer(model, 1, ones, zeros));
    for (size_t unit = 0; unit < 20; unit++)
        model->member.tensors[TENSOR_WEIGHTS][unit * INPUTS] = 1e-6F * (float)unit;
    inputs[0] = 1e4F;
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, "weights", _i % 2 ? "int8" : "fp16"));
    ASSERT_OK(snn_model_save_stripped(model, "stripped.snn", settings));
    ASSERT_OK(snn_model_load("stripped.snn", &stripped));
    double *exact = reference_outputs(stripped, inputs, 1);

    ASSERT_OK(snn_export_c(model, "model.c", settings));
    test_write_file("in", inputs, INPUTS * sizeof *inputs);
    run_exported(builds[_i / 2], ANSWER_ROWS);
    float *got = (void *)test_read_file("out", NULL);
    for (size_t i = 0; i < OUTPUTS; i++)
        ck_assert_double_eq_tol(got[i], exact[i], 1e-5);
    free(got);
    free(exact);
    free(inputs);
    snn_settings_free(settings);
    snn_model_free(stripped);
    snn_model_free(model);
}

TEST(a_weight_that_fp16_cannot_hold_stays_a_float)
{
    snn_model *model = parsed("input 1\ndense 1\n");
    snn_settings *settings;
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, "weights", "fp16"));
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){70000}, NULL));
    ASSERT_OK(snn_export_c(model, "model.c", settings));
    ck_assert(runs("grep -q 70000.0f model.c"));
    snn_settings_free(settings);
    snn_model_free(model);
}

TEST(like_columns_share_a_scaling_and_others_keep_their_own)
{
    static const struct column_op ops[] = {
        {COLUMN_OP_SCALE, 0, 0, 1, 2, 0.5, .fill = 4}, {COLUMN_OP_SCALE, 1, 1, 1, 2, 0.5, .fill = 4},
        {COLUMN_OP_SCALE, 2, 2, 1, 2, 0.5, .fill = 4}, {COLUMN_OP_SCALE, 3, 3, 1, 2, 0.5, .fill = 6},
        {COLUMN_OP_SCALE, 3, 4, 1, 2, 0.5, .fill = 6},
    };
    static const float row[] = {8, NAN, 0, NAN}, want[] = {3, 1, -1, 2, 2};
    snn_model *model = parsed("input 5\ndropout 0.5\n");
    model->schema = (struct schema){
        .column_count = 4, .op_count = 5, .feature_count = 5, .ops = snni_duplicate(ops, 5, sizeof *ops)};
    ASSERT_OK(snn_export_c(model, "model.c", NULL));
    ck_assert(runs("test $(grep -c '{encode_scale,' model.c) = 3"));
    test_write_file("in", row, sizeof row);
    run_exported(C_COMPILER, ANSWER_ROWS);
    char *got = test_read_file("out", NULL);
    ck_assert_mem_eq(got, want, sizeof want);
    free(got);
    snn_model_free(model);
}

TEST(the_users_names_come_back_byte_for_byte)
{
    snn_model *model = table_model();
    ASSERT_OK(snn_export_c(model, "model.c", NULL));
    test_write_text("in", "");
    run_exported(
        C_COMPILER,
        "printf(\"%s|%s|%s|%s|%s|%d\", model_input_names[0], model_input_names[2], model_categories[1][0],\n"
        "       model_categories[1][1], model_target_names[0], !model_categories[0] && "
        "!model_categories[1][2]);");
    char *printed = test_read_file("out", NULL);
    ck_assert_str_eq(printed, "time */ ?\?/|%s $ @|r\xc3\xb6t|\"blue\"\\\n|price|1");
    free(printed);
    snn_model_free(model);
}

static const char *const compilers[] = {
    "gcc -std=c99", "clang -std=c99", "g++ -x c++",
    "arm-none-eabi-gcc -std=c99 -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"};

TEST_EACH(exported_code_compiles_without_a_warning, sizeof compilers / sizeof *compilers)
{
    require(compilers[_i]);
    char command[512];
    snn_model *table = table_model(), *deep = parsed(every_node);
    deep->member.tensors[TENSOR_WEIGHTS][0] = -INFINITY;
    deep->member.tensors[TENSOR_WEIGHTS][1] = 1e-44F;
    ASSERT_OK(snn_export_c(table, "table.c", NULL));
    ASSERT_OK(snn_export_c(deep, "deep.c", NULL));
    snprintf(command, sizeof command, "%s -O2" STRICT "-c table.c deep.c", compilers[_i]);
    ck_assert_msg(runs(command), "%s", command);
    snn_model_free(deep);
    snn_model_free(table);
}

TEST(symbols_are_named_after_the_file)
{
    static const char *const names[][3] = {{"./my net-v2.c", "my net-v2.h", "void my_net_v2_predict("},
                                           {"2.c", "2.h", "#define MODEL_2_INPUTS 1"},
                                           {"\xc3\xa9.c", "\xc3\xa9.h", "void model_predict("}};
    snn_model *model = parsed("input 1\ndense 1\n");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ASSERT_OK(snn_export_c(model, names[i][0], NULL));
        char *header = test_read_file(names[i][1], NULL);
        ck_assert_msg(strstr(header, names[i][2]), "%s", header);
        free(header);
    }
    ASSERT_FAILS(snn_export_c(model, "model.txt", NULL), SNN_ERROR_ARGUMENT, "such as model.c");
    ASSERT_FAILS(snn_export_c(model, "a\"b.c", NULL), SNN_ERROR_ARGUMENT, "#include");
    ASSERT_FAILS(snn_export_c(model, "nowhere/model.c", NULL), SNN_ERROR_IO, "nowhere");
    snn_model_free(model);
}
