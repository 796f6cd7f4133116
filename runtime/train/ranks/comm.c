/* Status exchanges, built from the caller's sum and broadcast. */
#include "runtime/train/ranks/comm.h"

#include <stdio.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/model/model.h"

struct comm snni_comm(const snn_settings *settings)
{
    struct comm comm = {snni_settings_or_defaults(settings)->ranks, SNN_OK};
    comm.ranks.count = (uint32_t)larger(comm.ranks.count, 1);
    return comm;
}

static snn_status fail_transport(struct comm *comm)
{
    comm->failure = snni_fail(SNN_ERROR_IO, "rank %u has lost touch with the others", comm->ranks.rank);
    return comm->failure;
}

snn_status snni_comm_sum(struct comm *comm, float *values, size_t count)
{
    TRY(comm->failure);
    const bool done = is_alone(comm) || count == 0 || comm->ranks.sum(comm->ranks.user, values, count);
    return done ? SNN_OK : fail_transport(comm);
}

snn_status snni_comm_broadcast(struct comm *comm, uint32_t from, void *bytes, size_t size)
{
    TRY(comm->failure);
    const bool done =
        is_alone(comm) || size == 0 || comm->ranks.broadcast(comm->ranks.user, bytes, size, from);
    return done ? SNN_OK : fail_transport(comm);
}

/* Each rank in turn says how it fared, until one has failed. */
static snn_status share_failure(struct comm *comm, snn_status status)
{
    for (uint32_t rank = 0; comm->failure == SNN_OK && rank < comm->ranks.count; rank++) {
        struct {
            snn_status status;
            char why[1020];
        } message = {status, ""};
        snprintf(message.why, sizeof message.why, "%s", snn_last_error());
        TRY(snni_comm_broadcast(comm, rank, &message, sizeof message));
        comm->failure = message.status;
        if (message.status != SNN_OK && rank == 0)
            snni_set_error("%s", message.why);
        else if (message.status != SNN_OK)
            snni_set_error("rank %u: %s", rank, message.why);
    }
    return comm->failure;
}

static snn_status exchange_status(struct comm *comm, snn_status status, bool *flag)
{
    if (is_alone(comm))
        return status;
    enum { FAILED, FLAGGED, COUNTS };
    float counts[COUNTS] = {[FAILED] = status != SNN_OK, [FLAGGED] = *flag};
    TRY(snni_comm_sum(comm, counts, COUNTS));
    *flag = counts[FLAGGED] > 0;
    return counts[FAILED] > 0 ? share_failure(comm, status) : status;
}

snn_status snni_comm_agree(struct comm *comm, snn_status status)
{
    return exchange_status(comm, status, &(bool){false});
}

snn_status snni_comm_finish(struct comm *comm, snn_status status)
{
    status = snni_comm_agree(comm, status);
    comm->failure = SNN_OK;
    return status;
}

snn_status snni_comm_any(struct comm *comm, bool *flag)
{
    return exchange_status(comm, SNN_OK, flag);
}

snn_status snni_comm_take_root(struct comm *comm, void *bytes, size_t size)
{
    TRY(snni_comm_agree(comm, SNN_OK));
    return snni_comm_broadcast(comm, 0, bytes, size);
}

/* On all ranks but `from` the block starts as {0}, and becomes a copy. */
static snn_status send_block(struct comm *comm, uint32_t from, struct mapping *block)
{
    TRY(snni_comm_agree(comm, SNN_OK));
    TRY(snni_comm_broadcast(comm, from, &block->size, sizeof block->size));
    if (comm->ranks.rank != from)
        *block = (struct mapping){snni_allocate_aligned(block->size, 1), block->size, .on_heap = true};
    TRY(snni_comm_agree(comm, block->bytes ? SNN_OK : SNN_ERROR_MEMORY));
    return snni_comm_broadcast(comm, from, (void *)block->bytes, block->size);
}

snn_status snni_comm_load(struct comm *comm, uint32_t from, const char *path, snn_model **model)
{
    struct mapping file = {0};
    snn_status status = comm->ranks.rank == from ? snni_file_map(path, &file) : SNN_OK;
    if (status == SNN_OK)
        status = send_block(comm, from, &file);
    if (status == SNN_OK)
        status = snni_model_read(file.bytes, file.size, path, model);
    snni_file_unmap(&file);
    return status;
}

snn_status snni_comm_open(struct comm *comm, const char *path, struct file_lock **lock, snn_model **model)
{
    if (is_root(comm))
        TRY(snni_file_lock(path, lock));
    bool exists = is_root(comm) && !snni_file_is_absent(path);
    TRY(snni_comm_any(comm, &exists));
    return exists ? snni_comm_load(comm, 0, path, model) : SNN_OK;
}

snn_status snn_ranks_agree(const snn_settings *settings, snn_status status, const char *why)
{
    if (status != SNN_OK && why)
        snni_set_error("%s", why);
    struct comm comm = snni_comm(settings);
    return snni_comm_agree(&comm, status);
}
