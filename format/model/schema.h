/* How a model turns source columns into the network's inputs, and its outputs into answers. */
#ifndef SNN_FORMAT_MODEL_SCHEMA_H
#define SNN_FORMAT_MODEL_SCHEMA_H

#include "format/model/reading.h"
#include "kernels/units.h"

/* SCHM has one of these for each input of the network, as they lie in memory, unless the stage has a later
 * kind than COLUMN_OP_MISSING. STAG has the operations themselves, where they say more than this. */
struct feature {
    uint32_t column, kind;
    double offset, scale, fill;
};

enum { UNIT_SIZE = 16 };

struct schema_column {
    char *name; /* NULL where the table had no header */
    uint32_t category_count;
    char **categories;
    uint32_t position;    /* in the source table, from 0 */
    char unit[UNIT_SIZE]; /* that stood beside its numbers, if any */
};

/* A model that has met no data has no input stage: its inputs and outputs pass as they are. Any of the arrays
 * of names may be NULL, and so may any name. */
struct schema {
    snn_task task;
    uint32_t column_count, target_count, class_count;
    uint32_t op_count, feature_count; /* of the input stage: its operations, and the inputs that they write */
    struct schema_column *columns;
    struct column_op *ops;        /* with their tables, in one block */
    const struct feature *stored; /* only in a view of a file without STAG, for `ops` */
    size_t packed_size;           /* only in a view of SI08: the bytes after `ops`, for snni_stage_unpack() */
    char **target_names;          /* [target_count]; a classifier has one target */
    struct target_scale *target_scales; /* [schema_scaled_outputs()]; NULL for a classifier */
    uint8_t *target_dates;              /* [target_count]: an snn_date_kind; NULL if none is a date */
    char **classes;

    /* The table that the schema was fitted to, by which other tables are read. */
    uint32_t source_width;      /* its columns, used or not; 0 if their positions are unknown */
    uint32_t *target_positions; /* [target_count], if they are known */
    uint32_t ignored_count;
    char **ignored;       /* the names of the columns that were left out */
    char *weight_name;    /* of its column of row weights */
    uint32_t conventions; /* how it wrote numbers and dates: a set of enum convention */
    struct reading reading;
};

static inline struct input_stage schema_stage(const struct schema *schema)
{
    return (struct input_stage){schema->ops, schema->op_count, schema->column_count, schema->feature_count};
}

/* An autoencoder has no targets, but an output for each of the network's inputs. */
static inline uint32_t schema_scaled_outputs(const struct schema *schema)
{
    return schema->task == SNN_TASK_RECONSTRUCT ? schema->feature_count : schema->target_count;
}

static inline struct target_scale schema_target_scale(const struct schema *schema, size_t target)
{
    return schema->target_scales ? schema->target_scales[target] : (struct target_scale){.scale = 1};
}

/* Past 100 deviations from 0, a float's rounding of a raw value is more than 6e-6 of a deviation. */
static inline bool column_is_far_from_zero(const struct column_op *op)
{
    return op->kind != COLUMN_OP_ONE_HOT && fabs(op->offset * op->scale) > 100;
}

/* Never NULL: an input that the schema does not list has no name and no categories. */
const struct schema_column *snni_schema_column(const struct schema *schema, size_t input);

/* `copy` is to be freed even after a failure. */
snn_status snni_schema_copy(const struct schema *schema, struct schema *copy);
void snni_schema_free(struct schema *schema);
void snni_names_free(char **names, size_t count);

/* Frees the columns' names and categories, which only the first of a model's members keeps. */
void snni_schema_drop_columns(struct schema *schema);

/* ---- In a .snn file: docs/dataset-format.md gives the fields ---- */

#define SCHEMA_SECTIONS "SCHM STAG SI08 NAME DATE " READING_SECTION

/* `int8` stores embeddings so. */
void snni_schema_write(const struct schema *schema, bool int8, struct container_writer *writer);

/* A file without the sections has an empty schema. After a failure, `schema` is safe to free. */
snn_status snni_schema_read(const struct container *container, struct schema *schema);

/* The task, the counts, and the input stage and target scales in place. Has no names, and is never freed. */
snn_status snni_schema_view(const struct container *container, struct schema *schema);

/* Writes the operations that stored features stand for, unless `ops` is NULL. Returns how many they are. */
uint32_t snni_features_read(const struct feature *features, uint32_t count, struct column_op *ops);

#endif
