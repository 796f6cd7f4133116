/* The table of settings. It drives the C calls, the tools' flags and help, .net files and model files. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/base/words.h"
#include "format/model/setting_table.h"
#include "format/os/resources.h"

enum {
    MAX_EPOCHS = 1000000000,
    MAX_BATCH = 1 << 24,
    MAX_THREADS = 1024,
    MAX_VARIANT = 4096,
    MAX_TILE = 4096
};

static const snn_settings defaults = {
    .recipe = {.optimizer = SNN_ADAM,
               .epochs = 10,
               .batch = 64,
               .seed = 1,
               .lr = 0.001,
               .beta1 = 0.9,
               .beta2 = 0.999,
               .epsilon = 1e-8,
               .shuffle = true},
    .shape.activation = SNN_RELU,
    .run = {.threads = 1, .checkpoint_every = 30},
    .plan = {.fuse = true, .replay = true},
};

#define FIELD(kind, field) VALUE_##kind, offsetof(snn_settings, field), sizeof defaults.field
#define VALUE(kind, field) FIELD(kind, field), .least = 0
#define COUNT(field, from, to) FIELD(COUNT, field), .least = (from), .most = (to)

/* clang-format off */
static const struct setting table[] = {
    {{"target", SNN_SETTING_TABLE, "COLS|none", NULL, "the columns to predict"},
     VALUE(TEXT, table.target)},
    {{"drop", SNN_SETTING_TABLE, "COLS", NULL, "columns to leave out"},
     VALUE(TEXT, table.drop)},
    {{"categorical", SNN_SETTING_TABLE, "COLS", NULL, "columns that hold categories, even if numbered"},
     VALUE(TEXT, table.categorical)},
    {{"weight", SNN_SETTING_TABLE, "COL", NULL, "the column that says how much each row counts"},
     VALUE(TEXT, table.weight)},
    {{"group", SNN_SETTING_TABLE, "COL", NULL, "rows that agree in this column are validated together"},
     VALUE(TEXT, table.group)},
    {{"time", SNN_SETTING_TABLE, "COL", NULL, "validation takes the rows that are latest in this column"},
     VALUE(TEXT, table.time)},
    {{"labels", SNN_SETTING_TABLE, "FILE", NULL, "the labels that go with an IDX or NPY file"},
     VALUE(TEXT, table.labels)},
    {{"task", SNN_SETTING_TABLE, "auto|classify|regress|reconstruct", "auto",
      "whether to predict classes, numbers, or the inputs themselves"},
     VALUE(CHOICE, table.task)},
    {{"header", SNN_SETTING_TABLE, NULL, NULL, "the first line names the columns"},
     VALUE(TOGGLE, table.header)},
    {{"no-header", SNN_SETTING_TABLE, NULL, NULL, "the first line is a row like the others"},
     VALUE(OPPOSITE, table.header)},
    {{"delimiter", SNN_SETTING_TABLE, "C", NULL, "what parts the cells: a character, tab or space"},
     VALUE(CHARACTER, table.delimiter)},
    {{"decimal", SNN_SETTING_TABLE, "C", NULL, "the decimal mark: a point or a comma"},
     VALUE(CHARACTER, table.decimal)},
    {{"dates", SNN_SETTING_TABLE, "auto|day-first|month-first", "auto", "how to read a date like 01/02/2024"},
     VALUE(CHOICE, table.dates)},
    {{"missing", SNN_SETTING_TABLE, "WORDS", NULL,
      "how missing values are written, such as ?,-999; auto is NA and its like"},
     VALUE(TEXT, table.missing)},
    {{"encoding", SNN_SETTING_TABLE, "NAME", NULL, "of text that is not UTF-8, such as windows-1252"},
     VALUE(TEXT, table.encoding)},

    {{"bad-rows", SNN_SETTING_READER, "fail|blank", "fail", "blank leaves a row that cannot be read unanswered"},
     VALUE(CHOICE, table.bad_rows)},

    {{"select", SNN_SETTING_IMPORT, "OUTPUT", NULL, "ONNX: the outputs to compute, by name or number, as in 1,2"},
     VALUE(TEXT, import.select)},
    {{"layout", SNN_SETTING_IMPORT, "auto|out-in|in-out", "auto",
      "safetensors: how matrices are stored; PyTorch's is out-in"},
     VALUE(CHOICE, import.layout)},
    {{"order", SNN_SETTING_IMPORT, "NAMES", NULL, "safetensors: the layers, from first to last"},
     VALUE(TEXT, import.order)},

    {{"weights", SNN_SETTING_EXPORT, "fp32|fp16|int8", "fp32", "how the weights are stored"},
     VALUE(CHOICE, export.weights)},
    {{"integer", SNN_SETTING_EXPORT, NULL, "off", "C without floating point, which takes its ranges from data"},
     VALUE(SWITCH, export.integer)},
    {{"bits", SNN_SETTING_EXPORT, "8|16", "8", "the size of a weight under --integer"},
     VALUE(CHOICE, export.bits)},

    {{"loss", SNN_SETTING_RECIPE, "auto|mse|cross_entropy|binary_cross_entropy|huber|mae|poisson|soft_cross_entropy",
      "auto", "what training lowers; auto is cross_entropy for classes, else mse"},
     VALUE(CHOICE, recipe.loss)},
    {{"optimizer", SNN_SETTING_RECIPE, "sgd|adam|adamw", "adam", "how gradients change the weights"},
     VALUE(CHOICE, recipe.optimizer)},
    {{"lr", SNN_SETTING_RECIPE, "X", "0.001", "the learning rate"},
     VALUE(POSITIVE, recipe.lr)},
    {{"batch", SNN_SETTING_RECIPE, "N", "64", "rows in a step"},
     COUNT(recipe.batch, 1, MAX_BATCH)},
    {{"epochs", SNN_SETTING_RECIPE, "N", "10", "passes over the data, counting those already done"},
     COUNT(recipe.epochs, 1, MAX_EPOCHS)},
    {{"momentum", SNN_SETTING_RECIPE, "X", "0", "the momentum of sgd"},
     VALUE(FRACTION, recipe.momentum)},
    {{"beta1", SNN_SETTING_RECIPE, "X", "0.9", "the decay of adam's mean of the gradient"},
     VALUE(FRACTION, recipe.beta1), .optional = true},
    {{"beta2", SNN_SETTING_RECIPE, "X", "0.999", "the decay of adam's mean of its square"},
     VALUE(FRACTION, recipe.beta2), .optional = true},
    {{"epsilon", SNN_SETTING_RECIPE, "X", "1e-08", "what adam adds to the root of that before dividing"},
     VALUE(POSITIVE, recipe.epsilon), .optional = true},
    {{"clip-norm", SNN_SETTING_RECIPE, "X", "0", "the most that the gradient's norm may be; 0 is no limit"},
     VALUE(NUMBER, recipe.clip_norm), .optional = true},
    {{"average", SNN_SETTING_RECIPE, "X", "0", "the decay of a moving average of the weights, which answers"},
     VALUE(FRACTION, recipe.average), .optional = true},
    {{"weight-decay", SNN_SETTING_RECIPE, "X", "0", "how hard the weights are pulled towards 0"},
     VALUE(NUMBER, recipe.weight_decay)},
    {{"schedule", SNN_SETTING_RECIPE, "constant|cosine|plateau", "constant", "how the learning rate falls"},
     VALUE(CHOICE, recipe.schedule)},
    {{"patience", SNN_SETTING_RECIPE, "N", "0", "stop after so many epochs without gain; 0 never stops"},
     COUNT(recipe.patience, 0, MAX_EPOCHS)},
    {{"holdout", SNN_SETTING_RECIPE, "FRACTION", "0", "the share of rows that is kept for validation"},
     VALUE(FRACTION, recipe.holdout)},
    {{"scale", SNN_SETTING_RECIPE, "auto|standard|none", "auto",
      "auto divides images by 255, and scales other data safely from wild cells"},
     VALUE(CHOICE, recipe.scale)},
    {{"bins", SNN_SETTING_RECIPE, "N", "0", "from 1 on, columns get embeddings, calendars and up to N bins"},
     COUNT(recipe.bins, 0, 256), .optional = true},
    {{"shuffle", SNN_SETTING_RECIPE, "on|off", "on", "take the rows in a new order each epoch"},
     VALUE(SWITCH, recipe.shuffle)},
    {{"last-batch", SNN_SETTING_RECIPE, "keep|drop", "keep", "what becomes of an epoch's short last batch"},
     VALUE(CHOICE, recipe.last_batch)},
    {{"class-weights", SNN_SETTING_RECIPE, "none|balanced", "none", "balanced makes every class count alike"},
     VALUE(CHOICE, recipe.class_weights)},
    {{"seed", SNN_SETTING_RECIPE, "N", "1", "decides the first weights, the order of rows and dropout"},
     COUNT(recipe.seed, 0, UINT64_MAX)},
    {{"precision", SNN_SETTING_RECIPE, "fp32|tf32|bf16|fp16", "fp32",
      "what a GPU may round the inputs of its matmuls to"},
     VALUE(CHOICE, recipe.precision)},

    {{"hidden", SNN_SETTING_SHAPE, "WIDTHS", NULL, "the hidden layers, such as 320x160, or none"},
     VALUE(WIDTHS, shape.hidden)},
    {{"activation", SNN_SETTING_SHAPE, "identity|relu|tanh|sigmoid|leaky_relu|elu|gelu|gelu_tanh|silu|sin|softplus|exp|clamp", "relu",
      "what follows each hidden layer"},
     VALUE(CHOICE, shape.activation)},
    {{"dropout", SNN_SETTING_SHAPE, "X", NULL, "the share of hidden units that each step drops"},
     VALUE(FRACTION, shape.dropout)},
    {{"members", SNN_SETTING_SHAPE, "N", NULL, "how many networks the model averages"},
     COUNT(shape.members, 1, MAX_MEMBERS)},

    {{"device", SNN_SETTING_RUN, "auto|cpu|cuda[:N]", "auto", "where to run; auto leaves small jobs on the CPU"},
     VALUE(DEVICE, run.device)},
    {{"threads", SNN_SETTING_RUN, "N", "1", "threads on the CPU; 0 is as many as help and are allowed"},
     COUNT(run.threads, 0, MAX_THREADS)},
    {{"memory", SNN_SETTING_RUN, "SIZE", "auto", "room for data, such as 500M; more streams from its file"},
     VALUE(SIZE, run.memory)},
    {{"from-scratch", SNN_SETTING_RUN, NULL, "off", "discard the training so far"},
     VALUE(SWITCH, run.from_scratch)},
    {{"freeze", SNN_SETTING_RUN, "LAYERS|none", NULL, "the layers that do not learn, by name or number, such as 1-3"},
     VALUE(TEXT, run.freeze)},
    {{"checkpoint-every", SNN_SETTING_RUN, "SECONDS", "30", "how often a run is saved"},
     VALUE(NUMBER, run.checkpoint_every)},
    {{"strategy", SNN_SETTING_RUN, "NAME", "auto", "how a step is laid out on the device"},
     VALUE(NAME, plan.strategy)},
    {{"autotune", SNN_SETTING_RUN, NULL, "off", "time the strategies, and keep the fastest"},
     VALUE(SWITCH, run.autotune)},
    {{"specialize", SNN_SETTING_RUN, "auto|off|on", "auto", "compile a GPU kernel for this network; auto does in long runs"},
     VALUE(CHOICE, run.specialize)},
    {{"debug", SNN_SETTING_RUN, NULL, "off", "check after every launch, and name the one that failed"},
     VALUE(SWITCH, run.debug)},

    {{"variant", SNN_SETTING_PLAN, "N", "0", "the variant of the strategy, from 1; 0 is the cheapest"},
     COUNT(plan.variant, 0, MAX_VARIANT)},
    {{"tile", SNN_SETTING_PLAN, "N", "0", "rows in a tile; 0 is the planner's choice"},
     COUNT(plan.tile, 0, MAX_TILE)},
    {{"fuse", SNN_SETTING_PLAN, "on|off", "on", "off gives every operation a stage of its own"},
     VALUE(SWITCH, plan.fuse)},
    {{"replay", SNN_SETTING_PLAN, "on|off", "on", "off launches each stage from the host"},
     VALUE(SWITCH, plan.replay)},
    {{"round-trip", SNN_SETTING_PLAN, "on|off", "off", "on moves the batch and the weights at every step"},
     VALUE(SWITCH, plan.round_trip)},
    {{"instructions", SNN_SETTING_PLAN, "NAME", "auto", "the CPU's vector instructions, such as avx2"},
     VALUE(NAME, plan.instructions)},
};
/* clang-format on */

