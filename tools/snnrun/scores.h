/* A model's scores as tables, for `eval` and the report. */
#ifndef SNN_TOOLS_SNNRUN_SCORES_H
#define SNN_TOOLS_SNNRUN_SCORES_H

#include "tools/cli/grid.h"

/* The model's name for a class, its number where it has none, or a stand-in for -1, a class that it lacks. */
struct phrase class_label(const snn_model *model, double index);

/* The name of a target, or of the column that an autoencoder's output stands for; or NULL. */
const char *name_of_output(const snn_model *model, size_t output);

/* The model's name for a target, or its number where it has none. */
struct phrase target_label(const snn_model *model, size_t target);

/* How many rows truly are of a class. */
size_t class_rows(const snn_scores *scores, size_t index);

/* Each measure, beside that of guessing the commonest class or the mean. */
struct grid measure_grid(const snn_scores *scores);

/* Each class's rows, precision and recall. */
struct grid class_grid(const snn_model *model, const snn_scores *scores);

/* Each target's scores, where there are several and not too many to read. */
bool has_target_grid(const snn_scores *scores);
struct grid target_grid(const snn_model *model, const snn_scores *scores);

/* The `scored`-th of `answers`, which are the scores' actual or predicted ones. */
struct phrase format_answer(const snn_model *model, const snn_scores *scores, const double *answers,
                            size_t scored);

/* Where a row of the data stands in its file: its line, or where that is unknown, its number from 1. */
size_t row_place(const snn_dataset *data, size_t row);
const char *row_place_name(const snn_dataset *data); /* "line" or "row" */

/* Starts a grid of true and predicted answers, to which add_answer() adds the `scored`-th entry. */
struct grid answer_grid(const snn_dataset *data, const snn_scores *scores);
void add_answer(struct grid *grid, const snn_model *model, const snn_dataset *data, const snn_scores *scores,
                size_t scored);

#endif
