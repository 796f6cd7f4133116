#include "tools/snnrun/answer_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/message.h"
#include "tools/cli/text.h"
#include "tools/snnrun/training_data.h"

static bool names_an_input(const snn_reader *table, const snn_model *model)
{
    const char *input = snn_model_input_name(model, 0), *name = NULL;
    for (size_t column = 0; input && (name = snn_reader_column_name(table, column)); column++)
        if (strcmp(name, input) == 0)
            return true;
    return false;
}

static bool has_a_row(snn_reader *table, const snn_model *model)
{
    size_t rows = 0;
    double *row = resize(NULL, snn_model_inputs(model), sizeof *row);
    const bool read = snn_reader_next(table, row, 1, &rows) == SNN_OK;
    free(row);
    return read && rows;
}

/* With --keep, earlier answers have the inputs' names too, and then only the values tell them from the data.
 */
static bool is_table_of_inputs(const struct call *call, const char *path, const snn_model *model)
{
    snn_reader *table = NULL;
    if (snn_reader_open(model, path, NULL, &table) != SNN_OK)
        return false;
    const bool by_names =
        !call_flag(call, "keep", NULL) && names_an_input(table, model) && has_a_row(table, model);
    snn_reader_free(table);
    return by_names || is_training_data(model, path);
}

/* Whether `name` is in the line as a cell, or as the end of one such as p_cat. */
static bool has_cell(const char *line, const char *name)
{
    for (const char *at = line; name && *name && (at = strstr(at, name)); at++)
        if ((at == line || strchr(",\"'_", at[-1])) && strchr(",\"", at[strlen(name)]))
            return true;
    return false;
}

/* Whether the line names the model's answer or one of its classes. */
static bool names_an_answer(const char *line, const struct call *call, const snn_model *model)
{
    const char *target = snn_model_target_name(model, 0);
    const char *unnamed = snn_model_task(model) == SNN_TASK_CLASSIFY ? "label" : "output1";
    bool named = has_cell(line, target ? target : unnamed) || has_cell(line, call_flag(call, "as", NULL));
    if (snn_model_task(model) == SNN_TASK_RECONSTRUCT)
        named |= has_cell(line, "error") || has_cell(line, snn_model_input_name(model, 0));
    for (size_t i = 0; i < snn_model_classes(model); i++)
        named |= has_cell(line, snn_model_class_name(model, i));
    return named;
}

/* Any model's answer is a name of a word or two, or ends as a number, a date, a blank or JSON does. */
static bool may_be_an_answer(const char *line)
{
    const bool name = !strpbrk(line, ",;\t") && strchr(line, ' ') == strrchr(line, ' ');
    return name || strchr("0123456789Z,}", line[strlen(line) - 1]);
}

/* Without its end. Returns false where no line is left. */
static bool read_line(FILE *file, struct text *line)
{
    char piece[1 << 14];
    for (line->length = 0; fgets(piece, sizeof piece, file);) {
        text_append(line, "%s", piece);
        if (strchr(piece, '\n'))
            break;
    }
    if (line->length)
        line->bytes[strcspn(line->bytes, "\r\n")] = '\0';
    return line->length > 0;
}

/* Answers have no signature, so a file is judged by its first lines. */
static bool holds_answers(const struct call *call, const char *path, const snn_model *model)
{
    enum { TELLING_LINES = 8 };
    FILE *file = open_to_read(path);
    struct text read = {0};
    bool answers = true;
    for (int i = 0; file && answers && i < TELLING_LINES && read_line(file, &read); i++) {
        const char *line = read.bytes;
        if (names_an_answer(line, call, model))
            break;
        answers = may_be_an_answer(line);
    }
    free(read.bytes);
    if (file)
        fclose(file);
    return answers;
}

snn_status check_answer_file(const struct call *call, const char *path, const snn_model *model)
{
    const snn_status status = check_output(call, path, model);
    if (status != SNN_OK || !would_be_replaced(path) || call_switch(call, "force"))
        return status;
    if (is_table_of_inputs(call, path, model))
        return refuse_without_force(path, "is a table of the model's inputs");
    if (is_binary(path) || !holds_answers(call, path, model))
        return refuse_without_force(path, "holds no answers of this model");
    return SNN_OK;
}

snn_status check_not_erased(const char *path, const snn_reader *reader, size_t rows)
{
    if (rows || snn_reader_column_name(reader, 0) || !would_be_replaced(path))
        return SNN_OK;
    return refuse(SNN_ERROR_DATA, "the input is empty, so %s stays as it is", path);
}
