/* A back end runs whole plans on one device. Every call but `enqueue` returns when its work is done. */
#ifndef SNN_RUNTIME_BACKEND_BACKEND_H
#define SNN_RUNTIME_BACKEND_BACKEND_H

#include "kernels/loss_scale.h"
#include "kernels/units.h"
#include "runtime/plan/plan.h"

/* A back end holds two sets of examples at a time. */
enum source { SOURCE_TRAIN, SOURCE_INFER, SOURCES };

/* Sums over rows. A row is a hit if its largest logit is its class, or each logit's sign is its target. */
struct score {
    double loss; /* each row's, times its weight */
    double hits; /* not weighted */
};

/* The start of each back end's own state. */
struct backend {
    const struct backend_calls *calls;
    struct device device;
    /* In fp16, train() goes on from it and leaves the next. reserve() zeroes it. */
    struct loss_scale loss_scale;
    bool specialized; /* until the next reserve() */
};

#define SECONDS_TO_REPAY_SPECIALIZING 10.0 /* compiling takes several, and cancelling it up to two */

/* On another thread, while the caller waits, or not after all. */
enum specializing { SPECIALIZE_MEANWHILE, SPECIALIZE_NOW, SPECIALIZE_NO_MORE };

/* One model's part in train_together(). */
struct chunk {
    struct backend *backend;
    const struct step *steps;
    size_t count;  /* 0 to MAX_CHUNK_STEPS */
    float *losses; /* [count] */
    /* Writes the steps up to `end`, so that a device need not wait for all. NULL if they are there. */
    void (*write)(void *user, size_t end);
    void *user;
};

static inline void have_steps(const struct chunk *chunk, size_t end)
{
    if (chunk->write)
        chunk->write(chunk->user, end);
}

/* The second half of a step of a `manual` plan. The gradient of the outputs is used as given, without
 * `share`. */
struct backward_pass {
    const struct step *step;
    const float *output_gradient;
    float *input_gradient; /* or NULL */
    bool sums;             /* it leaves the parameters' gradient in SLOT_GRADIENT */
    bool adds;             /* to what is there */
    bool updates;          /* by that sum */
};

/* A whole step has inputs and targets, a forward pass inputs and outputs, and a backward pass no inputs. All
 * arrays are on the device, and in the caller's units. */
struct queued_call {
    struct backward_pass pass; /* the others use only its step */
    const float *inputs, *targets;
    float *outputs;
    float *loss; /* of a whole step, or NULL */
    struct CUstream_st *stream;
};

/* For a `queued` plan. Every other call of the back end waits for what these have queued. */
struct queue_calls {
    /* Follows reserve(), and takes the back end's loss scale. */
    snn_status (*open)(struct backend *backend, const struct batch_units *units);
    /* Returns at once, and forgets SOURCE_TRAIN. After SNN_ERROR_ARGUMENT nothing was queued. */
    snn_status (*enqueue)(struct backend *backend, const struct queued_call *call);
    /* Waits, brings the loss scale up to date, and tells whether a loss or an output was ever not finite. */
    snn_status (*finish)(struct backend *backend, bool *diverged);
};

struct backend_calls {
    /* Makes the arena, zeroed, and all else that `plan` needs; it must outlive its use. Replaces an earlier
     * plan, and forgets the examples. */
    snn_status (*reserve)(struct backend *backend, const struct plan *plan);

    /* Move a slot from and to the layout of the model's array. */
    snn_status (*upload)(struct backend *backend, enum slot slot, const float *parameters);
    snn_status (*download)(struct backend *backend, enum slot slot, float *parameters);
    snn_status (*copy)(struct backend *backend, enum slot to, enum slot from);

    /* The arrays must stay as they are while they are in use. A GPU copies them, once if both sources have
     * the same `inputs`, and allocates only when they are larger than the last. */
    snn_status (*bind)(struct backend *backend, enum source source, const struct examples *examples);

    /* Runs at most MAX_CHUNK_STEPS steps on SOURCE_TRAIN, and gives the loss of each. The bits do not depend
     * on how a run is cut into calls. */
    snn_status (*train)(struct backend *backend, const struct step *steps, size_t count, float *losses);

    /* Compiles a kernel for the plan, if its strategy has one. The call that finds it ready makes train() use
     * it, which changes no bits. Returns NULL, or why the general kernel stays. NULL on a CPU. */
    const char *(*specialize)(struct backend *backend, enum specializing when);

    /* Runs all of SOURCE_INFER through answering_slot(). `outputs` is [count][the graph's width]. Either
     * result may be NULL; a score needs a plan with a loss. */
    snn_status (*infer)(struct backend *backend, float *outputs, struct score *score);

    /* The halves of a step of a `manual` plan, on SOURCE_TRAIN. */
    snn_status (*forward)(struct backend *backend, const struct step *step, float *outputs);
    snn_status (*backward)(struct backend *backend, const struct backward_pass *pass);

    /* Clips the gradient that backward() has summed, and updates by it. */
    snn_status (*apply)(struct backend *backend, const struct step *step);

    const struct queue_calls *queue; /* NULL on a CPU */

    /* Gives the mean microseconds of each stage of the training program, and leaves the slots undefined. */
    snn_status (*profile)(struct backend *backend, const struct step *steps, size_t count,
                          double *microseconds);

    /* Opens a back end for one more model on the device of `first`, at little cost. Where it binds the
     * `inputs` that `first` has bound to that source, it uses that copy, and likewise the `targets`. So
     * `first` must not reserve, bind or close while a sibling is in use, and one thread at a time may call
     * any of them. NULL, like the next, on a CPU. */
    snn_status (*open_sibling)(struct backend *first, struct backend **sibling);

    /* Does what train() would for each chunk, to the bit, on a back end and its siblings. Those whose
     * strategy can run them at once do. */
    snn_status (*train_together)(const struct chunk *chunks, size_t count);

    /* The bytes of examples that the device has room for; and host memory, not zeroed, that bind() copies
     * from at full speed. NULL where examples are used in place. */
    snn_status (*room)(struct backend *backend, size_t *bytes);
    snn_status (*pin)(struct backend *backend, size_t bytes, void **memory);
    void (*unpin)(struct backend *backend, void *memory);

    void (*close)(struct backend *backend);
};

/* Both read the run and plan settings, which are not NULL. */
snn_status snni_cpu_open(const snn_settings *settings, struct backend **backend);
snn_status snni_cuda_open(const snn_settings *settings, struct backend **backend);

/* In the context that the stream belongs to, if it has one. */
snn_status snni_cuda_open_for(struct CUstream_st *stream, const snn_settings *settings,
                              struct backend **backend);

bool snni_is_gpu_strategy(const char *name);

/* Calls `visit` for each GPU, or once to say why there is none. */
void snni_cuda_list(snn_device_fn *visit, void *user);

#endif
