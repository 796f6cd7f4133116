/* Sizes the launches of a hash grid, and deals their blocks out to its levels. */
#include "runtime/plan/gpu/grid.h"

#include "runtime/plan/gpu/cost.h"

enum {
    WORD = sizeof(float),
    SHARD_ROWS = 3584, /* the fastest on an H200: short blocks cost their start, and long ones end unevenly */
    MEAN_ROW_BITS = 28, /* of its share of the bound, in shared memory: few sums then overflow 32 */
};

/* What a multiprocessor does in a microsecond while all do the same, measured on an H200. */
#define CACHED_READS 1800.0 /* of corners in the L2 cache */
#define CACHED_ADDS 900.0
#define SHARED_ACCESSES 6000.0 /* of words in shared memory */
#define UPDATED_PARAMETERS 950.0

/* How many times sooner than the launch the levels in shared memory are to be summed. */
#define SHARED_LEAD 3.0

void snni_reserve_grid_sums(struct plan *plan, const struct layer *layer)
{
    struct buffer *sums = &plan->scratch[GPU_GRID_SUMS];
    sums->bytes =
        larger(sums->bytes, round_up(snni_table_lead(layer) + layer->fan_out, 4) * sizeof(uint64_t));
    plan->scratch[GPU_GRID_BOUND].bytes = BOUND_PARTS * sizeof(float);
}

static struct parameter_slots slots_from(struct parameter_slots slots, size_t first)
{
    return (struct parameter_slots){slots.weights + first, slots.first + first, slots.second + first,
                                    slots.gradient + first, slots.average ? slots.average + first : NULL};
}

struct grid_launch *snni_grid_arguments(const struct site *site, const struct layer *layer,
                                        enum precision precision, struct launch *launch)
{
    struct grid_launch *arguments = ARGUMENTS_OF(launch, struct grid_launch);
    const size_t lead = snni_table_lead(layer);
    *arguments = (struct grid_launch){.grid = layer->grid,
                                      .levels[0] = grid_first_level(&layer->grid),
                                      .halved = is_halved(precision),
                                      .fp16 = precision == PRECISION_FP16,
                                      .parameters = (int)layer->fan_out,
                                      .table = slots_from(snni_site_slots(site), layer->weights),
                                      .sums = site_scratch(site, GPU_GRID_SUMS, lead * sizeof(uint64_t)),
                                      .lead = (int)lead,
                                      .coarse_log2 = BOUND_BITS - MEAN_ROW_BITS -
                                                     log2_of(larger(site->program->rows, 1)),
                                      .features_log2 = log2_of(layer->grid.features),
                                      .bound = site_scratch(site, GPU_GRID_BOUND, 0),
                                      .optimizer = site->plan->request.optimizer};
    for (uint32_t level = 1; level < layer->grid.levels; level++)
        arguments->levels[level] = grid_next_level(&layer->grid, arguments->levels[level - 1]);
    return arguments;
}

enum cuda_kernel snni_look_up_kernel(enum precision precision)
{
    return precision == PRECISION_FP16   ? KERNEL_look_up_grid_fp16
           : precision == PRECISION_BF16 ? KERNEL_look_up_grid_bf16
                                         : KERNEL_look_up_grid_fp32;
}

/* ---- Blocks for each level ---- */

/* The words of an entry that blocks can keep in shared memory; 0 if they cannot. */
static size_t entry_words(const struct grid_launch *arguments, bool scatters)
{
    const size_t features = arguments->grid.features;
    if (scatters)
        return arguments->halved ? features : 0;
    return !arguments->halved ? features : features % 2 ? 0 : features / 2;
}

/* It pays if each entry is used twice or so. That rounds differently, so it follows the plan's rows, and not
 * those of a call. */
static bool suits_shared_memory(const struct site *site, const struct hash_grid *grid, size_t entries)
{
    return entries * WORD <= site->plan->device.gpu.shared_bytes && 2 * entries <= (size_t)site->program->rows
                                                                                       << grid->dimensions;
}

