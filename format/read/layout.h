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
    size_t start;              /* the offset of the rows */
    uint64_t start_number;     /* and their first line's number */
    uint64_t bare_number;      /* of a line of bare delimiters just above that, or 0 */
    unsigned conventions;      /* that the rows show */
};

/* `schema` is that of the model that the table is for, or NULL. */
snn_status snni_layout_find(const struct sample *sample, enum toggle header, const struct schema *schema,
                            struct layout *layout);

#endif
