#include "tools/snnrun/answers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/snnrun/dates.h"

/* A classifier with one output chooses between two classes. */
static size_t count_classes(const snn_model *model)
{
    return snn_model_outputs(model) == 1 ? 2 : snn_model_outputs(model);
}

static void add_column(struct sheet *sheet, const char *prefix, const char *name, struct phrase otherwise)
{
    sheet_add_column(sheet, prefix, name && *name ? name : otherwise.text);
}

static void add_answer_columns(struct answers *answers)
{
    const snn_model *model = answers->model;
    const bool classifies = snn_model_task(model) == SNN_TASK_CLASSIFY;
    if (answers->labelled)
        add_column(&answers->sheet, "", snn_model_target_name(model, 0), phrase("label"));
    for (size_t i = 0; i < answers->numbers; i++) {
        const size_t class_index = answers->numbers == 1 ? 1 : i;
        if (classifies)
            add_column(&answers->sheet, "p_", snn_model_class_name(model, class_index),
                       phrase("%zu", class_index));
        else
            add_column(&answers->sheet, "", snn_model_target_name(model, i), phrase("output%zu", i + 1));
    }
}

/* --as names the columns from `first` on. It may leave out the probabilities. */
static snn_status rename_columns(struct answers *answers, size_t first, const char *names)
{
    size_t count = 1;
    for (const char *at = names; *at; at++)
        count += *at == ',';
    const size_t expected = answers->sheet.columns - first;
    if (count != expected && !(answers->labelled && count == 1))
        return refuse(SNN_ERROR_ARGUMENT, "--as gives %s, but the answer has %s",
                      format_counted(count, "name").text, format_counted(expected, "column").text);
    for (size_t i = 0; i < count; i++) {
        const size_t length = strcspn(names, ",");
        sheet_rename_column(&answers->sheet, first + i, names, length);
        names += length + 1;
    }
    return SNN_OK;
}

/* A true answer that is kept beside the model's must not share its name, which is its key in JSON. */
static void tell_apart(struct sheet *sheet, size_t first)
{
    for (size_t answer = first; answer < sheet->columns; answer++)
        for (size_t kept = 0; kept < first; kept++)
            if (strcmp(sheet->names[kept], sheet->names[answer]) == 0) {
                const struct phrase name = phrase("predicted_%s", sheet->names[answer]);
                sheet_rename_column(sheet, answer, name.text, strlen(name.text));
            }
}

static snn_status choose_answer(struct answers *answers, const struct call *call)
{
    const bool classifies = snn_model_task(answers->model) == SNN_TASK_CLASSIFY;
    const bool raw = call_switch(call, "raw"), probabilities = call_switch(call, "probabilities");
    if (probabilities && raw)
        return refuse(SNN_ERROR_ARGUMENT,
                      "--raw prints the model's outputs alone, so it excludes --probabilities");
    if (probabilities && !classifies)
        return refuse(SNN_ERROR_ARGUMENT, "--probabilities needs a classifier, and %s is none",
                      call->operand);
    answers->raw = raw;
    answers->labelled = classifies && !raw;
    answers->probabilities = resize(NULL, count_classes(answers->model), sizeof(double));
    if (!answers->labelled)
        answers->numbers = snn_model_outputs(answers->model);
    else if (probabilities)
        answers->numbers = count_classes(answers->model);
    return SNN_OK;
}

