#include "format/arrow/spool.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/file.h"

enum { MOST_HELD = 4 << 20 };

snn_status snni_spool_write(struct spool *spool, const void *bytes, size_t size)
{
    const uint64_t offset = spool->size - spool->held.size;
    spool->at = spool->size += size;
    if (spool->size <= MOST_HELD) {
        snni_put_bytes(&spool->held, bytes, size);
        return spool->held.failed ? SNN_ERROR_MEMORY : SNN_OK;
    }
    if (!spool->has_file)
        TRY(snni_file_scratch(&spool->file));
    spool->has_file = true;
    return snni_scratch_write(spool->file, offset, bytes, size);
}

snn_status snni_spool_read(struct spool *spool, void *bytes, size_t size)
{
    const uint64_t offset = spool->at;
    spool->at += size;
    if (spool->at > spool->held.size)
        return snni_scratch_read(spool->file, offset - spool->held.size, bytes, size);
    if (size)
        memcpy(bytes, spool->held.bytes + offset, size);
    return SNN_OK;
}

void snni_spool_free(struct spool *spool)
{
    free(spool->held.bytes);
    if (spool->has_file)
        snni_os_close(spool->file);
}
