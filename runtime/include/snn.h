/* snn trains and runs dense neural networks, on an NVIDIA GPU or a CPU.
 *
 * Calls that can fail return an snn_status, and snn_last_error() says why in a sentence. A failed call
 * leaves its handles safe to free, and every free function accepts NULL. A `settings` argument may always
 * be NULL, which means the defaults. The library never prints, exits or installs a signal handler. */
#ifndef SNN_H
#define SNN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SNN_VERSION "1.0.0"

#if defined(__GNUC__)
#define SNN_API __attribute__((visibility("default")))
#else
#define SNN_API
#endif

/* The numbers of every enumeration in this header never change. */
typedef enum snn_status {
    SNN_OK = 0,
    SNN_ERROR_ARGUMENT = 1,    /* a wrong call, or a setting that does not exist or has a bad value */
    SNN_ERROR_MEMORY = 2,      /* host or device memory ran out */
    SNN_ERROR_IO = 3,          /* a file could not be read or written */
    SNN_ERROR_FORMAT = 4,      /* a file is damaged, cut short or of another kind */
    SNN_ERROR_VERSION = 5,     /* a file needs a newer snn */
    SNN_ERROR_DATA = 6,        /* a table has a bad cell, or can be read in more than one way */
    SNN_ERROR_MISMATCH = 7,    /* the data does not fit the model */
    SNN_ERROR_DEVICE = 8,      /* the device is missing or has failed */
    SNN_ERROR_DIVERGED = 9,    /* the loss is no longer a number */
    SNN_ERROR_LOCKED = 10,     /* another process is training the model */
    SNN_ERROR_LIMIT = 11,      /* input past a stated limit */
    SNN_ERROR_UNSUPPORTED = 12 /* valid, but not something that snn or this device does */
} snn_status;

typedef enum snn_task { SNN_TASK_NONE = 0, SNN_TASK_CLASSIFY = 1, SNN_TASK_REGRESS = 2 } snn_task;

typedef enum snn_activation {
    SNN_IDENTITY = 0,
    SNN_RELU = 1,
    SNN_TANH = 2,
    SNN_SIGMOID = 3,
    SNN_LEAKY_RELU = 4,
    SNN_ELU = 5,
    SNN_GELU = 6,
    SNN_GELU_TANH = 7,
    SNN_SILU = 8
} snn_activation;

typedef enum snn_loss {
    SNN_LOSS_AUTO = 0, /* cross-entropy for classes, otherwise the mean squared error */
    SNN_LOSS_MSE = 1,
    SNN_LOSS_CROSS_ENTROPY = 2,
    SNN_LOSS_BINARY_CROSS_ENTROPY = 3,
    SNN_LOSS_HUBER = 4
} snn_loss;

typedef enum snn_optimizer { SNN_SGD = 0, SNN_ADAM = 1, SNN_ADAMW = 2 } snn_optimizer;

typedef struct snn_model snn_model;         /* a network, its weights, its columns and its recipe */
typedef struct snn_predictor snn_predictor; /* one thread's means of running a model */
typedef struct snn_settings snn_settings;   /* the tools' flags, by name */
typedef struct snn_dataset snn_dataset;     /* rows of raw values, with named columns */
typedef struct snn_trainer snn_trainer;     /* a model being trained on a device */

/* Why this thread's latest failed call failed. Valid until its next failure. */
SNN_API const char *snn_last_error(void);

/* The version of the library that is linked, in the form of SNN_VERSION. */
SNN_API const char *snn_version(void);

#include "snn_data.h"
#include "snn_device.h"
#include "snn_model.h"
#include "snn_predict.h"
#include "snn_train.h"

#ifdef __cplusplus
}
#endif

#endif