_Static_assert(COUNT_OF(table) <= 64, "`given` has a bit for each row");

const snn_setting_info *snn_setting_at(size_t index)
{
    return index < COUNT_OF(table) ? &table[index].info : NULL;
}

const struct setting *snni_setting_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (snni_word_is(name, table[i].info.name))
            return &table[i];
    return NULL;
}

snn_status snni_setting_require(const char *name, const struct setting **setting)
{
    if (!name)
        return snni_fail(SNN_ERROR_ARGUMENT, "the name of a setting is NULL");
    *setting = snni_setting_find(name);
    if (*setting)
        return SNN_OK;
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        snni_suggest(&suggestion, table[i].info.name);
    if (!suggestion.nearest)
        return snni_fail(SNN_ERROR_ARGUMENT, "there is no setting \"%.80s\"", name);
    return snni_fail(SNN_ERROR_ARGUMENT, "there is no setting \"%s\": did you mean \"%s\"?", name,
                     suggestion.nearest);
}

/* Rows that share a field are given together. */
static uint64_t bits_of(const struct setting *setting)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        bits |= (uint64_t)(table[i].offset == setting->offset) << i;
    return bits;
}

snn_status snn_settings_set(snn_settings *settings, const char *name, const char *value)
{
    const struct setting *setting = NULL;
    TRY(snni_setting_require(name, &setting));
    if (!settings)
        return snni_fail(SNN_ERROR_ARGUMENT, "there are no settings to set --%s in", setting->info.name);
    if (!value && setting->info.type)
        return snni_fail(SNN_ERROR_ARGUMENT, "--%s needs a value", setting->info.name);
    const snn_status status = snni_value_parse(setting, value ? value : "on", settings);
    if (status == SNN_ERROR_ARGUMENT)
        return snni_fail(status, "--%s %s", setting->info.name, snn_last_error());
    if (status == SNN_OK)
        settings->given |= bits_of(setting);
    return status;
}