/* Each level in the cache fills a good part of the device, and those in shared memory fill it together. For
 * a gradient they take less: the cache then works beside them, and has fewer blocks' sums to add. */
static void deal_levels(const struct site *site, enum cuda_kernel kernel, struct launch *launch)
{
    struct grid_launch *arguments = ARGUMENTS_OF(launch, struct grid_launch);
    const struct hash_grid *grid = &arguments->grid;
    const bool scatters = kernel == KERNEL_scatter_to_grid;
    const size_t words = entry_words(arguments, scatters), rows = (size_t)arguments->rows;
    const size_t multiprocessors = site->plan->device.gpu.multiprocessors, corners = rows << grid->dimensions;
    size_t sets = 0, blocks = 0, most_entries = 0;
    for (uint32_t i = 0; i < grid->levels; i++) {
        arguments->blocks[i].in_shared =
            words && suits_shared_memory(site, grid, arguments->levels[i].entries);
        sets += arguments->blocks[i].in_shared * words;
    }
    const size_t cached_levels = grid->levels - sets / larger(words, 1);
    const double in_shared = (double)sets / SHARED_ACCESSES, in_cache = (double)cached_levels / CACHED_ADDS;
    const double share = scatters ? fmin(SHARED_LEAD * in_shared / (in_shared + in_cache), 1) : 1;
    const size_t for_shared = (size_t)(share * (double)multiprocessors);
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US;
    for (uint32_t i = 0; i < grid->levels; i++) {
        struct level_blocks *level = &arguments->blocks[i];
        const size_t entries = arguments->levels[i].entries;
        const size_t most = level->in_shared ? smaller(for_shared / larger(sets, 1), corners / entries)
                                             : larger(rows / SHARD_ROWS, multiprocessors / 4);
        const size_t shards = larger(smaller(most, rows / GRID_THREADS), 1);
        blocks += shards * (level->in_shared ? words : 1);
        most_entries = larger(most_entries, level->in_shared ? entries : 0);
        *level = (struct level_blocks){(int)blocks, (int)shards, (int)round_up(divide_up(rows, shards), WARP),
                                       level->in_shared};
        const double pace = level->in_shared ? SHARED_ACCESSES / (double)words
                            : scatters       ? CACHED_ADDS
                                             : CACHED_READS;
        launch->microseconds += (double)corners / pace / (double)multiprocessors;
    }
    set_grid(launch, kernel, BLOCKS_FOLLOW, blocks, most_entries * WORD);
    launch->threads = GRID_THREADS;
}

void snni_size_grid_launch(const struct site *site, enum cuda_kernel kernel, struct launch *launch)
{
    const struct grid_launch *arguments = ARGUMENTS_OF(launch, struct grid_launch);
    const struct hash_grid *grid = &arguments->grid;
    double work_us = 0; /* for one multiprocessor */
    if (kernel == KERNEL_bound_grid_gradient) {
        set_grid(launch, kernel, BLOCKS_FOLLOW, BOUND_PARTS, WARPS * sizeof(float));
    } else if (kernel == KERNEL_collect_grid_sums || kernel == KERNEL_update_grid) {
        set_grid(
            launch, kernel, BLOCKS_FOLLOW,
            divide_up((size_t)arguments->lead + (size_t)arguments->parameters, (size_t)4 * BLOCK_THREADS), 0);
        work_us = arguments->parameters / UPDATED_PARAMETERS;
    } else if (kernel == KERNEL_back_through_grid) {
        set_grid(launch, kernel, BLOCKS_FOLLOW, divide_up((size_t)arguments->rows, WARP),
                 (size_t)grid->dimensions * BLOCK_THREADS * sizeof(float));
        work_us = (double)arguments->rows * (grid->levels << grid->dimensions) / CACHED_READS;
    } else {
        deal_levels(site, kernel, launch);
        return;
    }
    launch->microseconds = LAUNCH_US + FIRST_LOAD_US + work_us / site->plan->device.gpu.multiprocessors;
}
