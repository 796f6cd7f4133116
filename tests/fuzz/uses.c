/* What users do with a model or a dataset once it has been accepted. Any step may refuse, with a message. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/model/model.h"
#include "tests/fuzz/targets.h"

/* Larger ones would take all of a fuzzer's time. */
enum { MOST_PARAMETERS = 20000, MOST_CELLS = 20000, ROWS = 3 };

void broken_promise(const char *promise, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold. The last error: %s\n", file, line, promise, snn_last_error());
    abort();
}

bool succeeded(snn_status status)
{
    REQUIRE(status == SNN_OK || snn_last_error()[0]);
    return status == SNN_OK;
}

void write_whole(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

uint8_t *read_whole(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    *size = (size_t)ftell(file);
    rewind(file);
    uint8_t *bytes = malloc(*size ? *size : 1);
    REQUIRE(bytes && fread(bytes, 1, *size, file) == *size && fclose(file) == 0);
    return bytes;
}

static void hear_notice(void *user, const char *sentence)
{
    (void)user;
    REQUIRE(strlen(sentence) > 0);
}

snn_settings *quick_settings(const char *const *more)
{
    snn_settings *settings = NULL;
    REQUIRE(snn_settings_create(&settings) == SNN_OK);
    snn_settings_on_notice(settings, hear_notice, NULL);
    REQUIRE(snn_settings_set(settings, "device", "cpu") == SNN_OK);
    REQUIRE(snn_settings_set(settings, "epochs", "3") == SNN_OK);
    for (; more && *more; more += 2)
        REQUIRE(snn_settings_set(settings, more[0], more[1]) == SNN_OK);
    return settings;
}

static void train_and_score(snn_model *model, const snn_dataset *dataset, const snn_settings *settings)
{
    snn_trainer *trainer = NULL;
    snn_scores *scores = NULL;
    if (succeeded(snn_trainer_create(model, settings, &trainer)))
        succeeded(snn_trainer_fit(trainer, dataset, NULL, NULL, NULL));
    snn_trainer_free(trainer);
    succeeded(snn_evaluate(model, dataset, settings, &scores));
    snn_scores_free(scores);
}

static void export_integers(const snn_model *model, const snn_dataset *dataset)
{
    snn_settings *settings = quick_settings((const char *[]){"integer", "on", NULL});
    snn_export_loss *loss = NULL;
    succeeded(snn_export_c_with_data(model, "exported.c", dataset, settings, &loss));
    snn_export_loss_free(loss);
    snn_settings_free(settings);
}

static void predict(const snn_model *model)
{
    static const double values[] = {0, 1, -1, 2.5, NAN, 1e30, 7};
    const size_t count = ROWS * snn_model_inputs(model), width = snn_model_outputs(model);
    double *inputs = calloc(count + 1, sizeof *inputs), *outputs = calloc(ROWS * width + 1, sizeof *outputs);
    double *probabilities = calloc(width + 2, sizeof *probabilities);
    REQUIRE(inputs && outputs && probabilities);
    for (size_t i = 0; i < count; i++)
        inputs[i] = values[i % (sizeof values / sizeof *values)];
    snn_predictor *predictor = NULL;
    if (succeeded(snn_predictor_create(model, NULL, &predictor)) &&
        succeeded(snn_predict_f64(predictor, inputs, ROWS, outputs)) && snn_model_classes(model))
        REQUIRE(snn_model_classify(model, outputs, probabilities) < snn_model_classes(model));
    succeeded(snn_model_interval(model, 0.9, outputs, 1, probabilities, probabilities));
    snn_predictor_free(predictor);
    free(inputs);
    free(outputs);
    free(probabilities);
}

static char *description_of(const snn_model *model)
{
    const size_t size = snn_model_describe(model, NULL, 0) + 1;
    char *text = malloc(size);
    REQUIRE(text && snn_model_describe(model, text, size) == size - 1 && strlen(text) == size - 1);
    return text;
}

/* Whatever snn holds, it can store and get back. */
static void save_and_load(const snn_model *model)
{
    snn_model *again = NULL;
    REQUIRE(snn_model_save(model, "saved.snn") == SNN_OK && snn_model_load("saved.snn", &again) == SNN_OK);
    char *before = description_of(model), *after = description_of(again);
    REQUIRE(strcmp(before, after) == 0 && snn_model_weights_crc32(again) == snn_model_weights_crc32(model));
    free(before);
    free(after);
    snn_model_free(again);
}

static void export(const snn_model *model)
{
    succeeded(snn_export_c(model, "exported.c", NULL));
#if SNN_HAS_EXCHANGE
    succeeded(snn_export_onnx(model, "exported.onnx", NULL));
    succeeded(snn_export_safetensors(model, "exported.safetensors", NULL));
#endif
}

/* A network with `auto` at an end has no parameters yet, however wide its other layers are. */
static size_t least_parameters(const snn_model *model)
{
    struct graph graph = model->member.graph;
    if (snni_graph_is_open(&graph))
        snni_graph_resize(&graph, 1, 1);
    return snni_graph_parameters(&graph);
}

void use_model(snn_model *model)
{
    if (least_parameters(model) + snn_model_inputs(model) <= MOST_PARAMETERS) {
        snn_settings *settings = quick_settings(NULL);
        snn_dataset *dataset = NULL;
        save_and_load(model);
        predict(model);
        export(model);
        if (succeeded(snn_dataset_load_for(model, KNOWN_TABLE, settings, &dataset))) {
            export_integers(model, dataset);
            train_and_score(model, dataset, settings);
        }
        if (snn_model_parameters(model) <= MOST_PARAMETERS)
            save_and_load(model);
        snn_dataset_free(dataset);
        snn_settings_free(settings);
    }
    snn_model_free(model);
}

void use_dataset(snn_dataset *dataset)
{
    size_t width = 0;
    for (size_t i = 0; snn_dataset_column(dataset, i); i++)
        width += 1 + snn_dataset_column(dataset, i)->categories;
    snn_settings *settings = quick_settings((const char *[]){"hidden", "3", NULL});
    snn_model *model = NULL;
    if (snn_dataset_rows(dataset) * width <= MOST_CELLS &&
        succeeded(snn_model_create(dataset, settings, &model))) {
        train_and_score(model, dataset, settings);
        export_integers(model, dataset);
        save_and_load(model);
    }
    snn_model_free(model);
    snn_settings_free(settings);
    snn_dataset_free(dataset);
}

static void read_with(const char *path, const char *const *flags)
{
    snn_settings *settings = quick_settings(flags);
    snn_model *model = NULL;
    snn_reader *reader = NULL;
    REQUIRE(snn_model_load(KNOWN_MODEL, &model) == SNN_OK);
    double *inputs = calloc(ROWS * snn_model_inputs(model), sizeof *inputs);
    const size_t *kept = NULL;
    size_t count = 0, rows = 0;
    if (succeeded(snn_reader_open(model, path, settings, &reader))) {
        const bool keeps = succeeded(snn_reader_keep(reader, "first", &kept, &count));
        while (succeeded(snn_reader_next(reader, inputs, ROWS, &rows)) && rows > 0)
            REQUIRE(rows <= ROWS && (!keeps || snn_reader_kept(reader, rows - 1, 0)));
    }
    free(inputs);
    snn_reader_free(reader);
    snn_settings_free(settings);
    snn_model_free(model);
}

void use_reader(const char *path)
{
    read_with(path, NULL);
    read_with(path, (const char *[]){"bad-rows", "blank", NULL});
}
