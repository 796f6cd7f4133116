/* Every setting as a typed field. One table in settings.c gives their names, types, defaults and help. */
#ifndef SNN_FORMAT_MODEL_SETTINGS_H
#define SNN_FORMAT_MODEL_SETTINGS_H

#include <snn.h>

#include "format/base/error.h"

enum toggle { TOGGLE_AUTO, TOGGLE_OFF, TOGGLE_ON };
enum schedule { SCHEDULE_CONSTANT, SCHEDULE_COSINE, SCHEDULE_PLATEAU };
enum scaling { SCALE_AUTO, SCALE_STANDARD, SCALE_NONE, SCALE_RANGE /* to 0 to 1; no setting names it */ };
enum last_batch { LAST_BATCH_KEEP, LAST_BATCH_DROP };
enum class_weights { CLASS_WEIGHTS_NONE, CLASS_WEIGHTS_BALANCED };
enum date_order { DATES_AUTO, DATES_DAY_FIRST, DATES_MONTH_FIRST };
enum bad_rows { BAD_ROWS_FAIL, BAD_ROWS_BLANK };
enum matrix_layout { MATRICES_AUTO, MATRICES_OUT_IN, MATRICES_IN_OUT };
enum weight_type { WEIGHTS_FP32, WEIGHTS_FP16, WEIGHTS_INT8 };
enum integer_bits { BITS_8, BITS_16 };
enum precision { PRECISION_FP32, PRECISION_TF32, PRECISION_BF16, PRECISION_FP16, PRECISIONS };

static inline const char *precision_name(enum precision precision)
{
    static const char *const names[PRECISIONS] = {"fp32", "tf32", "bf16", "fp16"};
    return names[precision];
}

/* Text is owned by the settings, and NULL when not given. */
struct table_settings {
    char *target, *drop, *categorical; /* lists of columns */
    char *weight;                      /* the column of row weights */
    char *group, *time;                /* the columns by which rows are chosen for validation */
    char *labels;                      /* the file of labels that goes with IDX or NPY inputs */
    char *missing;                     /* the spellings of a missing value, between commas */
    char *encoding;                    /* as iconv names it */
    snn_task task;                     /* SNN_TASK_NONE: guess */
    bool encoding_remembered;          /* it is the model's, and nobody has vouched for it for this table */
    enum bad_rows bad_rows;
    enum toggle header;
    enum date_order dates;
    char delimiter, decimal; /* 0: guess */
};

struct import_settings {
    char *select; /* the output of an ONNX graph */
    char *order;  /* the layers of a safetensors file */
    enum matrix_layout layout;
};

struct export_settings {
    enum weight_type weights;
    bool integer;
    enum integer_bits bits;
};

struct recipe {
    snn_loss loss;
    snn_optimizer optimizer;
    uint32_t epochs, batch, patience;
    uint64_t seed;
    double lr, momentum, weight_decay, holdout;
    double beta1, beta2, epsilon; /* of Adam */
    double clip_norm, average;    /* 0 for none */
    enum schedule schedule;
    enum scaling scale;
    uint32_t bins; /* of a number, in the rich input stage; 0 for the plain stage */
    bool shuffle;
    enum last_batch last_batch;
    enum class_weights class_weights;
    enum precision precision;
};

enum { MAX_HIDDEN_LAYERS = 32, MAX_MEMBERS = 64 };

struct widths {
    uint32_t count, at[MAX_HIDDEN_LAYERS];
};

struct shape_settings {
    struct widths hidden;
    snn_activation activation;
    double dropout;
    uint32_t members; /* 0: the default rule's choice */
};

enum device_kind { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA };

struct device_choice {
    enum device_kind kind;
    uint32_t index;
    bool numbered; /* the index was asked for; otherwise ranks take a machine's GPUs in turn */
};

enum { STRATEGY_NAME_SIZE = 16 };

struct run_settings {
    struct device_choice device;
    uint32_t threads; /* 1 unless given; 0: as many as help and are allowed */
    bool from_scratch, autotune, debug;
    enum toggle specialize;
    char *freeze;            /* a list of layers; NULL leaves them as the model has them */
    double checkpoint_every; /* seconds */
    size_t memory;           /* bytes for rows of data, on the host and again on a GPU; 0: what is free */
};

/* Plain data, so that a plan and a checkpoint can hold a copy. */
struct plan_settings {
    char strategy[STRATEGY_NAME_SIZE]; /* empty: the cheapest */
    uint32_t variant;                  /* of the strategy, from 1; 0: the cheapest */
    uint32_t tile;                     /* rows in a tile; 0: the planner's choice */
    bool fuse;                         /* on; off gives every operation a stage of its own */
    bool replay;                       /* on; off launches each stage from the host */
    bool round_trip;                   /* off; on copies each batch in, and the weights out and in again */
    char instructions[STRATEGY_NAME_SIZE]; /* of the CPU, such as "avx2"; empty: the best it has */
};

struct offload;
struct offload_request;

struct snn_settings {
    struct table_settings table;
    struct import_settings import;
    struct export_settings export;
    struct recipe recipe;
    struct shape_settings shape;
    struct run_settings run;
    struct plan_settings plan;
    uint64_t given; /* a bit for each row of the table */
    snn_notice_fn *notify;
    void *notify_user;
    snn_rows_fn *go_on;
    void *go_on_user;
    snn_ranks ranks; /* all zeros for a process on its own */
    /* How to predict on threads or a GPU; NULL in the defaults. */
    snn_status (*offload)(const struct offload_request *request, struct offload **offload);
};

/* `settings`, or the defaults if it is NULL. */
const snn_settings *snni_settings_or_defaults(const snn_settings *settings);

bool snni_setting_given(const snn_settings *settings, const char *name);
snn_status snni_settings_copy(const snn_settings *settings, snn_settings **copy);

/* Overwrites those fields of `recipe` that `settings` was given. */
void snni_recipe_apply(struct recipe *recipe, const snn_settings *settings);

/* The name of the first setting in which they differ, or NULL. */
const char *snni_recipe_difference(const struct recipe *a, const struct recipe *b);

/* The bytes that rows of data may take on the host. */
size_t snni_memory_allowed(const snn_settings *settings);

/* Hands a sentence to the caller's notice function, if there is one. */
void snni_notice(const snn_settings *settings, const char *format, ...) PRINTF_LIKE(2);

#endif
