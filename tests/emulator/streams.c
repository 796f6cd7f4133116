/* Streams, graphs and events. All streams feed one queue, which is one of the orders that they allow. */
#include <stdlib.h>
#include <string.h>

#include "tests/emulator/api.h"

struct queue {
    struct work *works;
    size_t count, room;
};

struct CUstream_st {
    struct CUgraph_st *capture;
};

struct CUgraph_st {
    struct queue queue;
};

struct CUgraphExec_st {
    struct queue queue;
};

struct CUevent_st {
    bool recorded;
};

static struct queue waiting;
static _Thread_local int captures;

static void queue_add(struct queue *queue, struct work work)
{
    if (queue->count == queue->room) {
        queue->room = 2 * queue->room + 16;
        queue->works = emulator_resize(queue->works, queue->room * sizeof work);
    }
    if (work.kind == WORK_LAUNCH)
        work.from = memcpy(emulator_resize(NULL, work.bytes), work.from, work.bytes);
    queue->works[queue->count++] = work;
}

static void queue_clear(struct queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->works[i].kind == WORK_LAUNCH)
            free((void *)queue->works[i].from);
    free(queue->works);
    *queue = (struct queue){0};
}

static void perform(const struct work *work)
{
    if (work->kind == WORK_LAUNCH) {
        emulator()->launches++;
        if (!emulator()->skips_kernels && !grid_run(&work->launch, work->from))
            api_fault = CUDA_ERROR_LAUNCH_FAILED;
    } else if (work->bytes && work->kind == WORK_FILL) {
        memset(work->to, work->value, work->bytes);
    } else if (work->bytes) {
        memcpy(work->to, work->from, work->bytes);
    }
}

CUresult streams_finish(void)
{
    for (size_t i = 0; i < waiting.count && api_fault == CUDA_SUCCESS; i++)
        perform(&waiting.works[i]);
    queue_clear(&waiting);
    return api_fault;
}

bool streams_capturing(void)
{
    return captures > 0;
}

static bool lies_in(const void *address, const void *start, size_t bytes)
{
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

/* Each word of a launch's argument may be an address. */
bool streams_use(const void *start, size_t bytes)
{
    for (size_t at = 0; at < waiting.count; at++) {
        const struct work *work = &waiting.works[at];
        if (lies_in(work->to, start, bytes) || lies_in(work->from, start, bytes))
            return true;
        const void *const *words = (const void *const *)work->from;
        for (size_t i = 0; work->kind == WORK_LAUNCH && i < work->bytes / sizeof *words; i++)
            if (lies_in(words[i], start, bytes))
                return true;
    }
    return false;
}

static CUresult dead_handle(void)
{
    return api_misuse(CUDA_ERROR_INVALID_HANDLE, "has a handle that is not alive");
}

CUcontext stream_context(CUstream stream)
{
    return stream ? object_context(STREAM, stream) : context_current();
}

CUresult stream_add(CUstream stream, struct work work)
{
    if (stream && !object_holds(STREAM, stream, 0))
        return dead_handle();
    emulator()->copies += work.kind == WORK_COPY;
    if (api_fault == CUDA_SUCCESS)
        queue_add(stream && stream->capture ? &stream->capture->queue : &waiting, work);
    return api_fault;
}

/* ---- Streams ---- */

CUresult api_StreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags > CU_STREAM_NON_BLOCKING)
        return api_misuse(CUDA_ERROR_INVALID_VALUE, "has unknown flags");
    *stream = object_add(STREAM, emulator_allocate(sizeof **stream), 0);
    return CUDA_SUCCESS;
}

static struct CUgraph_st *end_capture(CUstream stream)
{
    struct CUgraph_st *graph = stream->capture;
    stream->capture = NULL;
    captures--;
    return graph;
}

static void drop_capture(CUstream stream)
{
    struct CUgraph_st *graph = end_capture(stream);
    queue_clear(&graph->queue);
    free(graph);
}

CUresult api_StreamDestroy(CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (object_holds(STREAM, stream, 0) && stream->capture) {
        api_misuse(CUDA_SUCCESS, "comes during a capture that was never ended");
        drop_capture(stream);
    }
    return object_remove(STREAM, stream);
}