snn_status snn_settings_get(const snn_settings *settings, const char *name, char *value, size_t size)
{
    const struct setting *setting = NULL;
    TRY(snni_setting_require(name, &setting));
    struct value_room room;
    const char *text = snni_value_print(setting, snni_settings_or_defaults(settings), &room);
    if ((size_t)snprintf(value, size, "%s", text) >= size)
        return snni_fail(SNN_ERROR_ARGUMENT, "the value of --%s needs %zu bytes", name, strlen(text) + 1);
    return SNN_OK;
}

bool snni_setting_given(const snn_settings *settings, const char *name)
{
    const struct setting *setting = snni_setting_find(name);
    return settings && setting && settings->given & bits_of(setting);
}

/* Walks the recipe's rows: the first for NULL, and NULL after the last. */
static const struct setting *next_in_recipe(const struct setting *row)
{
    for (row = row ? row + 1 : table; row < table + COUNT_OF(table); row++)
        if (row->info.group == SNN_SETTING_RECIPE)
            return row;
    return NULL;
}

static bool is_stated(const struct recipe *recipe, const struct setting *row)
{
    const size_t offset = row->offset - offsetof(snn_settings, recipe);
    return !row->optional ||
           memcmp((const char *)recipe + offset, (const char *)&defaults.recipe + offset, row->size) != 0;
}

