/* --report: one self-contained page on how good a model is. */
#ifndef SNN_TOOLS_SNNRUN_REPORT_REPORT_H
#define SNN_TOOLS_SNNRUN_REPORT_REPORT_H

#include "tools/snnrun/training_data.h"

/* clang-format off */
#define FORCE_REPORT_FLAG {.name = "force", .help = "let --report replace a file that snn did not write"}
/* clang-format on */

struct report {
    const snn_model *model;
    const snn_dataset *data;
    const char *data_path;
    const snn_scores *scores;
    const char *row_kind;   /* "row", "held-out row" and so on */
    const snn_sweep *sweep; /* of which the model is the best, or NULL */
};

/* Refuses a `path`, which may be NULL, where no report can or should go: a run may take hours to get there.
 */
snn_status check_report(const struct call *call, const char *path, const snn_model *model);

/* Writes the page that the call's --report names. */
snn_status write_report(const struct call *call, const struct report *report);

/* Writes --report for a model that has just been trained, by `sweep` unless that is NULL. */
snn_status report_run(const struct call *call, const snn_model *model, const snn_sweep *sweep,
                      const struct training_data *found);

/* The page's sections. Each writes nothing where it does not apply. */
void report_trials(FILE *out, const snn_sweep *sweep);
void report_curves(FILE *out, const snn_model *model);
void report_confusion(FILE *out, const struct report *report);
void report_probabilities(FILE *out, const struct report *report);
void report_importance(FILE *out, const struct report *report);
void report_scatter(FILE *out, const struct report *report);
void report_worst_rows(FILE *out, const struct report *report);

#endif
