/* Finds a model's columns in a table: by name where both have names, and otherwise by position. */
#ifndef SNN_FORMAT_DATASET_MATCH_H
#define SNN_FORMAT_DATASET_MATCH_H

#include "format/dataset/columns.h"

struct match {
    uint32_t *inputs;  /* [schema's column_count]: columns of the table; to be freed */
    uint32_t *targets; /* [target_count], in the same allocation */
    bool *ignored; /* [column of the table], likewise: by name, the model's own data had it and left it out */
    uint32_t target_count; /* 0 if the table lacks the targets */
    bool by_name;
};

/* A model's schema, borrowed, with the counts that a model without one takes from its graph. */
struct schema snni_schema_of(const snn_model *model);

/* SNN_ERROR_MISMATCH names the column that is missing, or the numbers of columns that would do. */
snn_status snni_match(const struct columns *columns, const struct schema *schema,
                      const snn_settings *settings, struct match *match);

/* The same for a table that need not suit the model. Unless `target_count` is 0, each input has its column or
 * NO_COLUMN. Names are matched with names alone, and positions only where the widths agree. */
#define NO_COLUMN UINT32_MAX
snn_status snni_match_some(const struct columns *columns, const struct schema *schema, struct match *match);

#endif
