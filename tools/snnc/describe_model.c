/* Prints a model's columns, layers, recipe and best score. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/grid.h"
#include "tools/cli/jsonl.h"
#include "tools/cli/summary.h"
#include "tools/snnc/commands.h"

static const char *input_name(const void *model, size_t index)
{
    return snn_model_input_name(model, index);
}

static const char *target_name(const void *model, size_t index)
{
    return snn_model_target_name(model, index);
}

static const char *class_name(const void *model, size_t index)
{
    return snn_model_class_name(model, index);
}

static void jsonl_names(struct jsonl *json, const char *key, name_fn *name, const snn_model *model,
                        size_t count)
{
    jsonl_list(json, key);
    for (size_t i = 0; i < count; i++)
        jsonl_text(json, NULL, name(model, i));
    jsonl_close(json);
}

static void print_json(const char *path, const snn_model *model, const char *net)
{
    struct jsonl json = jsonl_line(stdout);
    jsonl_text(&json, "file", path);
    jsonl_count(&json, "inputs", snn_model_inputs(model));
    jsonl_count(&json, "targets", snn_model_targets(model));
    jsonl_count(&json, "outputs", snn_model_outputs(model));
    jsonl_count(&json, "members", snn_model_members(model));
    jsonl_count(&json, "parameters", snn_model_parameters(model));
    jsonl_count(&json, "int8_weights", snn_model_int8_weights(model));
    jsonl_count(&json, "epochs_done", snn_model_epochs_done(model));
    jsonl_bool(&json, "finished", snn_model_finished(model));
    jsonl_count(&json, "weights_crc32", snn_model_weights_crc32(model));
    jsonl_text(&json, "task", task_name(snn_model_task(model)));
    jsonl_names(&json, "classes", class_name, model, snn_model_classes(model));
    if (input_name(model, 0))
        jsonl_names(&json, "input_names", input_name, model, snn_model_inputs(model));
    if (target_name(model, 0))
        jsonl_names(&json, "target_names", target_name, model, snn_model_targets(model));
    if (snn_model_best(model)) {
        jsonl_object(&json, "best");
        jsonl_epoch(&json, snn_model_best(model));
        jsonl_close(&json);
    }
    jsonl_text(&json, "net", net);
    jsonl_close(&json);
}

static void add_line(struct grid *grid, const char *title, const char *text)
{
    grid_add(grid, title);
    grid_add(grid, text);
}

static void add_names(struct grid *grid, const char *title, name_fn *name, const snn_model *model,
                      size_t count)
{
    const struct phrase number = format_count(count);
    if (name(model, 0))
        add_line(grid, title, phrase("%s: %s", number.text, format_names(name, model, count).text).text);
    else if (count)
        add_line(grid, title, number.text);
}

static struct phrase format_training(const snn_model *model)
{
    const size_t epochs = snn_model_epochs_done(model);
    if (!epochs && !snn_model_data_path(model))
        return phrase(snn_model_trained(model) ? "no record: stripped, imported, or trained in steps"
                                               : "none yet");
    return phrase("%s, %s", format_counted(epochs, "epoch").text,
                  snn_model_finished(model) ? "finished" : "unfinished");
}

static struct phrase encoding_of(const snn_model *model, size_t input)
{
    struct phrase text = {""};
    snn_model_input_encoding(model, input, text.text, sizeof text.text);
    return text;
}

/* A slice has them without a task, and so has a model that was given the scaling of its inputs alone. */
static bool has_columns(const snn_model *model)
{
    bool found = snn_model_task(model) != SNN_TASK_NONE;
    for (size_t i = 0; !found && i < snn_model_inputs(model); i++)
        found = strcmp(encoding_of(model, i).text, "as it is") != 0;
    return found;
}

/* Neighbours that are encoded alike, as pixels are, share a line. */
static void print_encodings(const snn_model *model)
{
    enum { MOST_INPUTS = 5000 };
    const size_t inputs = snn_model_inputs(model);
    if (inputs > MOST_INPUTS || !has_columns(model))
        return;
    struct grid grid = grid_with_titles("l", "|");
    for (size_t first = 0, end = 1; first < inputs; first = end++) {
        const struct phrase text = encoding_of(model, first);
        while (end < inputs && !strcmp(encoding_of(model, end).text, text.text))
            end++;
        const struct phrase name = input_name(model, first) ? phrase("%s", input_name(model, first))
                                                            : phrase("input %zu", first + 1);
        add_line(&grid,
                 end - first > 1 ? phrase("%s and %zu more", name.text, end - first - 1).text : name.text,
                 text.text);
    }
    putchar('\n');
    grid_print(&grid, stdout);
}

static void print_text(const char *path, const snn_model *model, const char *net)
{
    struct grid grid = grid_with_titles("l", "|");
    add_line(&grid, "model", path);
    add_names(&grid, "inputs", input_name, model, snn_model_inputs(model));
    add_names(&grid, "targets", target_name, model, snn_model_targets(model));
    add_names(&grid, "classes", class_name, model, snn_model_classes(model));
    if (snn_model_members(model) > 1)
        add_line(
            &grid, "members",
            phrase("%zu, whose answers are averaged; the first is below", snn_model_members(model)).text);
    if (snn_model_parameters(model))
        add_line(&grid, "parameters",
                 phrase("%s (CRC-32 %08" PRIx32 ")", format_count(snn_model_parameters(model)).text,
                        snn_model_weights_crc32(model))
                     .text);
    if (snn_model_int8_weights(model))
        add_line(&grid, "int8", format_counted(snn_model_int8_weights(model), "weight").text);
    add_line(&grid, "training", format_training(model).text);
    if (snn_model_data_path(model))
        add_line(&grid, "data", snn_model_data_path(model));
    const snn_progress *best = snn_model_best(model);
    if (best)
        add_line(&grid, "score", phrase("%s, at epoch %" PRIu32, format_epoch(best).text, best->epoch).text);
    grid_print(&grid, stdout);
    print_encodings(model);
    printf("\n%s", net);
}

void describe_model(const struct call *call, const char *path, const snn_model *model)
{
    char *net = net_text(model);
    (call->json ? print_json : print_text)(path, model, net);
    free(net);
}
