#include "tools/snnrun/answers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/system.h"
#include "tools/snnrun/dates.h"
#include "tools/snnrun/scores.h"

/* A classifier with one output chooses between two classes. */
static size_t count_classes(const snn_model *model)
{
    return snn_model_outputs(model) == 1 ? 2 : snn_model_outputs(model);
}

static void add_column(struct sheet *sheet, const char *prefix, const char *name, struct phrase otherwise)
{
    sheet_add_column(sheet, prefix, name && *name ? name : otherwise.text);
}

/* With one target, the bounds need not say whose they are. */
static void add_interval_columns(struct answers *answers)
{
    for (size_t i = 0; i < answers->numbers; i++) {
        const bool alone = answers->numbers == 1;
        const char *name = snn_model_target_name(answers->model, i);
        add_column(&answers->sheet, alone ? "" : "low_", alone ? "low" : name, phrase("output%zu", i + 1));
        add_column(&answers->sheet, alone ? "" : "high_", alone ? "high" : name, phrase("output%zu", i + 1));
    }
}

static void add_answer_columns(struct answers *answers)
{
    const snn_model *model = answers->model;
    const bool classifies = snn_model_task(model) == SNN_TASK_CLASSIFY;
    if (answers->reconstructs)
        sheet_add_column(&answers->sheet, "", "error");
    if (answers->labelled)
        add_column(&answers->sheet, "", snn_model_target_name(model, 0), phrase("label"));
    for (size_t i = 0; i < answers->numbers; i++) {
        const size_t class_index = answers->numbers == 1 ? 1 : i;
        if (classifies)
            add_column(&answers->sheet, "p_", snn_model_class_name(model, class_index),
                       phrase("%zu", class_index));
        else
            add_column(&answers->sheet, "", name_of_output(model, i), phrase("output%zu", i + 1));
    }
    if (!isnan(answers->interval))
        add_interval_columns(answers);
}

