/* snn trains and runs dense neural networks, on an NVIDIA GPU or a CPU.
 *
 * Failure   Calls that can fail return an snn_status, and snn_last_error() says why in a sentence. A failed
 *           call leaves its handles safe to free, and one that it was to make is NULL. The library never
 *           prints, exits or installs a signal handler.
 * NULL      Free functions accept it, and as a `const snn_settings *` it means the defaults. Other pointers
 *           may be NULL only where that is said.
 * Owners    What a call makes through its last argument is the caller's, to be given to the free function
 *           of its type. A pointer that a call returns belongs to the object that was asked, and lasts until
 *           that is changed or freed; one that a callback is given, until it returns. Unless it is said, a
 *           call keeps none of its arguments: settings may be freed as soon as it returns.
 * Threads   Any number may pass the same object as `const`, while no call changes it. A model that a trainer
 *           has counts as being changed. Callbacks run in the thread that called the library.
 * Paths     On Windows they are UTF-8.
 * Growth    A program built with this header links with every later library. Enumerations gain values, and
 *           structs that the library hands out gain fields at their end, so rely on the size of none.
 *           No number, field or signature changes. The wording of errors and notices may, and the
 *           changelog has an upgrade step for each change of behaviour.
 * Words     A model's "recipe" is its settings for training, such as the optimizer and the epochs. A "fit"
 *           is a call of snn_trainer_fit(). "Members" are the networks that a model averages. */
#ifndef SNN_H
#define SNN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SNN_VERSION_MAJOR 1
#define SNN_VERSION_MINOR 0
#define SNN_VERSION_PATCH 0

/* The version as a number to compare, 10203, and as a string, "1.2.3". */
#define SNN_VERSION_NUMBER (SNN_VERSION_MAJOR * 10000 + SNN_VERSION_MINOR * 100 + SNN_VERSION_PATCH)
#define SNN_VERSION SNNI_DOTTED(SNN_VERSION_MAJOR, SNN_VERSION_MINOR, SNN_VERSION_PATCH)
#define SNNI_DOTTED(major, minor, patch) SNNI_QUOTED(major) "." SNNI_QUOTED(minor) "." SNNI_QUOTED(patch)
#define SNNI_QUOTED(number) #number

#if defined(__GNUC__)
#define SNN_API __attribute__((visibility("default")))
#else
#define SNN_API
#endif

typedef enum snn_status {
    SNN_OK = 0,
    SNN_ERROR_ARGUMENT = 1,     /* a wrong call, or a setting that does not exist or has a bad value */
    SNN_ERROR_MEMORY = 2,       /* host or device memory ran out */
    SNN_ERROR_IO = 3,           /* a file could not be read or written */
    SNN_ERROR_FORMAT = 4,       /* a file is damaged, cut short or of another kind */
    SNN_ERROR_VERSION = 5,      /* a file needs a newer snn */
    SNN_ERROR_DATA = 6,         /* a table has a bad cell, or can be read in more than one way */
    SNN_ERROR_MISMATCH = 7,     /* the data does not fit the model */
    SNN_ERROR_DEVICE = 8,       /* the device is missing or has failed */
    SNN_ERROR_DIVERGED = 9,     /* the loss is no longer a number */
    SNN_ERROR_LOCKED = 10,      /* another process is training the model */
    SNN_ERROR_LIMIT = 11,       /* input past a stated limit */
    SNN_ERROR_UNSUPPORTED = 12, /* valid, but not something that snn or this device does */
    SNN_ERROR_STOPPED = 13      /* the function of snn_settings_on_rows() stopped the reading of a table */
} snn_status;

typedef enum snn_task {
    SNN_TASK_NONE = 0,
    SNN_TASK_CLASSIFY = 1,
    SNN_TASK_REGRESS = 2,
    SNN_TASK_RECONSTRUCT = 3 /* an autoencoder's: there is no target but the inputs */
} snn_task;

/* What the settings `activation`, `loss` and `optimizer` choose from. */
typedef enum snn_activation {
    SNN_IDENTITY = 0,
    SNN_RELU = 1,
    SNN_TANH = 2,
    SNN_SIGMOID = 3,
    SNN_LEAKY_RELU = 4,
    SNN_ELU = 5,
    SNN_GELU = 6,
    SNN_GELU_TANH = 7,
    SNN_SILU = 8,
    SNN_SIN = 9,
    SNN_SOFTPLUS = 10,
    SNN_EXP = 11,
    SNN_CLAMP = 12
} snn_activation;

typedef enum snn_loss {
    SNN_LOSS_AUTO = 0, /* cross-entropy for classes, otherwise the mean squared error */
    SNN_LOSS_MSE = 1,
    SNN_LOSS_CROSS_ENTROPY = 2,
    SNN_LOSS_BINARY_CROSS_ENTROPY = 3,
    SNN_LOSS_HUBER = 4,
    SNN_LOSS_MAE = 5,
    SNN_LOSS_POISSON = 6,           /* half the deviance of counts, from a network that ends in `exp` */
    SNN_LOSS_SOFT_CROSS_ENTROPY = 7 /* against a probability for each output, in place of a class */
} snn_loss;

typedef enum snn_optimizer { SNN_SGD = 0, SNN_ADAM = 1, SNN_ADAMW = 2 } snn_optimizer;

typedef struct snn_model snn_model;         /* networks, with their weights, columns and recipe */
typedef struct snn_predictor snn_predictor; /* runs a model, in one thread at a time */
typedef struct snn_settings snn_settings;   /* the tools' flags, by name */
typedef struct snn_dataset snn_dataset;     /* rows of raw values, with named columns */
typedef struct snn_trainer snn_trainer;     /* a model being trained on a device */

/* Why this thread's latest failed call failed. Valid until its next failure. */
SNN_API const char *snn_last_error(void);

/* SNN_VERSION and SNN_VERSION_NUMBER of the library that is linked, which may be later than this header. */
SNN_API const char *snn_version(void);
SNN_API int snn_version_number(void);

/* ---- Models ---------------------------------------------------------------------------------------- */

SNN_API snn_status snn_model_load(const char *path, snn_model **model);