const struct setting *snni_recipe_next_stated(const struct recipe *recipe, const struct setting *row)
{
    do
        row = next_in_recipe(row);
    while (row && !is_stated(recipe, row));
    return row;
}

void snni_recipe_apply(struct recipe *recipe, const snn_settings *settings)
{
    for (const struct setting *row = NULL; settings && (row = next_in_recipe(row));) {
        const size_t offset = row->offset - offsetof(snn_settings, recipe);
        if (settings->given & bits_of(row))
            memcpy((char *)recipe + offset, (const char *)&settings->recipe + offset, row->size);
    }
}

const char *snni_recipe_difference(const struct recipe *a, const struct recipe *b)
{
    for (const struct setting *row = NULL; (row = next_in_recipe(row));) {
        const size_t offset = row->offset - offsetof(snn_settings, recipe);
        if (memcmp((const char *)a + offset, (const char *)b + offset, row->size) != 0)
            return row->info.name;
    }
    return NULL;
}

const snn_settings *snni_settings_or_defaults(const snn_settings *settings)
{
    return settings ? settings : &defaults;
}

static char **text_field(snn_settings *settings, const struct setting *setting)
{
    return setting->kind == VALUE_TEXT ? (char **)(void *)((char *)settings + setting->offset) : NULL;
}

snn_status snni_settings_copy(const snn_settings *settings, snn_settings **copy)
{
    *copy = snni_duplicate(snni_settings_or_defaults(settings), 1, sizeof **copy);
    bool whole = *copy;
    for (size_t i = 0; *copy && i < COUNT_OF(table); i++) {
        char **text = text_field(*copy, &table[i]);
        if (text && *text) {
            *text = snni_duplicate_text(*text);
            whole &= *text != NULL;
        }
    }
    if (whole)
        return SNN_OK;
    snn_settings_free(*copy);
    *copy = NULL;
    return SNN_ERROR_MEMORY;
}

void snn_settings_free(snn_settings *settings)
{
    for (size_t i = 0; settings && i < COUNT_OF(table); i++)
        if (table[i].kind == VALUE_TEXT)
            free(*text_field(settings, &table[i]));
    free(settings);
}

/* A quarter of what is free is left to the network and other programs. A machine's ranks share the rest. */
size_t snni_memory_allowed(const snn_settings *settings)
{
    const size_t ranks = larger(settings->ranks.local_count, 1);
    return settings->run.memory ? settings->run.memory : snni_os_free_memory() / 4 * 3 / ranks;
}

void snni_notice(const snn_settings *settings, const char *format, ...)
{
    if (!settings || !settings->notify)
        return;
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    settings->notify(settings->notify_user, sentence);
}
