/* Scripts that were written for a release still find their flags, settings and JSON keys. Lists only grow. */
#include "tests/release/kept.h"

/* Steps through a list of words with spaces between them. */
static bool next_word(const char **list, char word[static 32])
{
    int length = 0;
    const bool more = sscanf(*list, "%31s%n", word, &length) == 1;
    *list += length;
    return more;
}

#define ALWAYS "-h --help -q --quiet --json "
#define OUTPUT "-o --output "
#define TABLE                                                                                            \
    "--target --drop --categorical --weight --labels --task --header --no-header --delimiter --decimal " \
    "--dates --missing --encoding "
#define RECIPE                                                                                            \
    "--loss --optimizer --lr --batch --epochs --momentum --weight-decay --schedule --patience --holdout " \
    "--scale --shuffle --last-batch --class-weights --seed --precision "
#define RUN                                                                                         \
    "--device --threads --memory --strategy --debug --variant --tile --fuse --replay --round-trip " \
    "--instructions "
#define TRAINING     \
    TABLE RECIPE RUN \
        "--data --valid --report --hidden --activation --dropout --from-scratch --checkpoint-every "

static const char *const flags[][2] = {
    {"snnc convert", ALWAYS OUTPUT TABLE},
    {"snnc compile", ALWAYS OUTPUT "--force"},
    {"snnc inspect", ALWAYS TABLE},
    {"snnc strip", ALWAYS OUTPUT "--force --weights"},
    {"snnc import", ALWAYS OUTPUT RECIPE "--force --task --activation --select --layout --order"},
    {"snnc export", ALWAYS OUTPUT},
    {"snnrun train", ALWAYS TRAINING "--autotune"},
    {"snnrun sweep", ALWAYS TRAINING "--try"},
    {"snnrun predict", ALWAYS OUTPUT TABLE RUN
     "--autotune --data --probabilities --raw --keep --row-number --as --precision --spreadsheet --bad-rows"},
    {"snnrun eval", ALWAYS TABLE RUN "--autotune --data --report"},
    {"snnrun plan", ALWAYS RECIPE RUN "--autotune"},
    {"snnrun profile", ALWAYS RECIPE RUN "--autotune"},
    {"snnrun bench",
     ALWAYS RECIPE RUN "--autotune --widths --rows --models --predict --on-device --activation --dropout"},
    {"snnrun devices", ALWAYS},
};

/* The help lists a command's flags from the table that parses them. */
TEST_EACH(commands_keep_their_flags, COUNT_OF(flags))
{
    const char *listed =
        run("%s --help | grep -oE '^  (-., )?--[^ ]+' | sed 's/\\[no-\\]//' | tr ',\\n' '  '", flags[_i][0])
            .out;
    char flag[32], whole[40];
    for (const char *list = flags[_i][1]; next_word(&list, flag);) {
        snprintf(whole, sizeof whole, " %s ", flag);
        ck_assert_msg(strstr(listed, whole), "%s lacks %s", flags[_i][0], flag);
    }
}
END_TEST

/* A name, then values that it takes. For a recipe the first is what a file means that leaves it out. */
/* clang-format off */
static const char *const recipe[] = {
    "loss auto mse cross_entropy binary_cross_entropy huber", "optimizer adam sgd adamw", "lr 0.001 1e-4",
    "batch 64", "epochs 10", "momentum 0 0.9", "weight-decay 0 0.01", "schedule constant cosine plateau",
    "patience 0 5", "holdout 0 0.1", "scale auto standard none", "shuffle on off", "last-batch keep drop",
    "class-weights none balanced", "seed 1 0 18446744073709551615", "precision fp32 tf32 bf16 fp16",
};
static const char *const others[] = {
    "target none first last 2-5,a", "drop none a", "categorical a", "weight a", "labels a.idx",
    "task auto classify regress", "header on off", "no-header on off", "delimiter ; tab space", "decimal . ,",
    "dates auto day-first month-first", "missing auto ?,-999", "encoding windows-1252", "bad-rows fail blank",
    "select 2 name", "layout auto out-in in-out", "order a,b",
    "hidden none 320x160 320,160", "dropout 0.1",
    "activation identity relu tanh sigmoid leaky_relu elu gelu gelu_tanh silu",
    "device auto cpu cuda cuda:1", "threads 0 4", "memory auto 500M 2G", "from-scratch on off",
    "checkpoint-every 0.5", "strategy auto", "autotune on off", "debug on off",
    "variant 0", "tile 0", "fuse on off", "replay on off", "round-trip on off", "instructions auto",
};
/* clang-format on */