/* The same from the bytes of a .snn file, which are not needed afterwards. */
SNN_API snn_status snn_model_load_memory(const void *bytes, size_t size, snn_model **model);

/* These make an untrained model from the text of a .net file, or from such a file. */
SNN_API snn_status snn_model_parse(const char *text, snn_model **model);
SNN_API snn_status snn_model_compile(const char *net_path, snn_model **model);

/* Replaces the file in one step: if this fails, or the process dies, the old file is whole. (A file that no
 * rename can replace, such as a bind mount, is overwritten while a whole copy lies at PATH.saved-1.) The file
 * keeps its owner and permissions. A file that some other model is being trained in is left alone, with
 * SNN_ERROR_LOCKED. */
SNN_API snn_status snn_model_save(const snn_model *model, const char *path);

/* The same in half the space, for predicting: weights are rounded to fp16, and training state is left out. */
SNN_API snn_status snn_model_save_fp16(const snn_model *model, const char *path);

/* Saves a stripped copy whose weights are as the setting `weights` says. int8 takes a quarter of the space,
 * and a CPU multiplies it in integers; a notice names each layer that it would harm, which stays fp32. A
 * model that is loaded from such a file is int8 until its weights change. */
SNN_API snn_status snn_model_save_stripped(const snn_model *model, const char *path,
                                           const snn_settings *settings);

/* Writes the bytes of a .snn file, for snn_model_load_memory(). *size gets their number, also if `bytes` is
 * NULL, which writes none, or if `capacity` is too small, which is SNN_ERROR_MEMORY. */
SNN_API snn_status snn_model_save_memory(const snn_model *model, void *bytes, size_t capacity, size_t *size);

/* Saves a model that was just compiled or imported, in a way that is safe to repeat. Unless `force` is set, a
 * file that came from the same source is left as it is, and one that holds other trained weights, or is no
 * model, is an error. *written says whether it was saved; `written` may be NULL. */
SNN_API snn_status snn_model_install(const snn_model *model, const char *path, bool force, bool *written);

SNN_API void snn_model_free(snn_model *model);

/* Drops what only further training needs, and keeps the weights that predictions use. */
SNN_API snn_status snn_model_strip(snn_model *model);

/* A copy that shares nothing with the model, gives the same answers, and trains on to the same weights. */
SNN_API snn_status snn_model_clone(const snn_model *model, snn_model **copy);

/* Moves each weight of `into` a `share` of the way to that of `from`: 1 copies it. The two must have the same
 * layers and columns, as a clone has. It acts as snn_model_set_layer() does, and allocates nothing. */
SNN_API snn_status snn_model_blend(snn_model *into, const snn_model *from, double share);

/* A new model whose outputs are those of the layer that has this name in the .net text, or this number among
 * the layers with parameters, from 1. It takes the same raw inputs, and has no checkpoint. A head of a
 * regression keeps its targets, and answers in their units; a hidden layer has none. */
SNN_API snn_status snn_model_slice(const snn_model *model, const char *layer, snn_model **front);

/* Fits an untrained model's columns and scaling to all of `data`, as snn_trainer_fit() would, so that steps
 * can take raw values. Widths of `auto` become those of the data. */
SNN_API snn_status snn_model_fit_columns(snn_model *model, const snn_dataset *data);

SNN_API size_t snn_model_inputs(const snn_model *model);       /* raw values in a row; 0 while `auto` */
SNN_API size_t snn_model_outputs(const snn_model *model);      /* values in an answer; 0 while `auto` */
SNN_API size_t snn_model_members(const snn_model *model);      /* the networks that it averages; 1 if plain */
SNN_API size_t snn_model_parameters(const snn_model *model);   /* of all its members */
SNN_API size_t snn_model_int8_weights(const snn_model *model); /* how many of those are int8 */
SNN_API uint32_t snn_model_weights_crc32(const snn_model *model);
SNN_API snn_task snn_model_task(const snn_model *model);

/* Whether its weights are more than a random start: it has taken a step, or was given them. */
SNN_API bool snn_model_trained(const snn_model *model);

/* Writes the layers and the recipe as .net text. Like snprintf(), it returns the length of all of it, and
 * takes a NULL `text` of size 0. It returns 0 if memory runs out. */
SNN_API size_t snn_model_describe(const snn_model *model, char *text, size_t size);

/* One setting of the recipe, as snn_settings_get() gives it. 32 bytes hold any. A model also holds `missing`,
 * which may be longer. */
SNN_API snn_status snn_model_setting(const snn_model *model, const char *name, char *value, size_t size);

/* Names are NULL past the end, and where the data had none. */
SNN_API const char *snn_model_input_name(const snn_model *model, size_t input);
SNN_API size_t snn_model_categories(const snn_model *model, size_t input); /* 0 for a number */
SNN_API const char *snn_model_category_name(const snn_model *model, size_t input, size_t category);
/* Writes what the input stage makes of an input, such as "scaled, 16 bins", cut to fit. It is for people to
 * read. Of several members, it is the first one's. */
SNN_API snn_status snn_model_input_encoding(const snn_model *model, size_t input, char *text, size_t size);
SNN_API size_t snn_model_targets(const snn_model *model);
SNN_API const char *snn_model_target_name(const snn_model *model, size_t target);
SNN_API size_t snn_model_classes(const snn_model *model);
SNN_API const char *snn_model_class_name(const snn_model *model, size_t index);

/* What a regression target held in the training table. Its answers count days since 1899-12-30. */
typedef enum snn_date_kind {
    SNN_DATE_NONE = 0,      /* plain numbers, or classes */
    SNN_DATE_DAY = 1,       /* 2024-01-31 */
    SNN_DATE_TIME = 2,      /* 12:30, which is a fraction of a day */
    SNN_DATE_TIMESTAMP = 3, /* 2024-01-31T12:30 */
    SNN_DATE_UTC = 4,       /* timestamps that named a zone, and so are answered in UTC */
    SNN_DATE_DURATION = 5   /* times of 24:00 and more */
} snn_date_kind;
SNN_API snn_date_kind snn_model_target_date(const snn_model *model, size_t target);

/* If a classifier has one output, a value above this means its second class: 0.5, or 0 for a logit. */
SNN_API double snn_model_threshold(const snn_model *model);

