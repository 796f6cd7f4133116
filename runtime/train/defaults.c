/* One rule from a dataset's size and kind to networks and their recipes. Its scores are in
 * docs/internals/benchmarks.md. */
#include "runtime/train/defaults.h"

#include "format/base/numeric.h"
#include "format/dataset/dataset.h"
#include "runtime/input/targets.h"
#include "runtime/train/fit.h"

/* A network, and how it is trained. */
struct style {
    struct shape_settings shape;
    uint32_t bins;
    double rate;  /* of Adam and AdamW; 0 for the optimizer's own */
    double decay; /* of AdamW; 0 for one that suits the number of rows */
    double least_decay;
};

/* How long and in what steps. */
struct pace {
    uint32_t steps; /* that a run takes, as far as these limits allow: */
    uint32_t least_epochs, most_epochs;
    uint32_t most_epoch_steps; /* beyond which batches grow */
    double beta2, average;     /* 0 leaves them as they are */
};

/* A table's members take these styles in turn. They were chosen on the benchmarks' real tables, where
 * unlike networks averaged better than the best one did with itself. */
enum { TABLE_MEMBERS = 8 };
static const struct style table_styles[] = {
    {{.hidden = {2, {128, 128}}, .activation = SNN_RELU, .dropout = 0.02}, .bins = 48, .rate = 0.008},
    {{.hidden = {3, {128, 128, 128}}, .activation = SNN_GELU, .dropout = 0.05}, .bins = 16, .rate = 0.006},
};
static const struct pace table_pace = {.steps = 3000,
                                       .least_epochs = 8,
                                       .most_epochs = 60,
                                       .most_epoch_steps = 512,
                                       .beta2 = 0.95,
                                       .average = 0.98};

/* On the validation rows of MNIST and Fashion-MNIST, more decay and less dropout than the plain style's gave
 * a loss that is lower by a quarter and by a fifteenth. */
static const struct style picture_style = {
    {.hidden = {2, {256, 128}}, .activation = SNN_RELU, .dropout = 0.05}, .least_decay = 0.1};

/* For a program's arrays and a shape that is given; the pace is that of pictures too. The steps are enough to
 * anneal on 60,000 images, and take seconds on a CPU. */
static const struct style plain_style = {{.hidden = {2, {256, 128}}, .activation = SNN_RELU, .dropout = 0.1},
                                         .bins = 0};
static const struct pace plain_pace = {
    .steps = 12000, .least_epochs = 10, .most_epochs = 100, .most_epoch_steps = 4096};

/* With few units or none, each weight has far to go, and the usual rate and decay do not let it get there. */
enum { FEW_UNITS = 8 };
static const double NARROW_RATE = 0.03;

/* A run on very few rows takes as many epochs as give this many steps, or it would learn nothing. */
enum { MIN_RUN_STEPS = 400 };

/* Weight decay is a prior, which counts for more the fewer the rows: this many, divided by them. */
static const double DECAY_ROWS = 500, MIN_DECAY = 0.01, MAX_DECAY = 0.5;

/* Small tables get small batches, so that an epoch still has some steps; large ones keep the run short. */
enum { MIN_BATCH = 32, USUAL_BATCH = 128, MAX_BATCH = 1024, MIN_EPOCH_STEPS = 32 };

/* With fewer rows, validation costs more than its verdict is worth. */
enum { MIN_ROWS_TO_HOLD_OUT = 50, MIN_PATIENCE = 10 };
static const double HOLDOUT = 0.1;

/* ---- Members ---- */

static bool is_shape_given(const snn_settings *settings)
{
    return snni_setting_given(settings, "hidden") || snni_setting_given(settings, "activation") ||
           snni_setting_given(settings, "dropout");
}

uint32_t snni_members_asked(const snn_settings *settings, uint32_t usual)
{
    return settings->shape.members ? settings->shape.members : is_shape_given(settings) ? 1 : usual;
}

snn_settings snni_member_settings(const snn_settings *settings, uint32_t member)
{
    snn_settings own = *settings;
    own.recipe.seed = snni_member_seed(own.recipe.seed, member);
    if (member)
        own.notify = NULL;
    return own;
}

void snni_deal_folds(snn_model *model, const snn_dataset *data, const snn_settings *settings)
{
    const bool validates = data->rows >= MIN_ROWS_TO_HOLD_OUT,
               given = snni_setting_given(settings, "holdout");
    const uint32_t folds = model->other_count && validates && !given && !data->time ? member_count(model) : 0;
    for (uint32_t i = 0; i < member_count(model); i++) {
        struct member *member = &member_at(model, i)->member;
        member->fold = folds ? i : 0;
        member->folds = folds;
        member->recipe.holdout = given       ? settings->recipe.holdout
                                 : folds     ? 1.0 / folds
                                 : validates ? HOLDOUT
                                             : 0;
    }
}

/* ---- Recipes ---- */

bool snni_has_default_rate(const struct recipe *recipe)
{
    for (size_t i = 0; i < COUNT_OF(table_styles); i++)
        if (recipe->bins && recipe->lr == table_styles[i].rate)
            return true;
    return recipe->lr == NARROW_RATE || recipe->lr == snni_optimizer_type(recipe->optimizer)->rate;
}

