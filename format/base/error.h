/* The thread's last error. */
#ifndef SNN_FORMAT_BASE_ERROR_H
#define SNN_FORMAT_BASE_ERROR_H

#include <snn.h>

#include "format/os/printf.h"

/* The arguments may include snn_last_error(), to put an inner failure in its context. */
void snni_set_error(const char *format, ...) PRINTF_LIKE(1);

/* Records a sentence for snn_last_error() and yields `status`. A macro, so that analysers see the value. */
#define snni_fail(status, ...) (snni_set_error(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. For functions that hold nothing to clean up. */
#define TRY(call)                        \
    do {                                 \
        const snn_status tried = (call); \
        if (tried != SNN_OK)             \
            return tried;                \
    } while (0)

#endif