/* The layers that have parameters, from 0. Past the last, the kind is NULL and the widths are 0. With
 * members these describe the first one, and the calls that copy a layer or take a step are refused. */
SNN_API size_t snn_model_layers(const snn_model *model);
SNN_API const char *snn_model_layer_kind(const snn_model *model, size_t layer); /* as in a .net file */
SNN_API size_t snn_model_layer_inputs(const snn_model *model, size_t layer);
SNN_API size_t snn_model_layer_outputs(const snn_model *model, size_t layer);

/* These copy a layer's parameters. `weights` is outputs x inputs, or for a norm one gain for each output.
 * A hash grid counts as one input, and an output for each number of its table.
 * `biases` has one for each output, all 0 in a layer without any. Either may be NULL. Values that are set
 * must be finite. A fit goes on from them, and adds no scaling that the model lacked. If the model had
 * finished, its scores are forgotten, and the fit trains it for all its epochs again. */
SNN_API snn_status snn_model_get_layer(const snn_model *model, size_t layer, float *weights, float *biases);
SNN_API snn_status snn_model_set_layer(snn_model *model, size_t layer, const float *weights,
                                       const float *biases);

/* What a file's first bytes say that it is, whatever its name. */
typedef enum snn_file_kind { SNN_FILE_OTHER = 0, SNN_FILE_MODEL = 1, SNN_FILE_DATASET = 2 } snn_file_kind;
SNN_API snn_status snn_file_kind_of(const char *path, snn_file_kind *kind);

/* ---- Predicting ------------------------------------------------------------------------------------ */

/* Without settings, predictions run on the CPU, in the calling thread. The predictor copies the weights
 * that the model has now, and may outlive it. Threads may share a model, each with a predictor of its own. */
SNN_API snn_status snn_predictor_create(const snn_model *model, const snn_settings *settings,
                                        snn_predictor **predictor);
SNN_API void snn_predictor_free(snn_predictor *predictor);

/* `inputs` is rows x snn_model_inputs() raw values in the order of the training file: pixels as 0 to 255,
 * a category as its place in the model's list (-1 if unseen), a date as days since 1899-12-30, NaN for
 * missing. `outputs` is rows x snn_model_outputs(): probabilities, or targets in their own units. Allocates
 * nothing. If the network overflows on a row, so that an output is NaN or infinite, the call fails with
 * SNN_ERROR_DATA; the other rows have their answers all the same. */
SNN_API snn_status snn_predict(snn_predictor *predictor, const float *inputs, size_t rows, float *outputs);
SNN_API snn_status snn_predict_f64(snn_predictor *predictor, const double *inputs, size_t rows,
                                   double *outputs);

/* snn_predict(), and the derivative of each output with respect to each raw input, in their own units.
 * `jacobian` is rows x outputs x inputs, with 0 for a category or a missing value. `outputs` may be NULL. It
 * runs in the calling thread, whatever the predictor's device, and allocates nothing. */
SNN_API snn_status snn_predict_jacobian(snn_predictor *predictor, const float *inputs, size_t rows,
                                        float *outputs, float *jacobian);

/* Takes up the weights and the scaling that `model` has now. Its layers and columns must be those that the
 * predictor was made for, and if it was int8 then, it must still be. Allocates nothing. */
SNN_API snn_status snn_predictor_refresh(snn_predictor *predictor, const snn_model *model);

/* The same as snn_model_inputs() and snn_model_outputs(). */
SNN_API size_t snn_predictor_inputs(const snn_predictor *predictor);
SNN_API size_t snn_predictor_outputs(const snn_predictor *predictor);

/* ---- Predicting in a CUDA stream ------------------------------------------------------------------- */

/* What both a cudaStream_t and a CUstream point to. NULL is the default stream. */
struct CUstream_st;

/* Makes a predictor in the context that `stream` belongs to, which must outlive it. If that is a default
 * stream and the thread has no context, it takes the primary one of the GPU that `settings` names. */
SNN_API snn_status snn_predictor_create_cuda(const snn_model *model, const snn_settings *settings,
                                             struct CUstream_st *stream, snn_predictor **predictor);

/* snn_predict() for arrays on the device. It queues kernels in `stream`, which may be any of the predictor's
 * context, and returns: it copies, allocates and waits for nothing, so a graph can capture it. Each other use
 * of the predictor must come after that work: later in the same stream, or once it has been waited for.
 * Only under the `debug` setting does it wait, and then it cannot be captured. */
SNN_API snn_status snn_predict_cuda(snn_predictor *predictor, const float *inputs, size_t rows,
                                    float *outputs, struct CUstream_st *stream);

/* ---- Predicting without a heap --------------------------------------------------------------------- */

/* `file` is the `file_size` bytes of a .snn file, at an address that is a multiple of 8. Ask for the size,
 * which depends on the CPU and the version, then build the predictor in that much memory of your own, of any
 * alignment. It runs in the calling thread, needs `file` no longer, and ends with its memory:
 * snn_predictor_free() does nothing to it. */
SNN_API snn_status snn_predictor_size(const void *file, size_t file_size, size_t *memory_size);
SNN_API snn_status snn_predictor_init(const void *file, size_t file_size, void *memory, size_t memory_size,
                                      snn_predictor **predictor);

/* ---- Predicting without the library ---------------------------------------------------------------- */

/* Writes the model, with its scaling and its names, as C99 that needs only libm. A `path` of DIR/NAME.c gives
 * that file and DIR/NAME.h, which declares NAME_predict(in, out). It heeds the setting `weights`. */
SNN_API snn_status snn_export_c(const snn_model *model, const char *path, const snn_settings *settings);

/* What an export loses on some data. Scores that do not apply, or that need targets which the data lacks, are
 * NaN. */
typedef struct snn_export_loss {
    size_t rows; /* that were compared: all, or of large data a sample that is spread evenly */
    double accuracy, exported_accuracy;
    double rmse, exported_rmse;
    double changed;            /* the share of the rows that get another class */
    double largest_difference; /* between one of the model's outputs and the export's */
} snn_export_loss;

/* snn_export_c() with rows like those that the model will meet, which need no targets. It also heeds the
 * settings `integer` and `bits`: the C then has no floating point, and declares NAME_predict_int(in, out),
 * whose units and ranges come from `data`. `loss` may be NULL. */
