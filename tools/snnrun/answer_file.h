/* What `predict -o` may replace. Answers carry no signature, so it goes by what they cannot be. */
#ifndef SNN_TOOLS_SNNRUN_ANSWER_FILE_H
#define SNN_TOOLS_SNNRUN_ANSWER_FILE_H

#include "tools/cli/command.h"

/* Refuses all that check_output() does. Without --force, also a binary file, or a table of the model's
 * inputs. `path` may be NULL. */
snn_status check_answer_file(const struct call *call, const char *path, const snn_model *model);

/* Fails if an input without even a header would leave nothing of the old answers. */
snn_status check_not_erased(const char *path, const snn_reader *reader, size_t rows);

#endif
