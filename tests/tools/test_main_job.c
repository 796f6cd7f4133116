/* Convert, train and predict as they are typed, and the other commands on the files that they leave. */
#include <stdlib.h>

#include "tests/tools/shell.h"

#define SMALL_NET "input 2\ndense 8 relu\ndense 3 softmax\nloss cross_entropy\nlr 0.02\nepochs 3\n"

TEST(the_three_commands_need_no_flags)
{
    write_classes("pets.csv", "ant", "bee", "cat");
    const struct result converted = run("snnc convert pets.csv");
    ASSERT_HAS(converted.out, "pets.snnd: 240 rows of 2 inputs");
    ASSERT_HAS(converted.out, "3 classes: ant, bee, cat");
    ASSERT_HAS(converted.err, "--target");

    const struct result trained = run("snnrun train model.snn");
    ck_assert_str_eq(trained.out, "");
    ASSERT_HAS(trained.err, "to predict \"label\"");

    test_write_text("new.csv", "-0.8,0.5\n0.7,-0.9\n0.6,0.8\n");
    ck_assert_str_eq(run("snnrun predict < new.csv").out, "ant\nbee\ncat\n");
}
END_TEST

TEST(a_compiled_network_learns_the_digits)
{
    run("snnc compile " SOURCE_DIR "/models/mnist.net && snnc convert " SOURCE_DIR
        "/models/mnist_train.csv.gz");
    ck_assert_double_eq(inspected("mnist.snn", "parameters"), 785 * 320 + 321 * 160 + 161 * 10);
    run("snnrun train mnist.snn --epochs 1 --lr 0.1");
    const char *scores =
        run("snnrun eval mnist.snn --json --data " SOURCE_DIR "/models/mnist_test.csv.gz").out;
    ck_assert_double_gt(json_value(scores, "accuracy"), 0.75);
}
END_TEST

TEST(the_default_model_of_the_sample_digits_is_not_stopped_by_its_loss)
{
    run("snnrun train digits.snn --quiet --data " SOURCE_DIR "/models/mnist_train.csv.gz");
    const char *scores =
        run("snnrun eval digits.snn --json --data " SOURCE_DIR "/models/mnist_test.csv.gz").out;
    ck_assert_double_ge(json_value(scores, "accuracy"), 0.955);
}
END_TEST

TEST(new_files_are_named_after_their_source_and_go_into_the_current_folder)
{
    write_prices("prices.csv");
    run("mkdir far here && gzip -c prices.csv > far/a.b.csv.gz && cp prices.csv far/a.test && cd here && "
        "snnc convert ../far/a.b.csv.gz && snnc convert ../far/a.test && snnc convert - < ../prices.csv");
    ck_assert_str_eq(run("LC_ALL=C ls -A here").out, "a.b.snnd\na.test.snnd\ndata.snnd\n");
}
END_TEST

TEST(inspect_describes_data)
{
    write_classes("numbers.csv", "10", "9", "-1");
    const char *json =
        run("snnc convert numbers.csv --quiet && snnc inspect numbers.snnd --json --quiet").out;
    ASSERT_HAS(json, "\"rows\": 240, \"inputs\": 2");
    ASSERT_HAS(json, "\"task\": \"classify\", \"classes\": [\"-1\", \"9\", \"10\"]");
    ck_assert_uint_eq(count_lines(json), 1);
}
END_TEST

TEST(convert_says_what_it_dropped)
{
    write_classes("pets.csv", "ant", "bee", "cat");
    const char *text = run("awk '{print (NR == 1 ? \"id\" : NR) \",\" $0}' pets.csv | snnc convert -").out;
    ASSERT_HAS(text, "  id  ");
    ASSERT_HAS(text, "dropped: ");
}
END_TEST

