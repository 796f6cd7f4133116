/* What a model holds in order to go on training to the same bits, and its sections of a .snn file. */
#ifndef SNN_FORMAT_MODEL_CHECKPOINT_H
#define SNN_FORMAT_MODEL_CHECKPOINT_H

#include <math.h>

#include "format/container/container.h"
#include "format/model/member.h"

/* How rows that stream from their file are dealt, which decides their order. All 0 for rows in memory. */
struct sharding {
    uint32_t shard_rows, stripes;
};

/* Where a run stands. Files hold this as it lies in memory. */
struct run_state {
    uint64_t data_checksum;  /* 0 for steps on the caller's own batches */
    uint64_t valid_checksum; /* 0 without validation data of its own */
    double holdout;          /* the share of the data that is held out */
    uint64_t step;           /* steps so far */
    uint32_t epochs_done;
    uint32_t position;     /* rows of the next epoch that are done */
    double epoch_loss;     /* the sum of their losses */
    double first_loss;     /* of the first step: the yardstick of divergence */
    double beta_powers[2]; /* Adam's betas, each to the number of updates in its moment */
    double rate_scale;     /* what plateaus have left of the learning rate */
    double lowest_loss;    /* of any epoch: the validation loss where there is one */
    uint32_t stale_epochs; /* since the last that was better in any way */
    uint32_t stopped_early;
    int16_t scale_doublings; /* this and the next two are fp16's loss scale */
    uint16_t good_steps;
    uint32_t skipped_steps;
    struct sharding sharding;
};

/* The state before the first step. */
static inline struct run_state run_start(void)
{
    return (struct run_state){.beta_powers = {1, 1}, .rate_scale = 1, .lowest_loss = INFINITY};
}

static inline bool run_has_ended(const struct recipe *recipe, const struct run_state *state)
{
    return state->stopped_early || state->epochs_done >= recipe->epochs;
}

/* The scores so far cannot be compared with those to come. The best epoch still answers, until the next. */
static inline void restart_early_stopping(struct run_state *state)
{
    state->lowest_loss = INFINITY;
    state->stale_epochs = state->stopped_early = 0;
}

static inline void restart_epoch(struct run_state *state)
{
    state->position = 0;
    state->epoch_loss = 0;
}

/* What else decides the bits. A resumed run prefers the same. Files hold this as it lies in memory. */
struct run_plan {
    uint32_t device; /* an enum device_kind; DEVICE_AUTO where nothing is recorded */
    uint32_t chip;   /* a CPU's instruction set; a GPU's compute capability << 16 | its multiprocessors */
    uint32_t variant, tile, fuse;
    uint32_t tuned; /* chosen by measuring */
    char strategy[STRATEGY_NAME_SIZE];
    uint32_t ranks; /* that share each batch; 1 for a process on its own */
};

/* What a row's key is: a hash of its inputs, its position or its group, or its time with the sign changed. */
enum row_key { KEY_NONE, KEY_INPUTS, KEY_POSITION, KEY_GROUP, KEY_TIME, ROW_KEYS };

/* A run holds out the rows whose key is from `low` to below `high`. With KEY_NONE it holds out the share
 * `high`, as 1.0 drew it. Files hold this as it lies in memory. */
struct split_rule {
    uint16_t key;       /* an enum row_key */
    uint16_t folds;     /* of which the range is one; 0 for a holdout */
    uint32_t held_rows; /* that it came to */
    double low, high;
};

/* The records of a run. Its tensors are the member's. */
struct checkpoint {
    struct run_state state;
    struct run_plan plan;
    struct split_rule split;
    snn_progress last, best;      /* each has an epoch of 0 where there is none */
    snn_progress *history;        /* [history_count(state.epochs_done)] */
    char *data_path, *valid_path; /* absolute, or NULL */
    char *labels_path;            /* likewise, where the data's targets lay in a file of their own */
};

/* Whether predictions use other weights than those that the run goes on from. */
static inline bool is_past_its_best(const struct checkpoint *run)
{
    return run->best.epoch && run->best.step != run->state.step;
}

/* An epoch can take microseconds, so a long history keeps only every 2nd, 4th, ... epoch. */
enum { MAX_HISTORY = 10000 };

static inline uint32_t history_stride(uint32_t epochs_done)
{
    uint32_t stride = 1;
    while (epochs_done / stride > MAX_HISTORY)
        stride *= 2;
    return stride;
}

static inline uint32_t history_count(uint32_t epochs_done)
{
    return epochs_done / history_stride(epochs_done);
}

#define CHECKPOINT_SECTIONS "CKPT SPLT LABL LAST MOM1 MOM2 AVRG"

static inline const char *checkpoint_tensor_section(int role)
{
    static const char *const sections[TENSOR_ROLES] = {[TENSOR_LATEST] = "LAST",
                                                       [TENSOR_FIRST_MOMENT] = "MOM1",
                                                       [TENSOR_SECOND_MOMENT] = "MOM2",
                                                       [TENSOR_AVERAGE] = "AVRG"};
    return sections[role];
}

/* Writes the real path of the folder of the model at `path`, with a final slash. NULL if there is none. */
const char *snni_model_folder(const char *path, char folder[static MAX_PATH_BYTES + 1]);

/* Writes the checkpoint that `member` has, and its tensors. Paths are stored relative to `path`, the model's
 * file, so that a folder can move. */
snn_status snni_checkpoint_write(const struct member *member, const char *path,
                                 struct container_writer *writer);

/* Gives `member`, whose graph is loaded, the checkpoint if any. `path` is NULL for bytes of no file. */
snn_status snni_checkpoint_read(const struct container *container, const char *path, struct member *member);

/* `copy` is to be cleared even after a failure. */
snn_status snni_checkpoint_copy(const struct checkpoint *checkpoint, struct checkpoint *copy);

/* The first frees what it points to, and zeroes it. The second frees it too, and accepts NULL. */
void snni_checkpoint_clear(struct checkpoint *checkpoint);
void snni_checkpoint_free(struct checkpoint *checkpoint);

/* For weights that are no longer those of any epoch. The first starts the search for the best epoch again.
 * The second also forgets the last epoch's scores. The third takes the run back to before its first epoch,
 * but leaves its data known, and the optimizer's state for the caller's steps. */
void snni_checkpoint_forget_best(struct checkpoint *checkpoint);
void snni_checkpoint_forget_scores(struct checkpoint *checkpoint);
void snni_checkpoint_rewind(struct checkpoint *checkpoint);

#endif