SNN_API snn_status snn_export_c_with_data(const snn_model *model, const char *path, const snn_dataset *data,
                                          const snn_settings *settings, snn_export_loss **loss);
SNN_API void snn_export_loss_free(snn_export_loss *loss);

/* ---- ONNX and safetensors -------------------------------------------------------------------------- */

/* These three are not in libsnn, as they need protobuf-c and Jansson. They are in libsnn_exchange.a, which
 * goes with libsnn.a: `snn-exchange` to pkg-config, and snn::exchange to CMake. */
#define SNN_EXCHANGE_API SNN_API

/* Reads either kind of file, whatever its name. Of the settings it takes those for importing, `task`, the
 * recipe, and for safetensors the `activation` between layers. A network that snn cannot compute as its
 * source does is SNN_ERROR_UNSUPPORTED. */
SNN_EXCHANGE_API snn_status snn_import(const char *path, const snn_settings *settings, snn_model **model);

/* The graph takes and returns what snn_predict() does, but takes doubles if a column needs them, as Unix
 * seconds do. A classifier has a second output, its labels. */
SNN_EXCHANGE_API snn_status snn_export_onnx(const snn_model *model, const char *path,
                                            const snn_settings *settings);

/* The state of a torch.nn.Sequential, with the scaling folded into its first and last layers. If a column
 * needs doubles, one more layer comes first and centres the columns. A model with members is refused, and so
 * is one whose input stage no layer can compute. */
SNN_EXCHANGE_API snn_status snn_export_safetensors(const snn_model *model, const char *path,
                                                   const snn_settings *settings);

/* ---- Settings -------------------------------------------------------------------------------------- */

SNN_API snn_status snn_settings_create(snn_settings **settings);
SNN_API void snn_settings_free(snn_settings *settings);

/* A call reads the groups of settings that concern its job, so one object can serve many calls. A setting
 * that training cannot honour is refused.
 *
 * `name` is a flag of the tools without its dashes, and `value` is what would follow it: ("lr", "0.01").
 * A switch takes "on" or "off", and NULL as "on". */
SNN_API snn_status snn_settings_set(snn_settings *settings, const char *name, const char *value);

/* Writes the value as text that snn_settings_set() takes; empty for columns or a file that were not given. */
SNN_API snn_status snn_settings_get(const snn_settings *settings, const char *name, char *value, size_t size);

/* Calls that take these settings will tell `notify` what they guessed or chose, a sentence at a time.
 * Trainers, sweeps and readers that are made with them go on doing so. A NULL `notify` tells nobody. */
typedef void snn_notice_fn(void *user, const char *sentence);
SNN_API void snn_settings_on_notice(snn_settings *settings, snn_notice_fn *notify, void *user);

/* Calls that read a table under these settings will call `go_on` about every 30 ms, with the rows of the
 * present pass over it. If that returns false, they fail with SNN_ERROR_STOPPED. `go_on` may be NULL. */
typedef bool snn_rows_fn(void *user, size_t rows);
SNN_API void snn_settings_on_rows(snn_settings *settings, snn_rows_fn *go_on, void *user);

typedef enum snn_setting_group {
    SNN_SETTING_TABLE = 1,   /* how a table is read */
    SNN_SETTING_RECIPE = 2,  /* how a model is trained; stored with it */
    SNN_SETTING_SHAPE = 4,   /* the layers of a model that is made for a dataset */
    SNN_SETTING_RUN = 8,     /* where and how this run goes */
    SNN_SETTING_PLAN = 16,   /* switches of the planner, for studying it */
    SNN_SETTING_IMPORT = 32, /* how an ONNX or safetensors file is read */
    SNN_SETTING_READER = 64, /* how an snn_reader gives rows */
    SNN_SETTING_EXPORT = 128 /* how a model is exported */
} snn_setting_group;

typedef struct snn_setting_info {
    const char *name;
    snn_setting_group group;
    const char *type;          /* "N", "X", "COLS", "sgd|adam|adamw", ...; NULL for a switch */
    const char *default_value; /* NULL where it depends on the data */
    const char *help;
} snn_setting_info;

/* Lists the settings, in an order that may change: NULL past the last. The entries last for ever. */
SNN_API const snn_setting_info *snn_setting_at(size_t index);

/* ---- Datasets -------------------------------------------------------------------------------------- */

/* Opens a .snnd file, or reads any table: CSV and its kin, IDX or NPY, gzipped or not. "-" is standard
 * input. The rows of a .snnd file stay there, so once it is written into, reading them fails; it may be
 * replaced. Those of a table go to a temporary file if they are many. */
SNN_API snn_status snn_dataset_load(const char *path, const snn_settings *settings, snn_dataset **dataset);

/* The same for more data of a model that has columns already: nothing is guessed that the model knows. */
SNN_API snn_status snn_dataset_load_for(const snn_model *model, const char *path,
                                        const snn_settings *settings, snn_dataset **dataset);

/* The same for data to train from scratch on, which may have other columns. If it has the model's target and
 * `settings` names none, that stays the target, and what the model left out stays out. */
SNN_API snn_status snn_dataset_load_like(const snn_model *model, const char *path,
                                         const snn_settings *settings, snn_dataset **dataset);

/* Writes a table as a .snnd file, in memory that does not grow with the table. `summary` may be NULL. It gets
 * a dataset that describes the file's columns and size, but holds no rows to train on, read or save. */
SNN_API snn_status snn_table_convert(const char *table_path, const char *path, const snn_settings *settings,
                                     snn_dataset **summary);

/* These copy the caller's arrays. `inputs` is rows x columns, and classes count from 0. For a model that is
 * scored or trained further, a category or a class is its place in the model's list, as in
 * snn_trainer_step(). A fit from new weights takes every column as a number. */
SNN_API snn_status snn_dataset_from_classes(const float *inputs, size_t rows, size_t columns,
                                            const int32_t *classes, snn_dataset **dataset);
SNN_API snn_status snn_dataset_from_targets(const float *inputs, size_t rows, size_t columns,
                                            const float *targets, size_t target_columns,
                                            snn_dataset **dataset);

