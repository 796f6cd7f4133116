/* The parts of the ensemble strategy. */
#ifndef SNN_RUNTIME_CUDA_ENSEMBLE_ENSEMBLE_H
#define SNN_RUNTIME_CUDA_ENSEMBLE_ENSEMBLE_H

#include "kernels/cuda/ensemble/launches.h"
#include "runtime/cuda/staged/staged.h"

enum ensemble_scratch {
    TEAM_MEMORY = GPU_OWN_SCRATCH, /* the matrices that do not fit shared memory, and the parts of sums */
    TASKS,                         /* [block of the team][task_count] */
    ORDER,                         /* the example in each row of a window */
    CYCLE_COUNTERS,                /* by stage */
};

/* The blocks that train one member. */
struct team_plan {
    uint32_t blocks, kernel, shared_bytes, task_count, keep_count;
};

static inline struct team_plan *team_of(const struct plan *plan)
{
    return STATE_OF(plan, struct team_plan);
}

/* Where one block of a team keeps a matrix. */
struct placement {
    size_t offset; /* in floats: of shared memory, or of the team's scratch for the first block */
    size_t floats;
    int pitch;
    bool shared;
};

/* How a team divides a training program, which is a chain. It is the same for each block. */
struct team {
    const struct plan *plan;
    int blocks, rows;
    uint32_t reductions;     /* results in a step of which each block makes a part */
    bool sliced[MAX_VALUES]; /* each block has some columns of the value, rather than all */
    struct placement values[MAX_VALUES], parts[MAX_VALUES], targets;
    struct placement weights[MAX_NODES], biases[MAX_NODES]; /* those that are not shared stay in their slot */
    size_t shared_floats, scratch_floats;
};

/* Some columns of a value, or some rows or columns of weights. */
struct span {
    int first, count;
};

/* The last layer is sliced by inputs, so that every block can take the loss. */
static inline bool sliced_by_inputs(const struct plan *plan, uint32_t layer)
{
    return (plan->layer_count - layer) % 2 == 0;
}

static inline bool is_reduced(const struct team *team, const struct op *op)
{
    return (op->kind == OP_DENSE || op->kind == OP_DENSE_BACK) && team->blocks > 1 && !team->sliced[op->out];
}

/* team.c. The first block has the most columns. False if even the tasks do not fit. */
bool snni_form_team(const struct plan *plan, uint32_t blocks, struct team *team);
struct span snni_team_columns(const struct team *team, uint16_t value, int rank);
const struct op *snni_layer_op(const struct plan *plan, enum op_kind kind, uint32_t layer); /* or NULL */

/* tasks.c: calls `take` with each task of one block, in order. */
typedef void task_fn(void *user, const struct task *task);
void snni_list_tasks(const struct team *team, const struct site *site, int rank, task_fn *take, void *user);

/* cost.c */
double snni_task_us(const struct task *task);
double snni_slim_us(const struct plan *plan);
void snni_cut_into_jobs(struct task *matmul);

/* slim.c: sets the plan's team and stages, if its network is slim and fits so many blocks. */
bool snni_schedule_slim(struct plan *plan, uint32_t blocks);
struct slim_network snni_slim_network(const struct plan *plan);

/* The size class of a slim network. */
static inline int slim_inputs(const struct plan *plan)
{
    return (int)round_up(plan->layers[1].fan_in, WARP);
}

static inline int slim_outputs(const struct plan *plan)
{
    return plan->layers[2].fan_out > 1 ? SLIM_OUTPUTS : 1;
}

/* A slim batch is padded further. */
static inline int team_rows(const struct plan *plan)
{
    return (int)round_up(plan->train.rows, team_of(plan)->kernel == KERNEL_train_ensemble ? GRAIN : WARP);
}

/* Writes the tasks of every block, as they are to lie at TASKS. */
void snni_ensemble_tasks(const struct site *site, struct task *tasks);

/* All of a member but its examples, its steps and their scores. */
struct ensemble_member snni_ensemble_member(const struct site *site);

/* launcher.c */
struct ensemble_launcher {
    struct ensemble_member member; /* which the kernel reads in place */
    uint32_t counters[MAX_OPS];
};

snn_status snni_prepare_member(struct cuda_backend *cuda);
snn_status snni_train_member(struct cuda_backend *cuda, const struct chunk *chunk);
snn_status snni_train_members(const struct chunk *chunks, size_t count);
snn_status snni_profile_member(struct cuda_backend *cuda, const struct chunk *chunk, double *microseconds);

extern const struct gpu_strategy snni_ensemble_strategy;

#endif
