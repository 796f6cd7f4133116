/* The settings that a dataset and a model remember of their table, and by which later tables are read. */
#ifndef SNN_FORMAT_MODEL_READING_H
#define SNN_FORMAT_MODEL_READING_H

#include "format/container/container.h"

#define READING_SECTION "READ"

/* Each is the text of the setting of its name, or NULL if that was not given. */
struct reading {
    char *missing, *encoding;
    char *group, *time; /* the column's name, or without a header its number */
};

/* Replaces what `copy` held. */
snn_status snni_reading_copy(struct reading reading, struct reading *copy);
void snni_reading_free(struct reading *reading);

/* A file has the section only if a setting was given. */
void snni_reading_write(struct reading reading, struct container_writer *writer);
snn_status snni_reading_read(const struct container *container, struct reading *reading);

#endif
