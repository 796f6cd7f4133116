/* Fills the tables of lookups from all the training rows. An embedding has the mean of each signal among the
 * rows with its key, drawn towards that of all rows, and the logarithm of their count. */
#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/fit/fit.h"
#include "format/fit/lookups.h"

enum { MOST_PAIR_ENTRIES = 1 << 17, SLOTS_PER_ENTRY = 2 };

#define SMOOTH_BOUND 4.0F /* of an embedding's numbers, in deviations */

/* The sums of one lookup. */
struct tally {
    struct lookup *keys; /* a table with embeddings of no width, and room for `capacity` entries */
    uint32_t capacity;
    double
        *sums; /* [entry][version][width]: weight * signal, then the weight; the last version has all rows */
};

struct tabulation {
    const struct training_rows *rows;
    uint32_t width;
    size_t count;
    struct tally *tallies;
    double totals[MOST_SIGNALS + 1]; /* of all rows, as an entry's */
    size_t weighed_rows;
};

static uint32_t *words_of(struct lookup *lookup)
{
    return (uint32_t *)lookup;
}

/* A table with the entry for unlisted keys alone, and room for `capacity`. */
static struct lookup *create_table(struct lookup header, uint32_t width, uint32_t capacity)
{
    header.slots = SLOTS_PER_ENTRY * capacity;
    header.entries = 1;
    struct lookup *lookup = snni_allocate(entry_start(&header, width, capacity), sizeof(uint32_t));
    if (lookup)
        *lookup = header;
    return lookup;
}

/* The entry of a key, which is added if it is new. 0 if there is no room for that. */
static uint32_t enter_key(struct lookup *lookup, uint32_t width, uint32_t capacity, struct lookup_key key)
{
    uint32_t *slot = words_of(lookup) + LOOKUP_HEADER_WORDS + lookup_probe(lookup, width, key);
    if (!*slot && lookup->entries < capacity) {
        *slot = lookup->entries++;
        memcpy(words_of(lookup) + entry_start(lookup, width, *slot), &key, sizeof key);
    }
    return *slot;
}

static double *sums_of(const struct tabulation *job, const struct tally *tally, uint32_t entry,
                       uint32_t version)
{
    return tally->sums + ((size_t)entry * tally->keys->versions + version) * job->width;
}

static snn_status open_tally(const struct tabulation *job, const struct lookup *header, struct tally *tally)
{
    const struct lookup_axis *axes = header->axes;
    const size_t first_cells = (size_t)axes[0].cells + FIRST_CELL + 1;
    const size_t keys = axes[1].cells ? first_cells * ((size_t)axes[1].cells + FIRST_CELL + 1) : first_cells;
    const bool categories = !axes[1].cells && axes[0].cells <= MAX_CATEGORIES;
    tally->capacity =
        1 + (uint32_t)smaller(smaller(keys, job->rows->set.count), categories ? keys : MOST_PAIR_ENTRIES);
    tally->keys = create_table(*header, 0, tally->capacity);
    tally->sums = snni_allocate((size_t)tally->capacity * header->versions, job->width * sizeof(double));
    return tally->keys && tally->sums ? SNN_OK : SNN_ERROR_MEMORY;
}

/* ---- Summing ---- */

static void weigh_signals(const struct tabulation *job, const struct record *record, double weight,
                          double *terms)
{
    const struct links *links = job->rows->links;
    const struct link *targets = links->at + links->inputs;
    for (uint32_t i = 0; i + 1 < job->width; i++)
        terms[i] = weight * (links->data->task == SNN_TASK_CLASSIFY
                                 ? class_signal(linked_value(targets, record), i)
                                 : linked_value(targets + i % links->targets, record));
    terms[job->width - 1] = weight;
}

static void add_terms(double *sums, const double *terms, uint32_t width)
{
    for (uint32_t i = 0; i < width; i++)
        sums[i] += terms[i];
}

static void add_row(const struct tabulation *job, const struct tally *tally, const struct scan *scan,
                    const double *terms)
{
    struct lookup_key key;
    for (int i = 0; i < 2; i++) {
        const struct lookup_axis *axis = &tally->keys->axes[i];
        key.cells[i] = axis_cell(axis, linked_value(&job->rows->links->at[axis->column], &scan->record));
    }
    const uint32_t entry = enter_key(tally->keys, 0, tally->capacity, key), last = tally->keys->versions - 1;
    if (entry)
        add_terms(sums_of(job, tally, entry, last), terms, job->width);
    if (entry && last)
        add_terms(sums_of(job, tally, entry, lookup_fold(scan_row(scan))), terms, job->width);
}

