/* How a model turns source columns into the network's inputs, and its outputs into answers. */
#ifndef SNN_FORMAT_MODEL_SCHEMA_H
#define SNN_FORMAT_MODEL_SCHEMA_H

#include <math.h>

#include <snn.h>

enum feature_kind {
    FEATURE_NUMBER = 0,   /* (value - offset) * scale, with `fill` for a missing value */
    FEATURE_CATEGORY = 1, /* 1 if the value is `offset`, else 0; a missing value counts as `fill` */
    FEATURE_MISSING = 2,  /* 1 if the value is missing, else 0 */
};

/* One input of the network. Files hold these as they lie in memory. */
struct feature {
    uint32_t column; /* among the source columns used */
    uint32_t kind;
    double offset, scale, fill;
};

/* An answer is output * scale + offset. Files hold these as they lie in memory. */
struct target_scale {
    double offset, scale;
};

struct schema_column {
    char *name; /* NULL where the table had no header */
    uint32_t category_count;
    char **categories;
};

/* A model that has met no data has no features: its inputs and outputs pass as they are. */
struct schema {
    snn_task task;
    uint32_t column_count, feature_count, target_count, class_count;
    struct schema_column *columns;
    struct feature *features;
    char **target_names;                /* [target_count]; a classifier has one target */
    struct target_scale *target_scales; /* [target_count] for a regression, else NULL */
    char **classes;
};

static inline float feature_value(const struct feature *feature, double raw)
{
    if (feature->kind == FEATURE_MISSING)
        return isnan(raw) ? 1.0F : 0.0F;
    const double value = isnan(raw) ? feature->fill : raw;
    if (feature->kind == FEATURE_CATEGORY)
        return value == feature->offset ? 1.0F : 0.0F;
    return (float)((value - feature->offset) * feature->scale);
}

void snni_schema_free(struct schema *schema);

#endif