/* The same without answers, for an autoencoder. */
SNN_API snn_status snn_dataset_from_inputs(const float *inputs, size_t rows, size_t columns,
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

/* The line of the source table on which a row began, from 1; for IDX and NPY, the row's number there. Rows
 * count from 0. It is 0 for a program's arrays, and for a .snnd file that does not say. */
SNN_API size_t snn_dataset_line(const snn_dataset *dataset, size_t row);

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

/* Opens any table or .snnd file to be answered by `model`, which must stay as it is while the reader lives.
 * The table may have the target or lack it. */
SNN_API snn_status snn_reader_open(const snn_model *model, const char *path, const snn_settings *settings,
                                   snn_reader **reader);
SNN_API void snn_reader_free(snn_reader *reader);

/* Gives up to `capacity` rows as snn_predict_f64() takes them. On a pipe it waits for one row, and no
 * longer. At the end, *rows is 0. */
SNN_API snn_status snn_reader_next(snn_reader *reader, double *inputs, size_t capacity, size_t *rows);

/* These describe one of the rows that snn_reader_next() just gave. A bad row is one that could not be read.
 * It is given only if the setting `bad-rows` is `blank`: a notice says why, its inputs are NaN, and its
 * answer is to be ignored. The line is as for snn_dataset_line(). */
SNN_API bool snn_reader_is_bad(const snn_reader *reader, size_t row);
SNN_API size_t snn_reader_line(const snn_reader *reader, size_t row);

/* The name of a column of the table, or NULL where it has no header. */
SNN_API const char *snn_reader_column_name(const snn_reader *reader, size_t column);

/* Has the reader keep the text of the columns in `list`, which is written like the `target` setting.
 * *columns then holds the *count column numbers, from 0, until the next such call or the reader's end. */
SNN_API snn_status snn_reader_keep(snn_reader *reader, const char *list, const size_t **columns,
                                   size_t *count);

/* The text of the `kept`-th kept column in one of the rows that snn_reader_next() just gave. */
SNN_API const char *snn_reader_kept(const snn_reader *reader, size_t row, size_t kept);

/* ---- Data frames ----------------------------------------------------------------------------------- */

/* Arrow's C stream interface, as pyarrow, Polars, DuckDB and others export it. Their headers define it.
 *
 * Owners    These calls move the stream: they mark the caller's struct as released, even if they fail. Each
 *           batch is released before the next is asked for, and the stream at its end, or else as the call
 *           returns or the reader is freed. A failure of the stream is SNN_ERROR_IO, with its own sentence.
 * Columns   They are the fields of the stream's struct, but for the unnamed index that pandas adds. If none
 *           has a name, the table has no header. Kinds, roles and the match to a model are as for a CSV file.
 * Types     Integers, floats, decimals, booleans, strings and their views, dates, times, timestamps,
 *           durations, nulls, and dictionaries of these. Strings are read like the cells of a CSV file, so
 *           "NA" is missing, as NaN is. A timestamp with a zone counts in UTC, and a duration is a number of
 *           days. A column of another type is SNN_ERROR_UNSUPPORTED, unless `drop` names it or the model
 *           does not take it.
 * Nulls     They are missing values. But pandas reads words such as "None" as nulls, so in its frames a null
 *           is that category, with a notice, if the model has one and met no missing value in the column. */
struct ArrowArrayStream;

/* snn_dataset_load() and snn_dataset_load_for(). The rows are needed twice, so if they are many, a copy goes
 * to a temporary file. */
SNN_API snn_status snn_dataset_from_arrow(struct ArrowArrayStream *stream, const snn_settings *settings,
                                          snn_dataset **dataset);
SNN_API snn_status snn_dataset_from_arrow_for(const snn_model *model, struct ArrowArrayStream *stream,
                                              const snn_settings *settings, snn_dataset **dataset);

/* snn_reader_open(). As on a pipe, snn_reader_next() waits for a batch only if it has no row to give. A row's
 * line is its number, from 1. */
SNN_API snn_status snn_reader_open_arrow(const snn_model *model, struct ArrowArrayStream *stream,
                                         const snn_settings *settings, snn_reader **reader);

/* ---- Training -------------------------------------------------------------------------------------- */

/* Makes an untrained model that suits `data`. `settings` overrides its default members, layers and recipe. */
SNN_API snn_status snn_model_create(const snn_dataset *data, const snn_settings *settings, snn_model **model);

/* The trainer changes `model`, which must outlive it. Recipe settings replace the model's own. */
SNN_API snn_status snn_trainer_create(snn_model *model, const snn_settings *settings, snn_trainer **trainer);

/* Trains the model file at `path`: locks it, loads it if it exists, and saves checkpoints to it. Without a
 * file, the first snn_trainer_fit() makes the model as snn_model_create() does. Only fits save: after the
 * calls that take a step or set a layer, give snn_trainer_model() to snn_model_save(). */
SNN_API snn_status snn_trainer_open(const char *path, const snn_settings *settings, snn_trainer **trainer);

SNN_API void snn_trainer_free(snn_trainer *trainer);

/* The model being trained, or NULL while there is none yet. After snn_trainer_open() the trainer owns it. */
SNN_API snn_model *snn_trainer_model(const snn_trainer *trainer);

typedef struct snn_progress {
    bool epoch_ended; /* otherwise this comes from within an epoch, and has no validation scores */
    uint32_t epoch;   /* from 1 */
    uint32_t epochs;
    uint64_t step, steps;
    double seconds;                              /* of training, in this call to snn_trainer_fit() */
    double loss;                                 /* the mean over the epoch so far */
    double valid_loss, valid_accuracy, valid_r2; /* NaN where they do not apply */
} snn_progress;

/* Called after each epoch, and about every 30 ms within one. Returns false to stop the run. A GPU may be up
 * to 30 ms ahead: the epochs that it has done by then are kept, and still reported. */
typedef bool snn_progress_fn(void *user, const snn_progress *progress);

/* Trains until the recipe is done or `progress` stops it, going on where an earlier run on the same data
 * left off. `valid` takes the place of the holdout. It and `progress` may be NULL. After a failure the model
 * is as it was at the last checkpoint. A model without a file has checkpoints only if `checkpoint-every` is
 * set. */
SNN_API snn_status snn_trainer_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                                   snn_progress_fn *progress, void *user);

