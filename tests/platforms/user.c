/* A program that uses the library, built alike for Linux and for Node.
 *
 *     user train MODEL TABLE [SETTING VALUE]...    with the setting `stop`, it dies after that epoch
 *     user predict MODEL TABLE INPUTS OUTPUTS      writes the table's rows and their answers as doubles */
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void need(bool condition, const char *why)
{
    if (!condition) {
        fprintf(stderr, "%s\n", why);
        exit(EXIT_FAILURE);
    }
}

static void check(snn_status status)
{
    need(status == SNN_OK, snn_last_error());
}

static bool report(void *stop, const snn_progress *progress)
{
    if (progress->epoch_ended)
        printf("epoch %u: loss %.6f\n", progress->epoch, progress->loss);
    need(progress->epoch <= *(const unsigned long *)stop, "dying");
    return true;
}

static void train(const char *path, const char *table, char **words)
{
    snn_settings *settings;
    snn_dataset *data;
    snn_trainer *trainer;
    unsigned long stop = UINT32_MAX;
    check(snn_settings_create(&settings));
    for (; words[0] && words[1]; words += 2)
        if (strcmp(words[0], "stop") == 0)
            stop = strtoul(words[1], NULL, 10);
        else
            check(snn_settings_set(settings, words[0], words[1]));
    check(snn_dataset_load(table, settings, &data));
    check(snn_trainer_open(path, settings, &trainer));
    check(snn_trainer_fit(trainer, data, NULL, report, &stop));
    printf("weights %08x\n", snn_model_weights_crc32(snn_trainer_model(trainer)));
    snn_trainer_free(trainer);
    snn_dataset_free(data);
    snn_settings_free(settings);
}

static void write_doubles(const char *path, const double *values, size_t count)
{
    FILE *file = fopen(path, "wb");
    need(file && fwrite(values, sizeof *values, count, file) == count && fclose(file) == 0, path);
}

static void predict(const char *path, const char *table, char **files)
{
    enum { MOST_ROWS = 300 };
    snn_model *model;
    snn_predictor *predictor;
    snn_reader *reader;
    size_t rows;
    check(snn_model_load(path, &model));
    check(snn_predictor_create(model, NULL, &predictor));
    check(snn_reader_open(model, table, NULL, &reader));
    double *inputs = calloc(MOST_ROWS * snn_model_inputs(model), sizeof *inputs);
    double *outputs = calloc(MOST_ROWS * snn_model_outputs(model), sizeof *outputs);
    check(snn_reader_next(reader, inputs, MOST_ROWS, &rows));
    check(snn_predict_f64(predictor, inputs, rows, outputs));
    write_doubles(files[0], inputs, rows * snn_model_inputs(model));
    write_doubles(files[1], outputs, rows * snn_model_outputs(model));
    free(inputs);
    free(outputs);
    snn_reader_free(reader);
    snn_predictor_free(predictor);
    snn_model_free(model);
}

int main(int argc, char **argv)
{
    const bool trains = argc >= 4 && strcmp(argv[1], "train") == 0;
    need(trains || argc == 6, "the usage is at the top of user.c");
    (trains ? train : predict)(argv[2], argv[3], argv + 4);
    return 0;
}