TEST(training_prints_one_object_for_each_epoch_and_nothing_after)
{
    write_prices("prices.csv");
    const struct result result = run("snnrun train model.snn --data prices.csv --json --holdout 0.2 " QUICK);
    ck_assert_str_eq(result.err, "");
    ck_assert_uint_eq(count_lines(result.out), 40);
    int epoch = 1;
    for (const char *line = result.out; *line; line = strchr(line, '\n') + 1, epoch++) {
        ck_assert_double_eq(json_value(line, "epoch"), epoch);
        ck_assert_double_gt(json_value(line, "loss"), 0);
        ck_assert_double_ge(json_value(line, "seconds"), 0);
        ck_assert_double_gt(json_value(line, "valid_loss"), 0);
        ck_assert_double_le(json_value(line, "valid_r2"), 1);
    }
}
END_TEST

TEST(many_short_epochs_print_few_lines)
{
    write_prices("prices.csv");
    const char *text =
        run("snnrun train model.snn --data prices.csv --hidden 2 --epochs 900 --patience 0").err;
    ASSERT_HAS(text, "epoch   1/900");
    ASSERT_HAS(text, "epoch 900/900");
    ck_assert_uint_lt(count_lines(text), 60);
}
END_TEST

TEST(eval_counts_what_a_classifier_gets_wrong)
{
    train_pets();
    test_write_text("test.csv", "a,b,label\n-0.8,0.5,ant\n0.7,-0.9,bee\n0.6,0.8,cat\n0.7,0.7,bee\n");
    const char *json = run("snnrun eval --data test.csv --json").out;
    ck_assert_double_eq(json_value(json, "rows"), 4);
    ck_assert_double_eq(json_value(json, "accuracy"), 0.75);
    ASSERT_HAS(json, "\"precision\": [1, 1, 0.5], \"recall\": [1, 0.5, 1]");
    ASSERT_HAS(json, "\"confusion\": [[1, 0, 0], [0, 1, 1], [0, 0, 1]]");

    const char *text = run("snnrun eval --data test.csv").out;
    ASSERT_HAS(text, "75.00%");
    ASSERT_HAS(text, "guessing the commonest class");
    ASSERT_HAS(text, "bee       2    100.00%   50.00%\n");
}
END_TEST

TEST(eval_scores_a_regression_in_its_own_units)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv " QUICK);
    run("awk -F, -v OFS=, 'NR > 1 {$3 += 100} 1' prices.csv > dearer.csv");
    ck_assert_double_gt(json_value(run("snnrun eval --data prices.csv --json").out, "r2"), 0.99);
    ck_assert_double_eq_tol(json_value(run("snnrun eval --data dearer.csv --json").out, "mse"), 1e4, 1e3);
    ASSERT_HAS(run("snnrun eval --data prices.csv").out, "guessing the mean");
}
END_TEST

TEST(compile_can_be_run_again_and_spares_trained_weights)
{
    write_classes("pets.csv", "ant", "bee", "cat");
    test_write_text("model.net", SMALL_NET);
    run("snnc compile model.net && snnrun train model.snn --data pets.csv && cp model.snn trained");
    ASSERT_HAS(run("snnc compile model.net").err, "stays as it is");

    test_write_text("model.net", SMALL_NET "batch 7\n");
    assert_refused("snnc compile model.net", 1, "--force");
    run("cmp model.snn trained && snnc compile model.net --force");
    ck_assert_double_eq(inspected("model.snn", "epochs_done"), 0);
}
END_TEST

TEST(a_stripped_model_is_smaller_and_answers_alike)
{
    train_pets();
    run("snnc strip model.snn -o small.snn && snnc strip model.snn -o half.snn --weights fp16");
    ck_assert_double_eq(inspected("small.snn", "weights_crc32"), inspected("model.snn", "weights_crc32"));
    run("test $(wc -c < half.snn) -lt $(wc -c < small.snn) -a $(wc -c < small.snn) -lt $(wc -c < model.snn)");
    run("snnrun predict < pets.csv > want && snnrun predict half.snn < pets.csv | cmp - want");
}
END_TEST