/* snn_model_create() and snn_trainer_fit() in one call, which is faster. */
SNN_API snn_status snn_model_train(const snn_dataset *data, const snn_dataset *valid,
                                   const snn_settings *settings, snn_progress_fn *progress, void *user,
                                   snn_model **model);

typedef enum snn_outcome {
    SNN_OUTCOME_NONE = 0,          /* there was no fit yet, or it failed */
    SNN_OUTCOME_FINISHED = 1,      /* all epochs are done */
    SNN_OUTCOME_STOPPED_EARLY = 2, /* patience ran out */
    SNN_OUTCOME_INTERRUPTED = 3,   /* `progress` stopped it; the next fit goes on from there */
    SNN_OUTCOME_NOTHING_TO_DO = 4  /* the run had ended before */
} snn_outcome;

/* How the latest snn_trainer_fit() ended. */
SNN_API snn_outcome snn_trainer_outcome(const snn_trainer *trainer);

/* ---- Training step by step ------------------------------------------------------------------------- */

/* One step on the caller's batch. `inputs` is as for snn_predict(). `targets` holds a class from 0 for each
 * row, or the targets in their own units. `loss` may be NULL.
 *
 * Steps fit no columns and follow no schedule. They refuse a new shape or `scale` and, unless the trainer has
 * run a fit, the settings that only a fit can honour, such as `schedule` and `holdout`.
 *
 * Whatever reads the model after a step sees the new weights, and a step sees weights written to the model.
 * Steps allocate only to make a new plan: for more rows than the `batch` setting or any step before had, and
 * on changing over from snn_trainer_fit(), to a CUDA stream, or between this call and snn_trainer_forward().
 */
SNN_API snn_status snn_trainer_step(snn_trainer *trainer, const float *inputs, const float *targets,
                                    size_t rows, float *loss);

/* The first half of a step under the caller's own loss. `outputs` is as for snn_predict(), but with
 * dropout on: each call draws new masks. */
SNN_API snn_status snn_trainer_forward(snn_trainer *trainer, const float *inputs, size_t rows,
                                       float *outputs);

/* Takes the gradient of the loss with respect to the outputs of the latest snn_trainer_forward(); it is not
 * divided by the number of rows. `input_gradient`, unless NULL, gets the gradient with respect to that call's
 * inputs, 0 for a category or a missing value. With `update`, the optimizer takes a step. */
SNN_API snn_status snn_trainer_backward(snn_trainer *trainer, const float *output_gradient,
                                        float *input_gradient, bool update);

/* snn_trainer_backward() in parts. The first takes the same arguments, and adds the parameters' gradient to a
 * sum, so that several batches make one step. The second copies a layer's part of that sum, before clipping,
 * in the shapes of snn_model_get_layer(); a frozen layer's is 0. The third has the optimizer take a step by
 * the sum, and empties it. snn_trainer_backward() with `update` is the first and the third together. */
SNN_API snn_status snn_trainer_accumulate(snn_trainer *trainer, const float *output_gradient,
                                          float *input_gradient);
SNN_API snn_status snn_trainer_get_gradient(const snn_trainer *trainer, size_t layer, float *weights,
                                            float *biases);
SNN_API snn_status snn_trainer_apply(snn_trainer *trainer);

/* Sets the learning rate of later steps, which follow no schedule. It starts as the recipe's. */
SNN_API snn_status snn_trainer_set_rate(snn_trainer *trainer, double rate);

/* ---- Steps in a CUDA stream ------------------------------------------------------------------------ */

/* snn_trainer_step(), snn_trainer_forward() and snn_trainer_backward() for arrays on the device, as `loss` is
 * too. They queue kernels in `stream` and return. Only a call that makes a new plan, as the first does, or
 * that follows a write to the weights, copies or waits. Reading the model waits for all that is queued.
 *
 * They run in the stream's context, whichever GPU the settings name, and that must outlive the trainer. Later
 * calls may use any stream of that context, and run in the order in which they were made. A graph cannot
 * capture them, and snn_trainer_accumulate() cannot follow snn_trainer_forward_cuda().
 *
 * A row that the calls above would refuse is left out, though it still counts in the mean. It makes `loss`,
 * or its own outputs, NaN. A backward pass takes a row's gradient as 0 if that is not finite.
 *
 * If the steps diverge, the next call that reads the model and returns a status fails, even after the trainer
 * is freed. The model then has the weights that were last read. */
SNN_API snn_status snn_trainer_step_cuda(snn_trainer *trainer, const float *inputs, const float *targets,
                                         size_t rows, float *loss, struct CUstream_st *stream);
SNN_API snn_status snn_trainer_forward_cuda(snn_trainer *trainer, const float *inputs, size_t rows,
                                            float *outputs, struct CUstream_st *stream);
SNN_API snn_status snn_trainer_backward_cuda(snn_trainer *trainer, const float *output_gradient,
                                             float *input_gradient, bool update, struct CUstream_st *stream);

/* ---- Sweeps ---------------------------------------------------------------------------------------- */

/* A sweep trains a model with every combination of some settings. Each of these trials is the run that
 * snn_trainer_fit() would make. Trials start from new weights, but from the model's own if it was imported,
 * stripped, or only ever given its weights. */
typedef struct snn_sweep snn_sweep;

/* Locks the model file at `path`, which need not exist. The trials are kept in the folder PATH.sweep. */
SNN_API snn_status snn_sweep_open(const char *path, const snn_settings *settings, snn_sweep **sweep);
SNN_API void snn_sweep_free(snn_sweep *sweep);

/* Adds a recipe or shape setting to try: ("lr", "0.1,0.01"), ("hidden", "64,128x64") or ("seed", "1-8"). */
SNN_API snn_status snn_sweep_try(snn_sweep *sweep, const char *name, const char *values);

/* Called in the calling thread: first, after trials start or end, and about every 0.1 s. Returns false to
 * stop. */
typedef bool snn_sweep_fn(void *user, const snn_sweep *sweep);

/* Trains the trials that have not ended: together on a GPU, and on a CPU one to each of `threads`. Once all
 * have ended, the best replaces the file; trained weights that it held move to NAME.before-N.snn. A trial
 * that diverges is no failure, unless all do. `valid` and `progress` may be NULL. */
