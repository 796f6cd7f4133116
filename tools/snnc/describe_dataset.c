/* Prints a dataset's size, task and columns. */
#include <string.h>

#include "tools/cli/grid.h"
#include "tools/cli/jsonl.h"
#include "tools/cli/summary.h"
#include "tools/snnc/commands.h"

/* A run of more like columns than this, such as the pixels of an image, gets one line. */
enum { LONGEST_LISTED_RUN = 12 };

static void print_json(const char *path, const snn_dataset *data)
{
    struct jsonl json = jsonl_line(stdout);
    jsonl_text(&json, "file", path);
    jsonl_count(&json, "rows", snn_dataset_rows(data));
    jsonl_count(&json, "inputs", snn_dataset_inputs(data));
    jsonl_count(&json, "targets", snn_dataset_targets(data));
    jsonl_text(&json, "task", task_name(snn_dataset_task(data)));
    jsonl_list(&json, "classes");
    for (size_t i = 0; i < snn_dataset_classes(data); i++)
        jsonl_text(&json, NULL, snn_dataset_class_name(data, i));
    jsonl_close(&json);

    jsonl_list(&json, "columns");
    const snn_column_info *column = NULL;
    for (size_t i = 0; (column = snn_dataset_column(data, i)); i++) {
        jsonl_object(&json, NULL);
        jsonl_text(&json, "name", column->name);
        jsonl_text(&json, "kind", column->kind);
        jsonl_text(&json, "role", column->role);
        if (column->reason)
            jsonl_text(&json, "reason", column->reason);
        jsonl_count(&json, "categories", column->categories);
        jsonl_count(&json, "missing", column->missing);
        jsonl_close(&json);
    }
    jsonl_close(&json);
    jsonl_close(&json);
}

/* How many columns from `first` on would get the same line but for their names. */
static size_t count_alike(const snn_dataset *data, size_t first)
{
    const snn_column_info start = *snn_dataset_column(data, first);
    const snn_column_info *next = NULL;
    size_t count = 1;
    while ((next = snn_dataset_column(data, first + count)) && !start.reason &&
           strcmp(next->kind, start.kind) == 0 && strcmp(next->role, start.role) == 0 &&
           next->categories == start.categories && next->missing == start.missing)
        count++;
    return count;
}

static void add_columns(struct grid *grid, const snn_dataset *data, size_t first, size_t count)
{
    const char *last_name = snn_dataset_column(data, first + count - 1)->name;
    const snn_column_info *column = snn_dataset_column(data, first);
    if (count == 1) {
        grid_add(grid, phrase("%zu", first + 1).text);
        grid_add(grid, column->name ? column->name : "");
    } else {
        grid_add(grid, phrase("%zu-%zu", first + 1, first + count).text);
        grid_add(grid, column->name && last_name ? phrase("%s ... %s", column->name, last_name).text : "");
    }
    if (column->categories)
        grid_add(grid, phrase("%s, %s", column->kind, format_counted(column->categories, "value").text).text);
    else
        grid_add(grid, column->kind);
    grid_add(grid, column->missing ? format_count(column->missing).text : "");
    grid_add(grid, column->reason ? phrase("%s: %s", column->role, column->reason).text : column->role);
}

static void print_columns(const snn_dataset *data)
{
    bool has_names = false, has_gaps = false;
    const snn_column_info *column = NULL;
    for (size_t i = 0; (column = snn_dataset_column(data, i)); i++) {
        has_names = has_names || column->name;
        has_gaps = has_gaps || column->missing;
    }
    const struct phrase titles =
        phrase("column|%s|kind|%s|role", has_names ? "name" : "", has_gaps ? "missing" : "");
    struct grid grid = grid_with_titles("rllrl", titles.text);
    for (size_t i = 0, count = 0; snn_dataset_column(data, i); i += count) {
        count = count_alike(data, i);
        count = count > LONGEST_LISTED_RUN ? count : 1;
        add_columns(&grid, data, i, count);
    }
    grid_print(&grid, stdout);
}

static const char *class_name(const void *data, size_t index)
{
    return snn_dataset_class_name(data, index);
}

void describe_dataset(const struct call *call, const char *path, const snn_dataset *data)
{
    if (call->json) {
        print_json(path, data);
        return;
    }
    printf("%s: %s of %s", path, format_counted(snn_dataset_rows(data), "row").text,
           format_counted(snn_dataset_inputs(data), "input").text);
    const size_t classes = snn_dataset_classes(data);
    if (snn_dataset_task(data) == SNN_TASK_NONE)
        printf(", and no target\n");
    else if (snn_dataset_task(data) == SNN_TASK_RECONSTRUCT)
        printf(", for an autoencoder\n");
    else if (snn_dataset_task(data) == SNN_TASK_REGRESS)
        printf(", for a regression on %s\n", format_targets(data).text);
    else
        printf(", to classify by %s\n%s: %s\n", format_targets(data).text,
               format_counted(classes, "class").text, format_names(class_name, data, classes).text);
    putchar('\n');
    print_columns(data);
}