static snn_status sum_rows(struct tabulation *job)
{
    struct scan scan;
    snni_scan_open(&scan, job->rows->links->data, job->rows->set, SCAN_ALL);
    while (scan_next(&scan)) {
        const double weight = row_weight(job->rows->links->data, &scan.record);
        if (!(weight > 0))
            continue;
        double terms[MOST_SIGNALS + 1];
        weigh_signals(job, &scan.record, weight, terms);
        add_terms(job->totals, terms, job->width);
        job->weighed_rows++;
        for (size_t i = 0; i < job->count; i++)
            add_row(job, &job->tallies[i], &scan, terms);
    }
    return snni_scan_close(&scan);
}

/* ---- Embeddings ---- */

/* Before it is scaled. The version of all rows counts them as a fold's does, which has seen fewer. */
static void embed(const struct tabulation *job, const struct tally *tally, uint32_t entry, uint32_t version,
                  double *embedding)
{
    const uint32_t last = tally->keys->versions - 1, signals = job->width - 1;
    const double *all = sums_of(job, tally, entry, last), *own = sums_of(job, tally, entry, version);
    const double left_out = version == last ? 1.0 / LOOKUP_FOLDS : 1, total = job->totals[signals];
    const double weight = all[signals] - left_out * own[signals];
    const double unit = total / (double)job->weighed_rows; /* the mean weight of a row */
    for (uint32_t i = 0; i < signals; i++)
        embedding[i] = (all[i] - left_out * own[i] - weight * job->totals[i] / total) /
                       (weight + tally->keys->smoothing * unit);
    embedding[signals] = log1p(weight / unit);
}

/* Gives each number of the embeddings a mean of 0 and a deviation of 1 over the rows. A count is known only
 * to within a factor of 2 or so, and finer differences are not blown up. */
static void find_scales(const struct tabulation *job, const struct tally *tally, struct target_scale *scales)
{
    const uint32_t last = tally->keys->versions - 1, signals = job->width - 1;
    double means[MOST_SIGNALS + 1] = {0}, squares[MOST_SIGNALS + 1] = {0}, embedding[MOST_SIGNALS + 1];
    for (uint32_t entry = 1; entry < tally->keys->entries; entry++) {
        const double share = sums_of(job, tally, entry, last)[signals] / job->totals[signals];
        embed(job, tally, entry, last, embedding);
        for (uint32_t i = 0; i < job->width; i++) {
            means[i] += share * embedding[i];
            squares[i] += share * embedding[i] * embedding[i];
        }
    }
    for (uint32_t i = 0; i < job->width; i++) {
        const double variance = fmax(squares[i] - means[i] * means[i], i == signals ? 0.5 : 0);
        scales[i] = (struct target_scale){means[i], isnormal(variance) ? 1 / sqrt(variance) : 0};
    }
}

static void fill_table(const struct tabulation *job, const struct tally *tally, struct lookup *table)
{
    struct target_scale scales[MOST_SIGNALS + 1];
    find_scales(job, tally, scales);
    for (uint32_t entry = 0; entry < tally->keys->entries; entry++) {
        if (entry)
            enter_key(table, job->width, UINT32_MAX, *entry_key(tally->keys, 0, entry));
        float *to = (float *)table + entry_start(table, job->width, entry) + LOOKUP_KEY_WORDS;
        for (uint32_t version = 0; version < table->versions; version++) {
            double embedding[MOST_SIGNALS + 1];
            embed(job, tally, entry, version, embedding);
            for (uint32_t i = 0; i < job->width; i++) {
                const float z = (float)((embedding[i] - scales[i].offset) * scales[i].scale);
                *to++ = isfinite(z) ? smooth_clip(z, 1 / SMOOTH_BOUND) : 0;
            }
        }
    }
}

