#include "tests/train/fixtures.h"

#include "tests/reference/dice.h"

float noise(uint32_t index)
{
    struct dice dice = {(uint64_t)index << 20};
    return dice_uniform(&dice, -1, 1);
}

static float *noisy_inputs(size_t rows, uint32_t seed)
{
    float *inputs = calloc(rows * COLUMNS, sizeof *inputs);
    ck_assert_ptr_nonnull(inputs);
    for (uint32_t i = 0; i < rows * COLUMNS; i++)
        inputs[i] = noise(seed * 1000003 + i);
    return inputs;
}

snn_dataset *blobs(size_t rows, int32_t classes, float blur, uint32_t seed)
{
    float *inputs = noisy_inputs(rows, seed);
    int32_t *labels = calloc(rows, sizeof *labels);
    ck_assert_ptr_nonnull(labels);
    for (size_t row = 0; row < rows; row++) {
        labels[row] = (int32_t)row % classes;
        for (int i = 0; i < COLUMNS; i++)
            inputs[row * COLUMNS + i] = inputs[row * COLUMNS + i] * blur + (float)(labels[row] >> i & 1);
    }
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_classes(inputs, rows, COLUMNS, labels, &data));
    free(inputs);
    free(labels);
    return data;
}

snn_dataset *hillside(size_t rows, uint32_t seed)
{
    float *inputs = noisy_inputs(rows, seed), *targets = calloc(rows, sizeof *targets);
    ck_assert_ptr_nonnull(targets);
    for (size_t row = 0; row < rows; row++) {
        const float *x = inputs + row * COLUMNS;
        targets[row] = 1000 + 50 * x[0] - 20 * x[1] + 10 * x[2] * x[3];
    }
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_targets(inputs, rows, COLUMNS, targets, 1, &data));
    free(inputs);
    free(targets);
    return data;
}

snn_dataset *table(const char *path, const char *text, const char *flags)
{
    test_write_text(path, text);
    snn_settings *settings = settings_of(flags);
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_load(path, settings, &data));
    snn_settings_free(settings);
    return data;
}

snn_settings *settings_of(const char *flags)
{
    snn_settings *settings = NULL;
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, "device", "cpu"));
    char name[32], value[64];
    for (int used = 0; sscanf(flags, " %31[^=]=%63s%n", name, value, &used) == 2; flags += used)
        ASSERT_OK(snn_settings_set(settings, name, value));
    return settings;
}

snn_model *parse(const char *net)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse(net, &model));
    return model;
}

snn_model *load(const char *path)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_load(path, &model));
    return model;
}

snn_trainer *trainer_of(snn_model *model, const char *flags)
{
    snn_settings *settings = settings_of(flags);
    snn_trainer *trainer = NULL;
    ASSERT_OK(snn_trainer_create(model, settings, &trainer));
    snn_settings_free(settings);
    return trainer;
}

static void on_notice(void *user, const char *sentence)
{
    struct watch *watch = user;
    const size_t used = strlen(watch->notices);
    snprintf(watch->notices + used, sizeof watch->notices - used, "%s\n", sentence);
}

static bool on_progress(void *user, const snn_progress *progress)
{
    struct watch *watch = user;
    if (!progress->epoch_ended)
        return !watch->stop_within;
    if (watch->count < MAX_WATCHED)
        watch->epochs[watch->count++] = *progress;
    return progress->epoch != watch->stop_after;
}

static snn_status fit(snn_model *model, const char *path, const snn_dataset *data, const char *flags,
                      struct watch *watch)
{
    struct watch unwatched = {0};
    watch = watch ? watch : &unwatched;
    watch->count = 0;
    watch->notices[0] = 0;
    snn_settings *settings = settings_of(flags);
    snn_settings_on_notice(settings, on_notice, watch);
    ASSERT_OK(snn_settings_set_ranks(settings, watch->ranks));
    snn_trainer *trainer = NULL;
    snn_status status =
        path ? snn_trainer_open(path, settings, &trainer) : snn_trainer_create(model, settings, &trainer);
    snn_settings_free(settings);
    if (status == SNN_OK)
        status = snn_trainer_fit(trainer, data, watch->valid, on_progress, watch);
    watch->outcome = snn_trainer_outcome(trainer);
    snn_trainer_free(trainer);
    return status;
}

snn_status fit_model(snn_model *model, const snn_dataset *data, const char *flags, struct watch *watch)
{
    return fit(model, NULL, data, flags, watch);
}

snn_status fit_file(const char *path, const snn_dataset *data, const char *flags, struct watch *watch)
{
    return fit(NULL, path, data, flags, watch);
}

uint32_t file_crc32(const char *path)
{
    snn_model *model = load(path);
    const uint32_t crc = snn_model_weights_crc32(model);
    snn_model_free(model);
    return crc;
}

bool same_bytes(const char *a, const char *b)
{
    size_t a_size = 0, b_size = 0;
    char *a_bytes = test_read_file(a, &a_size), *b_bytes = test_read_file(b, &b_size);
    const bool same = a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
    free(a_bytes);
    free(b_bytes);
    return same;
}

static float *file_parameters(const char *path, size_t *count)
{
    snn_model *model = load(path);
    *count = 0;
    float *parameters = calloc(2 * snn_model_parameters(model), sizeof *parameters);
    ck_assert_ptr_nonnull(parameters);
    for (size_t layer = 0; layer < snn_model_layers(model); layer++) {
        const size_t outputs = snn_model_layer_outputs(model, layer);
        const bool dense = strcmp(snn_model_layer_kind(model, layer), "dense") == 0;
        ASSERT_OK(snn_model_get_layer(model, layer, parameters + *count + outputs, parameters + *count));
        *count += outputs + outputs * (dense ? snn_model_layer_inputs(model, layer) : 1);
    }
    snn_model_free(model);
    return parameters;
}

double update_error(const char *start, const char *got, const char *want)
{
    size_t counts[3];
    float *from = file_parameters(start, &counts[0]), *to = file_parameters(got, &counts[1]);
    float *wanted = file_parameters(want, &counts[2]);
    ck_assert(counts[0] == counts[1] && counts[1] == counts[2]);
    double error = 0, update = 0;
    for (size_t i = 0; i < counts[0]; i++) {
        error += pow((double)to[i] - wanted[i], 2);
        update += pow((double)wanted[i] - from[i], 2);
    }
    free(from);
    free(to);
    free(wanted);
    return sqrt(error / update);
}

snn_dataset *shops(size_t rows, uint32_t categories)
{
    FILE *file = fopen("shops.csv", "w");
    ck_assert_ptr_nonnull(file);
    fputs("shop,item,label\n", file);
    for (size_t row = 0; row < rows; row++)
        fprintf(file, "s%zu,i%zu,%s\n", row % categories, row / 3 % categories,
                row % categories % 2 ? "odd" : "even");
    ck_assert_int_eq(fclose(file), 0);
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_load("shops.csv", NULL, &data));
    return data;
}