/* No work outlasts even a wait that fails. */
CUresult api_StreamSynchronize(CUstream stream)
{
    __attribute__((cleanup(api_leave))) const CUresult entered = api_enter(__func__, NEEDS_CONTEXT);
    if (entered != CUDA_SUCCESS) {
        streams_finish();
        return entered;
    }
    if (stream && !object_holds(STREAM, stream, 0))
        return dead_handle();
    if (stream && stream->capture)
        return api_misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "comes during a capture");
    emulator()->waits++;
    emulator()->host_waits++;
    return streams_finish();
}

CUresult api_StreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER(NEEDS_INIT);
    *context = stream_context(stream);
    return *context ? CUDA_SUCCESS : stream ? dead_handle() : CUDA_ERROR_INVALID_CONTEXT;
}

/* The one queue keeps that order anyway. */
CUresult api_StreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (!stream_context(stream) || !object_holds(EVENT, event, 0) || flags)
        return dead_handle();
    if (!event->recorded)
        api_misuse(CUDA_SUCCESS, "has an event that was never recorded, and so waits for nothing");
    emulator()->waits++;
    return CUDA_SUCCESS;
}

/* ---- Graphs ---- */

CUresult api_StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_CONTEXT);
    if (!object_holds(STREAM, stream, 0) || stream->capture)
        return api_misuse(CUDA_ERROR_ILLEGAL_STATE, "needs a live stream that is not yet captured");
    if (mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        api_misuse(CUDA_SUCCESS, "in global mode makes the calls of the program's other threads fail");
    stream->capture = emulator_allocate(sizeof *stream->capture);
    captures++;
    return CUDA_SUCCESS;
}

CUresult api_StreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER(NEEDS_CONTEXT);
    if (!stream_context(stream))
        return dead_handle();
    *status = stream && stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

/* A capture ends even where the call fails. */
CUresult api_StreamEndCapture(CUstream stream, CUgraph *graph)
{
    __attribute__((cleanup(api_leave))) const CUresult entered = api_enter(__func__, NEEDS_CONTEXT);
    *graph = NULL;
    if (!object_holds(STREAM, stream, 0) || !stream->capture)
        return api_misuse(CUDA_ERROR_ILLEGAL_STATE, "needs a stream that is being captured");
    if (entered == CUDA_SUCCESS)
        *graph = object_add(GRAPH, end_capture(stream), 0);
    else
        drop_capture(stream);
    return entered;
}

CUresult api_GraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    if (!object_holds(GRAPH, graph, 0) || flags)
        return api_misuse(CUDA_ERROR_INVALID_VALUE, "needs a live graph, and no flags");
    *exec = object_add(GRAPH_EXEC, emulator_allocate(sizeof **exec), 0);
    for (size_t i = 0; i < graph->queue.count; i++)
        queue_add(&(*exec)->queue, graph->queue.works[i]);
    return CUDA_SUCCESS;
}

CUresult api_GraphLaunch(CUgraphExec exec, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (!object_holds(GRAPH_EXEC, exec, 0))
        return dead_handle();
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < exec->queue.count && result == CUDA_SUCCESS; i++)
        result = stream_add(stream, exec->queue.works[i]);
    return result;
}

CUresult api_GraphDestroy(CUgraph graph)
{
    ENTER(NEEDS_CONTEXT);
    if (object_holds(GRAPH, graph, 0))
        queue_clear(&graph->queue);
    return object_remove(GRAPH, graph);
}

CUresult api_GraphExecDestroy(CUgraphExec exec)
{
    ENTER(NEEDS_CONTEXT);
    if (object_holds(GRAPH_EXEC, exec, 0))
        queue_clear(&exec->queue);
    return object_remove(GRAPH_EXEC, exec);
}

/* ---- Events ---- */

CUresult api_EventCreate(CUevent *event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags != CU_EVENT_DISABLE_TIMING)
        return api_misuse(CUDA_ERROR_NOT_SUPPORTED,
                          "asks for an event that keeps time, which the emulator lacks");
    *event = object_add(EVENT, emulator_allocate(sizeof **event), 0);
    return CUDA_SUCCESS;
}

CUresult api_EventDestroy(CUevent event)
{
    ENTER(NEEDS_CONTEXT);
    return object_remove(EVENT, event);
}

CUresult api_EventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (!stream_context(stream) || !object_holds(EVENT, event, 0))
        return dead_handle();
    event->recorded = true;
    return CUDA_SUCCESS;
}
