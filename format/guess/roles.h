/* Settles what each column of a table is and how it is stored: by the flags, a model, or a guess. */
#ifndef SNN_FORMAT_GUESS_ROLES_H
#define SNN_FORMAT_GUESS_ROLES_H

#include "format/guess/survey.h"

/* Surveys the table, completes its columns, and sets all of `data` that is not columns or rows. Each guess
 * is a notice. The index of an entry in a tally is then its stored value. */
snn_status snni_roles_settle(struct table *table, struct survey *survey, snn_dataset *data);

/* The last step of that: refuses the cells that do not suit their columns, and chooses the stored forms. */
snn_status snni_roles_store(struct table *table, struct survey *survey, snn_dataset *data);

#endif
