/* What the parts of the stand-in driver share. */
#ifndef SNN_TESTS_EMULATOR_API_H
#define SNN_TESTS_EMULATOR_API_H

#include "runtime/cuda/common/driver.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/grid.h"

/* Each function of the product's list, with the type that the product calls it by. */
#define DECLARE(name, version) __typeof__(*(PFN_cu##name##_v##version)0) api_##name;
DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE

enum needs { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT };

/* Begins every function: holds the driver's lock until it returns, and returns at once if the call comes too
 * early or is the one that is to fail. One that releases something fails only after it has done so, as with
 * the error of an earlier launch: it ends with api_released(). */
#define ENTER(needs)                                                                           \
    __attribute__((cleanup(api_leave))) const CUresult entered = api_enter(__func__, (needs)); \
    if (entered != CUDA_SUCCESS)                                                               \
    return entered

CUresult api_enter(const char *function, enum needs needs);
void api_leave(const CUresult *entered);
CUresult api_released(void);

/* Complains of the present call, and returns `result`. */
CUresult api_misuse(CUresult result, const char *what);

/* Of the calling thread, or NULL. A new context becomes current. */
CUcontext context_current(void);
CUresult context_create(CUcontext *context, CUdevice device);
CUresult context_destroy(CUcontext context);

/* A kernel's fault, which lasts as long as the context. */
extern CUresult api_fault;

/* ---- Everything that a caller must release is listed, so that a stale handle or a leak shows. ---- */

enum object_kind { DEVICE_MEMORY, HOST_MEMORY, MODULE, STREAM, GRAPH, GRAPH_EXEC, EVENT };

/* Returns `address`, which the list now owns. */
void *object_add(enum object_kind kind, void *address, size_t bytes);

/* Whether `bytes` from `address` lie within one object of the kind. */
bool object_holds(enum object_kind kind, const void *address, size_t bytes);

/* The context in which the object at `address` was made, or NULL if there is no such object. */
CUcontext object_context(enum object_kind kind, const void *address);

/* Frees the object that starts at `address`. */
CUresult object_remove(enum object_kind kind, void *address);

/* ---- Streams. Work waits in them until the host does, so what the host touches too early is wrong. ---- */

struct work {
    enum { WORK_COPY, WORK_FILL, WORK_LAUNCH } kind;
    void *to;
    const void *from; /* a copy's source, or a launch's argument, of which a queue keeps a copy */
    size_t bytes;
    unsigned char value;
    struct launch launch;
};

CUcontext stream_context(CUstream stream);
CUresult stream_add(CUstream stream, struct work work);

/* Runs all that waits, and returns api_fault. */
CUresult streams_finish(void);

bool streams_capturing(void);

/* Whether work that waits has an address within these bytes. */
bool streams_use(const void *start, size_t bytes);

#endif
