/* Carries what the user once said of a model's columns over to a table that is read anew. */
#ifndef SNN_FORMAT_GUESS_INHERIT_H
#define SNN_FORMAT_GUESS_INHERIT_H

#include "format/dataset/columns.h"

/* If no flag names a target, and `columns`, which have obeyed the flags, have those of `schema`, they take
 * its roles wherever the flags said nothing, and `settings` takes its task. */
snn_status snni_columns_inherit(struct columns *columns, const struct schema *schema, snn_settings *settings);

/* Gives `flags` the model's `missing` and `encoding`, borrowed, where they have none of their own. */
void snni_inherit_reading(const struct schema *schema, struct table_settings *flags);

#endif