static snn_status append_table(const struct tabulation *job, const struct tally *tally, struct schema *schema)
{
    struct lookup *table = create_table(*tally->keys, job->width, tally->keys->entries);
    if (!table)
        return SNN_ERROR_MEMORY;
    fill_table(job, tally, table);
    const struct column_op op = {COLUMN_OP_LOOKUP, table->axes[0].column, .width = job->width};
    const snn_status status =
        snni_stage_append(schema, op, table, entry_start(table, job->width, table->entries));
    free(table);
    return status;
}

snn_status snni_tabulate(struct schema *schema, const struct training_rows *rows,
                         const struct lookup *headers, size_t count, uint32_t width)
{
    struct tabulation job = {rows, width, count, .tallies = snni_allocate(count, sizeof *job.tallies)};
    if (!job.tallies)
        return SNN_ERROR_MEMORY;
    snn_status status = SNN_OK;
    for (size_t i = 0; status == SNN_OK && i < count; i++)
        status = open_tally(&job, &headers[i], &job.tallies[i]);
    if (status == SNN_OK && count)
        status = sum_rows(&job);
    for (size_t i = 0; i < count; i++) {
        if (status == SNN_OK)
            status = append_table(&job, &job.tallies[i], schema);
        free(job.tallies[i].keys);
        free(job.tallies[i].sums);
    }
    free(job.tallies);
    return status;
}

/* ---- For training ---- */

/* With `columns`, it is the model's own, and has a cell for each of their categories. Else it is to train. */
static struct lookup header_like(struct lookup header, const struct schema_column *columns)
{
    header.versions = columns ? 1 : LOOKUP_FOLDS + 1;
    for (struct lookup_axis *axis = header.axes; columns && axis < header.axes + 2; axis++)
        if (axis->cells && columns[axis->column].category_count)
            axis->cells = columns[axis->column].category_count;
    return header;
}

/* Neighbouring lookups of one width are filled in one pass over the rows. */
static snn_status copy_stage(const struct input_stage *stage, const struct training_rows *rows,
                             const struct schema_column *columns, struct lookup *headers, struct schema *copy)
{
    const struct column_op *end = stage->ops + stage->op_count;
    for (const struct column_op *op = stage->ops; op < end;) {
        if (op->kind != COLUMN_OP_LOOKUP) {
            TRY(snni_stage_append(copy, *op, column_op_table(stage, op), op->table_size));
            op++;
            continue;
        }
        const uint32_t width = op->width;
        if (width > MOST_SIGNALS + 1)
            return snni_fail(SNN_ERROR_MISMATCH, "the model has an embedding that this snn cannot fit");
        size_t count = 0;
        for (; op < end && op->kind == COLUMN_OP_LOOKUP && op->width == width; op++)
            headers[count++] = header_like(*lookup_of(stage, op), columns);
        TRY(snni_tabulate(copy, rows, headers, count, width));
    }
    return SNN_OK;
}

/* Gives `copy` the encoder's stage, with lookups that are filled from the rows. */
static snn_status refill(const struct encoder *encoder, struct row_set rows,
                         const struct schema_column *columns, struct schema *copy)
{
    const struct training_rows training = {&encoder->links, rows};
    struct lookup *headers = snni_allocate(encoder->stage.op_count, sizeof *headers);
    const snn_status status =
        headers ? copy_stage(&encoder->stage, &training, columns, headers, copy) : SNN_ERROR_MEMORY;
    free(headers);
    if (status != SNN_OK)
        free(copy->ops);
    return status;
}

snn_status snni_refit_lookups(struct schema *schema, const struct schema_column *columns,
                              const struct encoder *encoder, struct row_set rows)
{
    struct schema refitted = {0};
    TRY(refill(encoder, rows, columns, &refitted));
    free(schema->ops);
    schema->ops = refitted.ops;
    return SNN_OK;
}

snn_status snni_encoder_fold(struct encoder *encoder, struct row_set rows)
{
    if (!stage_has(&encoder->stage, COLUMN_OP_LOOKUP))
        return SNN_OK;
    struct schema folded = {.column_count = encoder->stage.columns + 1};
    TRY(refill(encoder, rows, NULL, &folded));
    free((void *)encoder->stage.ops);
    encoder->stage = schema_stage(&folded);
    encoder->pitch = encoder->stage.columns;
    encoder->folded = rows;
    return SNN_OK;
}
