/* ---- Datasets -------------------------------------------------------------------------------------- */

/* Opens a .snnd file, or reads any table: CSV and its kin, IDX or NPY, gzipped or not. "-" is standard
 * input. */
SNN_API snn_status snn_dataset_load(const char *path, const snn_settings *settings, snn_dataset **dataset);

/* The same for more data of a model that has columns already: nothing is guessed that the model knows. */
SNN_API snn_status snn_dataset_load_for(const snn_model *model, const char *path,
                                        const snn_settings *settings, snn_dataset **dataset);

/* Writes a table as a .snnd file, in memory that does not grow with the table. `summary` may be NULL. It gets
 * a dataset that says all that the file's would, but holds no rows to train on, read or save. */
SNN_API snn_status snn_table_convert(const char *table_path, const char *path, const snn_settings *settings,
                                     snn_dataset **summary);

/* These copy the caller's arrays. `inputs` is rows x columns, and classes count from 0. */
SNN_API snn_status snn_dataset_from_classes(const float *inputs, size_t rows, size_t columns,
                                            const int32_t *classes, snn_dataset **dataset);
SNN_API snn_status snn_dataset_from_targets(const float *inputs, size_t rows, size_t columns,
                                            const float *targets, size_t target_columns,
                                            snn_dataset **dataset);

SNN_API snn_status snn_dataset_save(const snn_dataset *dataset, const char *path);
SNN_API void snn_dataset_free(snn_dataset *dataset);

SNN_API size_t snn_dataset_rows(const snn_dataset *dataset);
SNN_API size_t snn_dataset_inputs(const snn_dataset *dataset); /* source columns used */
SNN_API size_t snn_dataset_targets(const snn_dataset *dataset);
SNN_API snn_task snn_dataset_task(const snn_dataset *dataset);
SNN_API size_t snn_dataset_classes(const snn_dataset *dataset);
SNN_API const char *snn_dataset_class_name(const snn_dataset *dataset, size_t index);
SNN_API uint64_t snn_dataset_checksum(const snn_dataset *dataset); /* of the values and the columns' roles */

/* True if the inputs are the bytes of a grey picture, row by row. */
SNN_API bool snn_dataset_image(const snn_dataset *dataset, size_t *width, size_t *height);

/* One column of the source table, and what it was taken to be. */
typedef struct snn_column_info {
    const char *name;   /* NULL where the table has no header */
    const char *kind;   /* "number", "category", "date", ... */
    const char *role;   /* "input", "target", "weight" or "dropped" */
    const char *reason; /* why it was dropped; NULL otherwise */
    size_t categories;
    size_t missing; /* rows without a value */
} snn_column_info;

/* Lists the columns: NULL past the last. */
SNN_API const snn_column_info *snn_dataset_column(const snn_dataset *dataset, size_t index);

/* Rows of a dataset as snn_predict_f64() takes them for `model`, and their true answers: for each row its
 * place in the model's classes (-1 for a new class), or its targets. Either array may be NULL. */
SNN_API snn_status snn_dataset_read(const snn_dataset *dataset, const snn_model *model, size_t first,
                                    size_t rows, double *inputs, double *answers);

/* ---- Reading rows as they arrive ------------------------------------------------------------------- */

typedef struct snn_reader snn_reader;

/* Opens any table or .snnd file to be answered by `model`. The table may have the target or lack it. */
SNN_API snn_status snn_reader_open(const snn_model *model, const char *path, const snn_settings *settings,
                                   snn_reader **reader);
SNN_API void snn_reader_free(snn_reader *reader);

/* Gives up to `capacity` rows as snn_predict_f64() takes them. On a pipe it waits for one row, and no
 * longer. At the end, *rows is 0. */
SNN_API snn_status snn_reader_next(snn_reader *reader, double *inputs, size_t capacity, size_t *rows);

/* The name of a column of the table, or NULL where it has no header. */
SNN_API const char *snn_reader_column_name(const snn_reader *reader, size_t column);

/* Has the reader keep the text of the columns in `list`, which is written like the `target` setting.
 * *columns then holds the *count column numbers, from 0, for as long as the reader lives. */
SNN_API snn_status snn_reader_keep(snn_reader *reader, const char *list, const size_t **columns,
                                   size_t *count);

/* The text of the `kept`-th kept column in one of the rows that snn_reader_next() just gave. */
SNN_API const char *snn_reader_kept(const snn_reader *reader, size_t row, size_t kept);
