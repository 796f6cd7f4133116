/* One network of a model: its layers, its recipe, its tensors, and the checkpoint of its training. */
#ifndef SNN_FORMAT_MODEL_MEMBER_H
#define SNN_FORMAT_MODEL_MEMBER_H

#include "format/model/graph.h"
#include "format/model/settings.h"

/* Each tensor has a float for every parameter of the graph. All but the first belong to the checkpoint. */
enum tensor_role {
    TENSOR_WEIGHTS, /* that predictions use */
    TENSOR_LATEST,  /* the weights that a run goes on from, where an earlier epoch's or an average answer */
    TENSOR_FIRST_MOMENT,
    TENSOR_SECOND_MOMENT,
    TENSOR_AVERAGE, /* the moving average that a run goes on from, where an earlier epoch's was better */
    TENSOR_ROLES
};

struct member {
    struct graph graph;
    struct recipe recipe;
    uint32_t fold, folds;            /* it is validated on this one of so many; 0 folds for a holdout */
    float *tensors[TENSOR_ROLES];    /* NULL where there is none, as all are while a width is open */
    struct checkpoint *checkpoint;   /* NULL before training, and once stripped */
    struct error_table *errors;      /* of a model's first member: [target] for the whole model; or NULL */
    bool stepped;                    /* trained weights were fetched, even if their checkpoint never was */
    bool diverged_untold;            /* queued steps were lost, and no call has failed for it yet */
    struct device_copy *device_copy; /* NULL unless a device holds the tensors too */
};

/* Which side has weights that the other lacks. */
enum newest { NEWEST_ON_BOTH, NEWEST_ON_HOST, NEWEST_ON_DEVICE };

/* A member's tensors on the device that trains them. They come back only when they are read, and only if
 * they are finite, so the member is always fit to be saved. Whoever makes the copy owns it. */
struct device_copy {
    snn_status (*download)(const struct device_copy *copy, enum tensor_role role, float *values);
    snn_status (*finish)(struct device_copy *copy); /* waits for steps that are queued; or NULL */
    struct member *member;
    struct checkpoint *run; /* the records that go with the device's values */
    uint32_t moments;       /* that the optimizer keeps */
    bool averages;          /* the weights that predictions use are a moving average */
    float *staging;         /* for weights on their way back, so that reading them allocates nothing */
    enum newest newest;
    bool rest_is_newer; /* the weights came back alone, without the other tensors and the records */
    bool in_fit;        /* and not in steps that the caller takes */
};

/* Brings the weights up to date, and with `whole` the other tensors and the checkpoint too. Comes before any
 * use of them. After a failure the member is as it was. */
snn_status snni_member_fetch(const struct member *member, bool whole);

/* Fetches all, and parts the member from its device copy. Fails within a fit. */
snn_status snni_member_recall(struct member *member);

/* Follows a write to the weights, which had been fetched. Outside a fit their scores are forgotten,
 * and a run that had ended is rewound, so that the next fit trains them. */
void snni_member_weights_written(struct member *member);

/* Drops the checkpoint and its tensors, which had been fetched whole. */
void snni_member_strip(struct member *member);

/* Any change of the weights does this too. */
void snni_member_forget_errors(struct member *member);

/* Frees what it points to. */
void snni_member_free(struct member *member);

/* Sets that error, and returns its status. */
snn_status snni_steps_diverged(void);

bool snni_all_finite(const float *values, size_t count);

#endif