snn_status answers_begin(struct answers *answers, const struct call *call, const snn_model *model,
                         snn_reader *reader, FILE *out)
{
    const char *counter = call_flag(call, "row-number", NULL), *keep = call_flag(call, "keep", NULL);
    const char *names = call_flag(call, "as", NULL);
    const char *guards = ends_with(call_flag(call, "output", ""), ".csv") ? "on" : "off";
    *answers = (struct answers){.model = model, .reader = reader, .numbered = counter != NULL};
    answers->sheet =
        (struct sheet){.out = out,
                       .is_json = call->json,
                       .for_terminal = isatty(fileno(out)),
                       .for_spreadsheet = strcmp(call_flag(call, "spreadsheet", guards), "on") == 0};
    const char *path = call_flag(call, "data", "-");
    answers->table = strcmp(path, "-") ? path : "standard input";
    char bad_rows[sizeof "blank"] = "";
    snn_settings_get(call->settings, "bad-rows", bad_rows, sizeof bad_rows);
    answers->leaves_blanks = strcmp(bad_rows, "blank") == 0;

    const size_t *kept = NULL;
    snn_status status = choose_answer(answers, call);
    if (status == SNN_OK && keep)
        status = snn_reader_keep(reader, keep, &kept, &answers->kept);
    if (status != SNN_OK)
        return status;

    if (counter)
        sheet_add_column(&answers->sheet, "", counter);
    for (size_t i = 0; kept && i < answers->kept; i++)
        add_column(&answers->sheet, "", snn_reader_column_name(reader, kept[i]),
                   phrase("column%zu", kept[i] + 1));
    const size_t first = answers->sheet.columns;
    add_answer_columns(answers);
    tell_apart(&answers->sheet, first);
    if (names)
        status = rename_columns(answers, first, names);
    if (status == SNN_OK && (names || snn_reader_column_name(reader, 0)))
        sheet_write_header(&answers->sheet);
    return status;
}

static snn_date_kind date_kind(const struct answers *answers, size_t output)
{
    return answers->raw ? SNN_DATE_NONE : snn_model_target_date(answers->model, output);
}

/* Why the outputs of a row make no answer, or NULL. */
static const char *find_fault(const struct answers *answers, const double *outputs)
{
    for (size_t i = 0; i < snn_model_outputs(answers->model); i++) {
        if (!isfinite(outputs[i]))
            return "the network overflows on this row, or cannot take a value that is missing from it";
        if (date_kind(answers, i) && !*format_date(outputs[i], date_kind(answers, i)).text)
            return "the answer to this row lies outside the years 1 to 9999";
    }
    return NULL;
}

static snn_status report_fault(const struct answers *answers, size_t row, const char *fault)
{
    const size_t line = snn_reader_line(answers->reader, row);
    const struct phrase place = line ? phrase("line %zu", line) : phrase("row %zu", answers->rows + 1);
    if (!answers->leaves_blanks)
        return refuse(SNN_ERROR_DATA, "%s, %s: %s; --bad-rows blank leaves such rows unanswered",
                      answers->table, place.text, fault);
    say("leaving a row unanswered: %s, %s: %s", answers->table, place.text, fault);
    return SNN_OK;
}

static void write_answer(struct answers *answers, const double *outputs)
{
    struct sheet *sheet = &answers->sheet;
    if (answers->labelled) {
        const size_t best = snn_model_classify(answers->model, outputs, answers->probabilities);
        const char *name = snn_model_class_name(answers->model, best);
        sheet_write_text(sheet, name ? name : phrase("%zu", best).text);
    }
    for (size_t i = 0; i < answers->numbers; i++) {
        if (date_kind(answers, i))
            sheet_write_text(sheet, format_date(outputs[i], date_kind(answers, i)).text);
        else
            sheet_write_number(sheet, answers->labelled ? answers->probabilities[i] : outputs[i]);
    }
}

snn_status answers_write(struct answers *answers, const double *outputs, size_t rows)
{
    struct sheet *sheet = &answers->sheet;
    for (size_t row = 0; row < rows; row++, outputs += snn_model_outputs(answers->model)) {
        const bool bad = snn_reader_is_bad(answers->reader, row);
        const char *fault = bad ? NULL : find_fault(answers, outputs);
        const snn_status status = fault ? report_fault(answers, row, fault) : SNN_OK;
        if (status != SNN_OK)
            return status;
        answers->rows++;
        if (answers->numbered)
            sheet_write_number(sheet, (double)answers->rows);
        for (size_t i = 0; i < answers->kept; i++)
            sheet_write_text(sheet, snn_reader_kept(answers->reader, row, i));
        if (bad || fault)
            for (size_t i = 0; i < answers->labelled + answers->numbers; i++)
                sheet_write_blank(sheet);
        else
            write_answer(answers, outputs);
    }
    return SNN_OK;
}

void answers_free(struct answers *answers)
{
    sheet_free(&answers->sheet);
    free(answers->probabilities);
}
