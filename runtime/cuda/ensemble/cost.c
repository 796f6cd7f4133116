/* What a team's work takes, in cycles, and so how a matmul is best cut into jobs. Fitted on an H100 whose
 * multiprocessors were all at work. */
#include <math.h>

#include "runtime/cuda/ensemble/ensemble.h"

enum {
    CYCLES_PER_US = 1800,
    SCHEDULERS = 4,
    TASK_CYCLES = 900,     /* to start a task and to meet after it */
    MEETING_CYCLES = 1300, /* for the team to meet */
    NEAR_CYCLES = 100,     /* for a load from shared memory */
    FAR_CYCLES = 700,      /* and from the L2 cache */
    AHEAD = 96,            /* floats of each row of weights that are asked for before their turn */
};

/* Cycles for which a job keeps its scheduler busy: for each 16 of K, and to start and to end. */
struct job_cost {
    int slab, ends;
};

static const struct job_cost LARGE = {450, 300}, SMALL = {165, 180};

static bool is_far(struct region region)
{
    return region.at && !region.shared;
}

/* Of the first `end` jobs, how many go to the first of so many takers. */
static double first_share(int end, size_t takers)
{
    return (double)divide_up((size_t)end, takers);
}

/* Each round of large jobs is bound by its busiest scheduler, or with few warps by their waits. Small jobs
 * load early, and wait less. */
static double matmul_cycles(const struct task *task)
{
    const bool far = is_far(task->in) || is_far(task->kind == TASK_UPDATE ? task->saved : task->weights);
    const double slabs = (double)task->k / GRAIN, wait = far ? FAR_CYCLES : NEAR_CYCLES;
    const double large = slabs * LARGE.slab + LARGE.ends, small = slabs * SMALL.slab + SMALL.ends;
    const int larges = task->grids[0].end, all = task->grids[2].end;
    const double busy =
        first_share(larges, SCHEDULERS) * (large - small) + first_share(all, SCHEDULERS) * small;
    const double large_alone = large + (slabs + 2) * wait, small_alone = fmax(small, slabs * wait) + 2 * wait;
    const double longest = first_share(larges, TEAM_WARPS) * (large_alone - small_alone) +
                           first_share(all, TEAM_WARPS) * small_alone;
    const double lonely = larges % TEAM_WARPS && all - larges < TEAM_WARPS ? 0.5 : 0.25;
    return fmax(busy, longest) + lonely * fmin(busy, longest);
}

/* Cuts the rectangle from (top, left) to (bottom, right), and gives its jobs the numbers from `first` on. */
static struct job_grid grid_of(int first, int side, int top, int left, int bottom, int right)
{
    const int down = (bottom - top) / side, along = (right - left) / side;
    return (struct job_grid){top, left, first + down * along, divisor_of(down ? down : 1)};
}

static void cut_at(struct task *task, int right)
{
    const int bottom = task->m - task->m % (2 * GRAIN);
    task->grids[0] = grid_of(0, 2 * GRAIN, 0, 0, bottom, right);
    task->grids[1] = grid_of(task->grids[0].end, GRAIN, 0, right, task->m, task->n);
    task->grids[2] = grid_of(task->grids[1].end, GRAIN, bottom, 0, task->m, right);
}

/* Large jobs are the more efficient, but the last few columns may be better spread over all warps. */
void snni_cut_into_jobs(struct task *matmul)
{
    const int widest = matmul->n - matmul->n % (2 * GRAIN);
    int best = widest;
    double least = INFINITY;
    for (int right = widest; right >= 0 && widest - right < 2 * GRAIN * TEAM_WARPS; right -= 2 * GRAIN) {
        cut_at(matmul, right);
        if (matmul_cycles(matmul) < least) {
            least = matmul_cycles(matmul);
            best = right;
        }
    }
    cut_at(matmul, best);
    matmul->ahead = is_far(matmul->weights) ? AHEAD : 0;
}

static double task_cycles(const struct task *task)
{
    const double elements = (double)task->m * task->n;
    switch (task->kind) {
    case TASK_KEEP:
        return -TASK_CYCLES;
    case TASK_GATHER:
        return 5 * FAR_CYCLES + elements / 2;
    case TASK_EPILOGUE:
        return (task->k > 1 ? MEETING_CYCLES + elements * (task->k + 2) / 8 : elements / 4) +
               (task->saved.pitch ? elements / 2 : 0);
    case TASK_LOSS:
        return first_share(task->m, TEAM_THREADS / 2) * (700 + 200.0 * task->epilogue.width);
    case TASK_UPDATE:
        return matmul_cycles(task) + 2 * FAR_CYCLES + elements / 4;
    case TASK_FORWARD:
    case TASK_BACK:
        break;
    }
    return matmul_cycles(task);
}

double snni_task_us(const struct task *task)
{
    return (TASK_CYCLES + task_cycles(task)) / CYCLES_PER_US;
}

/* A second warp on a scheduler takes less than the first, whose waits it fills. */
double snni_slim_us(const struct plan *plan)
{
    const struct pointwise *hidden = &snni_layer_op(plan, OP_DENSE, 1)->pointwise;
    const double activation = (hidden->activation == SNN_RELU ? 0 : 130) + (hidden->dropout > 0 ? 12 : 0);
    const double per_row = 1.2 * slim_inputs(plan) + 5 * slim_outputs(plan) + activation;
    const size_t warps = divide_up(divide_up(plan->layers[1].fan_out, GRAIN), team_of(plan)->blocks);
    const double around =
        110.0 * slim_inputs(plan) + 500 * slim_outputs(plan) + (team_of(plan)->blocks > 1 ? 1000 : 0);
    return (around + (warps > SCHEDULERS ? 1.65 : 1) * per_row * team_rows(plan)) / CYCLES_PER_US;
}