/* --as names the columns from `first` on. It may leave out the probabilities or the intervals. */
static snn_status rename_columns(struct answers *answers, size_t first, const char *names)
{
    size_t count = 1;
    for (const char *at = names; *at; at++)
        count += *at == ',';
    const size_t expected = answers->width;
    if (count != expected && count != (answers->labelled ? 1 : answers->numbers))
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

/* NaN where the flag was not given. */
static snn_status read_share(const struct call *call, const char *flag, double *share)
{
    const char *text = call_flag(call, flag, NULL);
    char *end = NULL;
    *share = text ? strtod(text, &end) : NAN;
    if (text && (end == text || *end || !(*share >= 0 && *share <= 1)))
        return refuse(SNN_ERROR_ARGUMENT, "--%s takes a number from 0 to 1, not \"%s\"", flag, text);
    if (text && call_switch(call, "raw"))
        return refuse(SNN_ERROR_ARGUMENT, "--raw prints the model's outputs alone, so it excludes --%s",
                      flag);
    return SNN_OK;
}

static snn_status choose_threshold(struct answers *answers, const struct call *call)
{
    const snn_status status = read_share(call, "threshold", &answers->threshold);
    const bool two_classes = answers->labelled && count_classes(answers->model) == 2;
    if (status != SNN_OK || isnan(answers->threshold) || two_classes || snn_model_has_labels(answers->model))
        return status;
    return refuse(SNN_ERROR_ARGUMENT,
                  "--threshold needs a model of two classes or of yes-or-no labels, and %s is neither",
                  call->operand);
}

static snn_status choose_interval(struct answers *answers, const struct call *call)
{
    const snn_status status = read_share(call, "interval", &answers->interval);
    if (status != SNN_OK || isnan(answers->interval))
        return status;
    if (snn_model_has_labels(answers->model))
        return refuse(SNN_ERROR_ARGUMENT, "--interval needs a regression, and %s answers with probabilities",
                      call->operand);
    answers->low = resize(NULL, snn_model_outputs(answers->model), sizeof(double));
    answers->high = resize(NULL, snn_model_outputs(answers->model), sizeof(double));
    return snn_model_interval(answers->model, answers->interval, NULL, 0, NULL, NULL);
}

static snn_status choose_answer(struct answers *answers, const struct call *call)
{
    const bool classifies = snn_model_task(answers->model) == SNN_TASK_CLASSIFY;
    const bool raw = call_switch(call, "raw"), probabilities = call_switch(call, "probabilities");
    if (probabilities && raw)
        return refuse(SNN_ERROR_ARGUMENT,
                      "--raw prints the model's outputs alone, so it excludes --probabilities");
    const bool labels = snn_model_has_labels(answers->model);
    if (probabilities && labels && call_flag(call, "threshold", NULL))
        return refuse(SNN_ERROR_ARGUMENT,
                      "labels are answered with probabilities, or by --threshold, but not both");
    if (probabilities && !classifies && !labels)
        return refuse(SNN_ERROR_ARGUMENT, "--probabilities needs a classifier, and %s is none",
                      call->operand);
    answers->raw = raw;
    answers->labelled = classifies && !raw;
    answers->probabilities = resize(NULL, count_classes(answers->model), sizeof(double));
    answers->reconstructs = snn_model_task(answers->model) == SNN_TASK_RECONSTRUCT && !raw;
    if (!answers->labelled && !answers->reconstructs)
        answers->numbers = snn_model_outputs(answers->model);
    else if (probabilities)
        answers->numbers = count_classes(answers->model);
    const snn_status status = choose_threshold(answers, call);
    return status == SNN_OK ? choose_interval(answers, call) : status;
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
                       .for_terminal = is_terminal(out),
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
    answers->width = answers->sheet.columns - first;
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

static void write_class(struct answers *answers, const double *outputs)
{
    size_t best = snn_model_classify(answers->model, outputs, answers->probabilities);
    if (!isnan(answers->threshold))
        best = answers->probabilities[1] >= answers->threshold;
    const char *name = snn_model_class_name(answers->model, best);
    sheet_write_text(&answers->sheet, name ? name : phrase("%zu", best).text);
    for (size_t i = 0; i < answers->numbers; i++)
        sheet_write_number(&answers->sheet, answers->probabilities[i]);
}

static void write_value(struct answers *answers, size_t output, double value)
{
    if (date_kind(answers, output))
        sheet_write_text(&answers->sheet, format_date(value, date_kind(answers, output)).text);
    else
        sheet_write_number(&answers->sheet, isnan(answers->threshold) ? value : value >= answers->threshold);
}

static void write_targets(struct answers *answers, const double *outputs)
{
    for (size_t i = 0; i < answers->numbers; i++)
        write_value(answers, i, outputs[i]);
    if (isnan(answers->interval))
        return;
    snn_model_interval(answers->model, answers->interval, outputs, 1, answers->low, answers->high);
    for (size_t i = 0; i < answers->numbers; i++) {
        write_value(answers, i, answers->low[i]);
        write_value(answers, i, answers->high[i]);
    }
}

static void write_answer(struct answers *answers, const double *inputs, const double *outputs)
{
    if (answers->reconstructs)
        sheet_write_number(&answers->sheet, snn_model_reconstruction_error(answers->model, inputs, outputs));
    else if (answers->labelled)
        write_class(answers, outputs);
    else
        write_targets(answers, outputs);
}

snn_status answers_write(struct answers *answers, const double *inputs, const double *outputs, size_t rows)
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
            for (size_t i = 0; i < answers->width; i++)
                sheet_write_blank(sheet);
        else
            write_answer(answers, inputs + row * snn_model_inputs(answers->model), outputs);
    }
    return SNN_OK;
}

void answers_free(struct answers *answers)
{
    sheet_free(&answers->sheet);
    free(answers->probabilities);
    free(answers->low);
    free(answers->high);
}