static bool is_narrow(const struct shape_settings *shape)
{
    bool narrow = true;
    for (uint32_t i = 0; i < shape->hidden.count; i++)
        narrow &= shape->hidden.at[i] < FEW_UNITS;
    return narrow;
}

static uint32_t default_batch(size_t rows, const struct pace *pace)
{
    size_t batch = USUAL_BATCH;
    while (batch > MIN_BATCH && rows / batch < MIN_EPOCH_STEPS)
        batch /= 2;
    while (batch < MAX_BATCH && rows / batch > pace->most_epoch_steps)
        batch *= 2;
    return (uint32_t)batch;
}

static uint32_t default_epochs(size_t rows, const struct recipe *recipe, const struct pace *pace)
{
    const size_t epoch_steps = divide_up(rows - (size_t)(recipe->holdout * (double)rows), recipe->batch);
    const size_t most = larger(pace->most_epochs, MIN_RUN_STEPS / epoch_steps);
    return (uint32_t)larger(pace->least_epochs, smaller(most, divide_up(pace->steps, epoch_steps)));
}

/* On pictures the loss turns up long before the accuracy stops rising, so it must not choose the epoch. */
static uint32_t default_patience(const snn_dataset *data, const struct recipe *recipe)
{
    const bool loss_misleads = data->image && data->task == SNN_TASK_CLASSIFY &&
                               recipe->holdout * (double)data->rows < MIN_ROWS_TO_JUDGE_ACCURACY;
    return recipe->holdout > 0 && !loss_misleads ? (uint32_t)larger(MIN_PATIENCE, recipe->epochs / 2) : 0;
}

/* Each default that depends on another setting follows what the user gave for that. */
static void default_recipe(const snn_dataset *data, const struct style *style, const struct pace *pace,
                           const snn_settings *settings, struct recipe *recipe)
{
    const size_t rows = data->rows;
    recipe->optimizer = SNN_ADAMW;
    recipe->schedule = SCHEDULE_COSINE;
    recipe->batch = default_batch(rows, pace);
    recipe->bins = style->bins;
    recipe->average = pace->average;
    snni_recipe_apply(recipe, settings);

    const struct optimizer_type *optimizer = snni_optimizer_type(recipe->optimizer);
    const bool adapts = optimizer->moments != MOMENTS_VELOCITY;
    const double prior = fmin(fmax(round(100 * DECAY_ROWS / (double)rows) / 100, MIN_DECAY), MAX_DECAY);
    const double decay = style->decay ? style->decay : fmax(prior, style->least_decay);
    recipe->lr = adapts && style->rate ? style->rate : optimizer->rate;
    recipe->beta2 = pace->beta2 ? pace->beta2 : recipe->beta2;
    recipe->weight_decay = optimizer->decouples_decay ? decay : 0;
    recipe->epochs = default_epochs(rows, recipe, pace);
    recipe->patience = default_patience(data, recipe);
    snni_recipe_apply(recipe, settings);
}

/* The code in the middle has a third as many units as there are columns. ELUs there cannot die. */
static struct style autoencoder_style(size_t columns)
{
    enum { LEAST_WIDTH = 64, MOST_WIDTH = 256, MOST_CODE = 32 };
    const uint32_t width = (uint32_t)smaller(larger(4 * columns, LEAST_WIDTH), MOST_WIDTH);
    const uint32_t code = (uint32_t)smaller(divide_up(columns, 3), MOST_CODE);
    return (struct style){.shape = {.hidden = {3, {width, code, width}}, .activation = SNN_ELU}};
}

static snn_status make_members(const snn_dataset *data, const snn_settings *settings, snn_model *model)
{
    const bool reconstructs = data->task == SNN_TASK_RECONSTRUCT;
    const bool table = !reconstructs && !data->image && !data->columns.arrays && !is_shape_given(settings);
    struct recipe first = model->member.recipe;
    TRY(snni_default_loss(data, settings, &first.loss));
    TRY(snni_model_add_members(model, snni_members_asked(settings, table ? TABLE_MEMBERS : 1)));
    for (uint32_t i = 0; i < member_count(model); i++)
        member_at(model, i)->member.recipe = first;
    snni_deal_folds(model, data, settings);

    for (uint32_t i = 0; i < member_count(model); i++) {
        snn_model *one = member_at(model, i);
        struct recipe *recipe = &one->member.recipe;
        struct style style = table ? table_styles[i % COUNT_OF(table_styles)]
                             : data->image && !is_shape_given(settings) ? picture_style
                                                                        : plain_style;
        if (reconstructs)
            style = autoencoder_style(data->inputs);
        snni_shape_apply(&style.shape, settings);
        if (is_narrow(&style.shape) && !data->image)
            style = (struct style){style.shape, .rate = NARROW_RATE, .decay = MIN_DECAY};
        default_recipe(data, &style, table ? &table_pace : &plain_pace, settings, recipe);
        recipe->seed = snni_member_seed(recipe->seed, i);
        snni_shape_graph(&style.shape, data->task, recipe->loss, &one->member.graph);
        one->auto_inputs = one->auto_outputs = true;
    }
    return SNN_OK;
}

snn_status snni_default_model(const snn_dataset *data, const snn_settings *settings, snn_model **model)
{
    TRY(snni_model_new(model));
    return snni_model_deliver(make_members(data, settings, *model), model);
}