SNN_API snn_status snn_sweep_fit(snn_sweep *sweep, const snn_dataset *data, const snn_dataset *valid,
                                 snn_sweep_fn *progress, void *user);

/* How the latest snn_sweep_fit() ended; never SNN_OUTCOME_STOPPED_EARLY. */
SNN_API snn_outcome snn_sweep_outcome(const snn_sweep *sweep);

/* The model that the file holds, or NULL. Valid until the next snn_sweep_fit(). */
SNN_API const snn_model *snn_sweep_model(const snn_sweep *sweep);

typedef enum snn_trial_state {
    SNN_TRIAL_WAITING = 0, /* for its turn, or to be resumed */
    SNN_TRIAL_TRAINING = 1,
    SNN_TRIAL_FINISHED = 2, /* this and the states below are ends */
    SNN_TRIAL_STOPPED_EARLY = 3,
    SNN_TRIAL_DIVERGED = 4
} snn_trial_state;

typedef struct snn_trial {
    size_t index; /* among the combinations, in which the last setting varies fastest */
    size_t setting_count;
    const char *const *names, *const *values; /* of the settings that are tried */
    snn_trial_state state;
    uint32_t epochs_done, epochs;
    double share_done;        /* from 0 to 1 */
    const snn_progress *best; /* as snn_model_best() gives it; NULL if it diverged */
    const char *path;         /* where its checkpoints go; NULL if it diverged */
    const char *reason;       /* why it diverged; else NULL */
} snn_trial;

/* The ranking of the latest or the present fit, from 0: NULL past the last. It goes by validation accuracy or
 * R², then by validation loss, then by training loss. Accuracy is left out where a class is so common that
 * accuracy cannot tell. Valid until the sweep trains further. */
SNN_API const snn_trial *snn_sweep_trial(const snn_sweep *sweep, size_t place);

/* ---- Training in several processes ----------------------------------------------------------------- */

/* A process's place among those that train together, and the means by which they talk: MPI or any other.
 * All ranks make the same calls in the same order, each from the thread that called the library. A call
 * returns false if the ranks have lost touch. This is the one struct that the caller fills, so it never gains
 * a field: further means of talking would come with a call of their own. */
typedef struct snn_ranks {
    uint32_t rank, count;             /* from 0. Rank 0 alone locks, reads and saves the model's file. */
    uint32_t local_rank, local_count; /* on this machine, whose cores and GPUs they divide between them */
    /* Replaces each value by its sum over the ranks, which must have the same bits on all. */
    bool (*sum)(void *user, float *values, size_t count);
    /* Copies the bytes of rank `from` over those of the others. */
    bool (*broadcast)(void *user, void *bytes, size_t size, uint32_t from);
    void *user;
} snn_ranks;

/* Under these settings all ranks open and fit a trainer or a sweep together, on the same data; the same goes
 * for snn_bench_train(). A trainer's ranks each take a part of every batch, and a sweep's some of the trials.
 * If one fails or its `progress` stops it, all do. `ranks` is copied, but its `user` must last as long as
 * what is made with the settings. NULL leaves the process on its own. */
SNN_API snn_status snn_settings_set_ranks(snn_settings *settings, const snn_ranks *ranks);

/* For what may fail on a single rank between those calls, such as loading data. All ranks pass their own
 * status, and the sentence that explains a failure. All get the first failure, or SNN_OK if there is none. */
SNN_API snn_status snn_ranks_agree(const snn_settings *settings, snn_status status, const char *why);

/* ---- What a model knows of its training ------------------------------------------------------------ */

SNN_API size_t snn_model_epochs_done(const snn_model *model);
SNN_API bool snn_model_finished(const snn_model *model);

/* The scores of the epochs so far, from 0: NULL past the last. Beyond 10,000 epochs only every 2nd, 4th, ...
 * is kept. In a record `seconds` is NaN, and `epochs` and `steps` are 0. Records and paths are valid until
 * the model is trained further. With members, a score is their mean and `step` their sum. */
SNN_API const snn_progress *snn_model_history(const snn_model *model, size_t index);

/* The epoch whose weights predictions use: the best under early stopping, else the last. NULL before the
 * first. Its scores are NaN once a step or snn_model_set_layer() has changed the weights. */
SNN_API const snn_progress *snn_model_best(const snn_model *model);

/* Where the data that the model was last trained on lies, its file of labels, and its validation data; or
 * NULL. */
SNN_API const char *snn_model_data_path(const snn_model *model);
SNN_API const char *snn_model_labels_path(const snn_model *model);
SNN_API const char *snn_model_valid_path(const snn_model *model);

/* The snn_dataset_checksum() of that data. 0 before training, and once stripped. */
SNN_API uint64_t snn_model_data_checksum(const snn_model *model);

/* Lists up to `capacity` rows of `data` that were held out of the model's training, spread evenly over all
 * that were. *count is 0 if there are none, or if the model was last trained on other data. Where members
 * were validated on folds, every row counts, since it was held out of one member. */
SNN_API snn_status snn_model_held_out(const snn_model *model, const snn_dataset *data, size_t *rows,
                                      size_t capacity, size_t *count);

/* ---- Scoring --------------------------------------------------------------------------------------- */

/* The scores of one target alone, as in snn_scores. A yes-or-no label has both kinds. */
typedef struct snn_target_scores {
    double accuracy, auc, average_precision;
    double mse, rmse, mae, r2;
} snn_target_scores;