TEST(an_int8_model_with_members_is_scored_explained_and_trained_further)
{
    write_prices("prices.csv");
    run("snnrun train model.snn --data prices.csv --members 2 --hidden 64x64 --epochs 5 --lr 0.01 --quiet");
    run("snnc strip model.snn -o small.snn --weights int8");
    ck_assert_double_eq(inspected("small.snn", "int8_weights"), 2 * (2 * 64 + 64 * 64 + 64));
    ASSERT_HAS(run("snnc inspect small.snn").out, "8,576 weights");
    const double before = json_value(run("snnrun eval model.snn --data prices.csv --json").out, "rmse");
    ck_assert_double_eq_tol(json_value(run("snnrun eval small.snn --data prices.csv --json").out, "rmse"),
                            before, 0.05 * before);
    ASSERT_HAS(run("snnrun explain small.snn --data prices.csv --json | head -1").out, "\"a\"");
    ASSERT_HAS(run("snnrun predict small.snn --data prices.csv --interval 0.9").out, "high");
    run("snnrun train small.snn --data prices.csv --epochs 2 --quiet");
    ck_assert_double_eq(inspected("small.snn", "int8_weights"), 0);
}
END_TEST

TEST(plan_and_profile_show_the_stages)
{
    test_write_text("model.net", SMALL_NET);
    run("snnc compile model.net");
    ASSERT_HAS(run("snnrun plan model.snn --device cpu --batch 48").out, "batches of 48");
    ck_assert_double_gt(json_value(run("snnrun plan model.snn --device cpu --json").out, "arena_bytes"), 0);
    ASSERT_HAS(run("snnrun profile model.snn --device cpu").out, "A whole step takes");
    ASSERT_HAS(run("snnrun devices --json").out, "{\"device\": \"cpu\", \"usable\": true");
}
END_TEST

TEST(bench_times_training_and_prediction)
{
    const char *json = run("snnrun bench --widths 9x7x5x3 --loss ce --rows 64 --batch 16 --activation tanh "
                           "--dropout 0.1 --device cpu --json")
                           .out;
    ck_assert_double_gt(json_value(json, "us_per_step"), 0);
    ck_assert_double_gt(json_value(json, "arena_bytes"), 0);
    ck_assert_double_eq(json_value(json, "batch"), 16);
    ASSERT_HAS(json, "\"device\": \"cpu\"");
    ASSERT_HAS(json, "\"precision\": \"fp32\"");
    ASSERT_HAS(json, "\"strategy\": \"");
    ck_assert_double_gt(json_value(run("snnrun bench --widths 4x2 --predict --json").out, "us_per_call"), 0);
}
END_TEST

TEST(bench_times_a_model_by_its_own_recipe_and_leaves_it_as_it_was)
{
    run("printf 'input 5\\nh: dense 8 gelu\\nlayer_norm\\nadd h\\ndense 2\\nbatch 12\\n' > r.net");
    run("snnc compile r.net && cp r.snn before");
    const char *json = run("snnrun bench r.snn --rows 48 --device cpu --json").out;
    ck_assert_double_gt(json_value(json, "us_per_step"), 0);
    ck_assert_double_eq(json_value(json, "batch"), 12);
    ck_assert_double_gt(json_value(run("snnrun bench r.snn --predict --json").out, "us_per_call"), 0);
    run("cmp r.snn before");
}
END_TEST

TEST(a_model_goes_out_and_comes_back)
{
    train_pets();
    run("snnc export model.snn pets.c && grep -q pets_predict pets.h");
    const struct result exported = attempt("snnc export model.snn -o pets.onnx");
    if (exported.status != 0) {
        ASSERT_HAS(exported.err, "built without ONNX");
        test_skip("this snnc has no ONNX");
    }
    run("snnc import pets.onnx && snnrun predict < pets.csv | tail -n +2 > want");
    run("cut -d, -f1,2 pets.csv | snnrun predict pets.snn | tail -n +2 | cmp - want");
    ASSERT_HAS(run("snnc import pets.onnx").err, "stays as it is");
    assert_refused("snnc import pets.onnx -q -o model.snn", 1, "--force");
    assert_refused("snnc export model.snn -o pets.pt", 2, ".safetensors");
}
END_TEST
