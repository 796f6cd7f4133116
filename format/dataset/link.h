/* A dataset's values as a model counts them. A table's categories and classes go by name, never by index. A
 * program's arrays have no names, and hold the model's own places. */
#ifndef SNN_FORMAT_DATASET_LINK_H
#define SNN_FORMAT_DATASET_LINK_H

#include "format/dataset/dataset.h"
#include "format/dataset/dictionary.h"

struct link {
    const struct column *column;
    double *meanings;       /* of each of the column's categories, to the model */
    struct lexicon lexicon; /* the model's categories, where the column has plain numbers */
};

struct links {
    const snn_dataset *data;
    uint32_t inputs, targets; /* no targets unless they were asked for */
    struct link *at;          /* the inputs, then the targets */
};

/* Loose and new classes and categories are notices. After a failure, the links are safe to free. */
snn_status snni_links_create(const snn_dataset *data, const struct schema *schema, bool answers,
                             const snn_settings *settings, struct links *links);
void snni_links_free(struct links *links);

static inline double linked_value(const struct link *link, const struct record *record)
{
    const double value = stored_value(record, link->column);
    if (isnan(value) || !(link->meanings || link->lexicon.exact.count))
        return value;
    if (link->meanings)
        return link->meanings[(uint32_t)value];
    const struct cell cell = number_cell(value);
    bool loosely;
    return snni_lexicon_find(&link->lexicon, &cell, &loosely);
}

/* The values of `count` links from `first`, in one row. */
void snni_links_read(const struct links *links, const struct record *record, uint32_t first, uint32_t count,
                     double *values);

/* Fails if a row of `file` has pixels that were divided by 255 already. */
snn_status snni_check_pixels(const struct schema *schema, const double *row, const char *file);

/* Says so if the model was trained with weights of rows, and these columns have none. */
void snni_notice_lost_weights(const struct columns *columns, const struct schema *schema,
                              const snn_settings *settings);

#endif