static void assert_taken(const char *list)
{
    snn_settings *settings = NULL;
    ASSERT_OK(snn_settings_create(&settings));
    char name[32], value[32];
    for (next_word(&list, name); next_word(&list, value);)
        ASSERT_OK(snn_settings_set(settings, name, value));
    snn_settings_free(settings);
}

TEST(settings_keep_their_names_and_values)
{
    for (size_t i = 0; i < COUNT_OF(recipe); i++)
        assert_taken(recipe[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_taken(others[i]);
}
END_TEST

TEST(a_recipe_keeps_its_defaults)
{
    for (size_t i = 0; i < COUNT_OF(recipe); i++) {
        char name[32], first[32], value[32];
        const char *list = recipe[i];
        ck_assert(next_word(&list, name) && next_word(&list, first));
        ASSERT_OK(snn_settings_get(NULL, name, value, sizeof value));
        ck_assert_str_eq(value, first);
    }
}
END_TEST

/* After a key may stand how its value begins: ":[" for a list, ":{" for an object, ":'" for text. */
#define DATA                                                                                          \
    "file:' rows inputs targets task:' classes:[ columns:[ name:' kind:' role:' reason:' categories " \
    "missing "
#define PLAN "device:' device_description:' strategy:' precision:' batch arena_bytes "
#define STAGES "stages:[ work:' geometry:' reasons:[ "
#define BENCH "snnrun bench --widths 4x3x2 --rows 8 "

static const char *const keys[][2] = {
    {"snnc convert homes.csv", DATA},
    {"snnc inspect kinds.snnd", DATA "task:'classify' kind:'number' kind:'date' kind:'category' "
                                     "kind:'boolean' role:'input' role:'target' role:'dropped'"},
    {"snnc inspect rents.snnd", "task:'regress' role:'weight'"},
    {"snnc inspect kinds.snn",
     "file:' inputs targets outputs parameters epochs_done finished:false weights_crc32 task:'classify' "
     "classes:[ "
     "input_names:[ target_names:[ net:' best:{ epoch loss valid_loss valid_accuracy"},
    {"snnc compile layers.net -o new.snn", "file:' written:true"},
    {"snnrun train kinds.snn", "epoch loss seconds valid_loss valid_accuracy"},
    {"snnrun train layers.snn", "valid_r2"},
    {"snnc strip kinds.snn -o stripped.snn", "file:' written:true"},
    {"snnc export kinds.snn -o exported.c", "file:' written:true"},
    {"snnrun sweep new.snn --data rents.snnd --try lr=0.01,1e9 --optimizer sgd --hidden 4 --epochs 9 "
     "--holdout 0.25",
     "rank lr state:'finished' state:'diverged' epochs_done epoch train_loss valid_loss valid_r2 file:' "
     "reason:'"},
    {"snnrun predict kinds.snn --data homes.csv --probabilities", "kind:' p_flat"},
    {"snnrun eval bars.snn --data bars.snnd",
     "rows loss accuracy baseline_accuracy auc unknown_rows classes:[ precision:[ recall:[ confusion:[["},
    {"snnrun eval layers.snn --data rents.snnd", "rows loss mse r2 rmse mae baseline_rmse baseline_mae"},
    {"snnrun plan kinds.snn", PLAN STAGES},
    {"snnrun profile kinds.snn", PLAN STAGES "us_per_step us"},
    {BENCH "--loss ce", PLAN "us_per_step rows_per_second"},
    {BENCH "--predict", PLAN "us_per_call rows_per_second"},
    {"snnrun devices", "device:'cpu' usable:true description:'"},
};

TEST_EACH(json_keeps_its_keys, COUNT_OF(keys))
{
    fetch_kept_files();
    run("%s --json >json", keys[_i][0]);
    const char *json = run("tr -d ' ' <json | tr '\"' \"'\"").out;
    char key[32], wanted[40];
    for (const char *list = keys[_i][1]; next_word(&list, key);) {
        const int length = (int)strcspn(key, ":");
        snprintf(wanted, sizeof wanted, "'%.*s':%s", length, key, key[length] ? key + length + 1 : "");
        ASSERT_HAS(json, wanted);
    }
}
END_TEST