/* Values that do not apply to the task are NaN. Errors are in the targets' own units. */
typedef struct snn_scores {
    size_t rows;
    double loss;
    double accuracy, auc;
    double mse, rmse, mae, r2;
    double baseline_accuracy, baseline_rmse, baseline_mae; /* of guessing the commonest class, or the mean */
    size_t classes;
    const size_t *confusion;          /* [true class][predicted class] */
    const double *precision, *recall; /* by class; NaN for one that is never predicted, or never true */
    size_t unknown_rows;              /* of classes that the model lacks: wrong, and not in `confusion` */
    /* Row by row. The first `listed` entries are all the rows in turn, or if the `memory` setting has no room
     * for that, some that are spread evenly; the worst then have entries after these. For classes `width` is
     * 1, and a value is a place in the model's list, or -1. */
    size_t listed, width;
    const size_t *data_rows;          /* [entry]: its row of the data, from 0 */
    const double *actual, *predicted; /* [entry][width] */
    const double *confidence;         /* [entry]: the probability of the predicted class; else NULL */
    size_t worst_count;
    const size_t *worst; /* the entries of up to 100 rows with a wrong answer, the worst first */

    double average_precision;                /* of the second of two classes */
    const double *probability;               /* [entry]: of the second of two classes; else NULL */
    const snn_target_scores *const *targets; /* [width] */
} snn_scores;

/* `loss` is that of training, so it is in scaled units; every row counts the same. A row on which the network
 * overflows is SNN_ERROR_DATA. */
SNN_API snn_status snn_evaluate(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                                snn_scores **scores);

/* The same on the given rows alone. */
SNN_API snn_status snn_evaluate_rows(const snn_model *model, const snn_dataset *data, const size_t *rows,
                                     size_t count, const snn_settings *settings, snn_scores **scores);

/* The same on all rows that were held out of the model's training; with folds, each is answered by the member
 * that was not trained on it. *scores is NULL if there are none, or if the model was last trained on other
 * data. */
SNN_API snn_status snn_evaluate_held_out(const snn_model *model, const snn_dataset *data,
                                         const snn_settings *settings, snn_scores **scores);
SNN_API void snn_scores_free(snn_scores *scores);

/* Returns the likeliest class for one row of snn_predict_f64()'s outputs, and writes a probability for each
 * output, or two for a single one. The network may end in probabilities, their logarithms or logits.
 * Outputs that are NaN or infinite give SNN_NO_CLASS, and probabilities of NaN. */
#define SNN_NO_CLASS SIZE_MAX
SNN_API size_t snn_model_classify(const snn_model *model, const double *outputs, double *probabilities);

/* The same for many rows. `classes` gets one value for each. */
SNN_API void snn_model_classify_rows(const snn_model *model, const double *outputs, size_t rows,
                                     size_t *classes, double *probabilities);

/* Whether the model's targets are yes-or-no labels, each of which it answers with a probability. */
SNN_API bool snn_model_has_labels(const snn_model *model);

/* Writes the bounds that hold `share` of the true values, such as 0.9, for rows of a regression's outputs.
 * All three arrays are rows x snn_model_outputs(). The bounds come from the errors that the model made on
 * held-out rows when its last fit ended; without those the call is SNN_ERROR_MISMATCH, even for 0 rows.
 * Allocates nothing. */
SNN_API snn_status snn_model_interval(const snn_model *model, double share, const double *outputs,
                                      size_t rows, double *low, double *high);

/* How badly an autoencoder reproduced one row, given what snn_predict_f64() took and gave: the mean squared
 * error, with each number counted in its column's standard deviations. NaN for any other model. */
SNN_API double snn_model_reconstruction_error(const snn_model *model, const double *inputs,
                                              const double *outputs);

/* Writes the permutation importance of each of the snn_model_inputs() columns: how much the model's error
 * grows when that column is shuffled, as a share of the error of always guessing the mean or the classes'
 * frequencies. For a regression that is the R² lost. It takes a fixed sample of the rows. If `data` is the
 * training data, those are held-out rows where there are any. */
SNN_API snn_status snn_explain(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                               double *importances);

/* ---- Devices, plans and timings -------------------------------------------------------------------- */

typedef struct snn_device_info {
    const char *name; /* as the `device` setting takes it: "cpu", "cuda:0" */
    bool usable;
    const char *description; /* what it is, or why it cannot be used */
} snn_device_info;

/* Calls `visit` for the CPU and for each GPU. Where there is no GPU, one more call says why. */
typedef void snn_device_fn(void *user, const snn_device_info *device);
SNN_API void snn_devices(snn_device_fn *visit, void *user);

/* One launch on a GPU, or one pass between barriers on a CPU. */
typedef struct snn_stage_info {
    const char *work;     /* "dense 784>320 relu" */
    const char *geometry; /* "80 blocks of 512 threads, tiles of 16x16" */
    double microseconds;  /* NaN unless it was profiled */
} snn_stage_info;

typedef struct snn_plan_info {
    const char *device, *device_description, *strategy, *precision;
    size_t batch;
    size_t arena_bytes;
    double microseconds; /* for a training step or a call to predict; NaN unless it was timed */
    size_t stage_count;
    const snn_stage_info *const *stages;
    size_t reason_count;
    const char *const *reasons; /* for each strategy, what it would cost or why it declined */
    bool specialized;           /* the step was timed with a kernel that was compiled for this network */
} snn_plan_info;

/* How a training step of `model` would run. */
SNN_API snn_status snn_plan(const snn_model *model, const snn_settings *settings, snn_plan_info **plan);

/* The same, with the time of the step and of each stage on random data. The model is not changed. */
SNN_API snn_status snn_profile(const snn_model *model, const snn_settings *settings, snn_plan_info **plan);

/* Times whole epochs of snn_trainer_fit() on `rows` random rows, or calls to snn_predict() for as many. The
 * first stands for a long run, so it takes "specialize" as on unless that is off. */
SNN_API snn_status snn_bench_train(const snn_model *model, size_t rows, const snn_settings *settings,
                                   snn_plan_info **plan);
SNN_API snn_status snn_bench_predict(const snn_model *model, size_t rows, const snn_settings *settings,
                                     snn_plan_info **plan);

/* The same for snn_predict_cuda(), with the rows in the GPU's memory and each call queued behind the last. */
SNN_API snn_status snn_bench_predict_cuda(const snn_model *model, size_t rows, const snn_settings *settings,
                                          snn_plan_info **plan);

/* Times a step of `models` copies with different seeds, which train on a GPU at once as a sweep's trials do.
 * The stages and the arena are those of one. */
SNN_API snn_status snn_bench_sweep(const snn_model *model, size_t rows, size_t models,
                                   const snn_settings *settings, snn_plan_info **plan);

SNN_API void snn_plan_free(snn_plan_info *plan);

#ifdef __cplusplus
}
#endif

#endif
