/* Where a text table's header and rows lie, as its first lines show. */
#ifndef SNN_FORMAT_READ_LAYOUT_H
#define SNN_FORMAT_READ_LAYOUT_H

#include "format/model/settings.h"
#include "format/read/sample.h"

/* Lines are those of the sample. */
struct layout {
    uint32_t width;
    uint32_t filled_width;     /* the sample has nothing in the columns past this */
    const struct line *header; /* or NULL */
    uint32_t unnamed;          /* columns before the header's first name: R writes none for its row names */
    uint32_t titles, units;    /* lines that are passed over above the header, and below it */
    uint32_t first_row;        /* the count of lines above the rows */
    const struct line *unsure; /* a line above that which may as well be a row, or NULL */
    const struct line *like_units; /* the first row, if it is one only because of `every_row`, or NULL */
    bool last_has_gaps;            /* some row has nothing in the last of the filled columns */
    bool *valued;         /* [the sample's width], to be freed: the column has mostly numbers or dates */
    unsigned conventions; /* that the rows show */
};

/* `schema` is that of the model that the table is for, or NULL. With `every_row`, nothing that could be a row
 * is passed over. */
snn_status snni_layout_find(const struct sample *sample, enum toggle header, const struct schema *schema,
                            bool every_row, struct layout *layout);

#endif
