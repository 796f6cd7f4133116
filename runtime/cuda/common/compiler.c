#include "runtime/cuda/common/compiler.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/library.h"
#include "format/os/thread.h"

extern const char snni_kernel_sources[];
enum { MOST_SOURCES = 128, FIRST_WITH_ALL_OPTIONS = 12090 };

/* NVRTC's calls, each of which returns 0 or an error. Its header need not be installed to build. */
struct nvrtc {
    int (*Version)(int *major, int *minor);
    int (*CreateProgram)(void **program, const char *source, const char *name, int count,
                         const char *const *headers, const char *const *names);
    int (*SetFlowCallback)(void *program, int (*cancels)(void *, void *), void *user);
    int (*CompileProgram)(void *program, int count, const char *const *options);
    int (*GetProgramLogSize)(void *program, size_t *size);
    int (*GetProgramLog)(void *program, char *log);
    int (*GetCUBINSize)(void *program, size_t *size);
    int (*GetCUBIN)(void *program, char *image);
    int (*DestroyProgram)(void **program);
};

struct compilation {
    struct nvrtc nvrtc;
    struct byte_writer source;
    uint32_t capability;
    struct thread thread;
    uint64_t process; /* that has the thread; 0 once it is joined */
    atomic_bool cancelled, ended;
    char *image; /* or NULL, and then the reason */
    char reason[256];
};

void snni_put_known(struct byte_writer *source, const void *value, size_t size)
{
    enum { SMALL = 1 << 25 }; /* more than four bools, and less than a float of any use */
    struct byte_reader words = read_bytes(value, size);
    for (const char *before = "known<"; words.left; before = ",") {
        const int32_t word = (int32_t)snni_get_u32(&words);
        if (word > -SMALL && word < SMALL)
            snni_put_format(source, "%s%d", before, word);
        else
            snni_put_format(source, "%sANY", before);
    }
    snni_put_format(source, ">");
}

/* Only the release that compiled the general kernels is sure to have the same expf() and the like. */
static snn_status load(struct nvrtc *nvrtc)
{
    enum { MAJOR = CUDA_VERSION / 1000, MINOR = CUDA_VERSION % 1000 / 10 };
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", MAJOR);
    const char *reason = NULL;
    void *library = snni_os_load_library(name, &reason);
    if (!library)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "NVRTC is not installed (%s)", reason);
#define FIND(name) snni_os_find_function(library, "nvrtc" #name, (void *)&nvrtc->name)
    int major = 0, minor = 0;
    if (!FIND(Version) || nvrtc->Version(&major, &minor) || minor != MINOR)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "NVRTC is of CUDA %d.%d, and this build of CUDA %d.%d", major,
                         minor, MAJOR, MINOR);
    if (CUDA_VERSION < FIRST_WITH_ALL_OPTIONS || !FIND(CreateProgram) || !FIND(SetFlowCallback) ||
        !FIND(CompileProgram) || !FIND(GetProgramLogSize) || !FIND(GetProgramLog) || !FIND(GetCUBINSize) ||
        !FIND(GetCUBIN) || !FIND(DestroyProgram))
        return snni_fail(SNN_ERROR_UNSUPPORTED, "NVRTC is older than CUDA 12.9");
#undef FIND
    return SNN_OK;
}

/* ---- The thread ---- */

static int is_cancelled(void *user, void *unused)
{
    struct compilation *compilation = user;
    (void)unused;
    return compilation->cancelled;
}

static int create_program(struct compilation *compilation, void **program)
{
    const char *names[MOST_SOURCES], *texts[MOST_SOURCES];
    int count = 0;
    for (const char *at = snni_kernel_sources; *at && count < MOST_SOURCES; count++) {
        names[count] = at;
        texts[count] = at + strlen(at) + 1;
        at = texts[count] + strlen(texts[count]) + 1;
    }
    return compilation->nvrtc.CreateProgram(program, (const char *)compilation->source.bytes,
                                            "specialized.cu", count, texts, names);
}

/* NULL if memory runs out. */
static char *fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *))
{
    size_t size = 0;
    char *bytes = get_size(program, &size) ? NULL : snni_allocate(size, 1);
    if (bytes)
        get(program, bytes);
    return bytes;
}

static void compile_program(struct compilation *compilation, void *program)
{
    const struct nvrtc *nvrtc = &compilation->nvrtc;
    char chip[32];
    snprintf(chip, sizeof chip, "-arch=sm_%u", compilation->capability);
    /* The arithmetic is that of kernels/cuda/CMakeLists.txt. A cache would leave files in the user's home. */
    const char *options[] = {chip,        "-std=c++17",  "-prec-div=false", "-prec-sqrt=false",
                             "-ftz=true", "-fmad=false", "-default-device", "-minimal",
                             "-no-cache"};
    nvrtc->SetFlowCallback(program, is_cancelled, compilation);
    if (nvrtc->CompileProgram(program, (int)COUNT_OF(options), options) == 0) {
        compilation->image = fetch(program, nvrtc->GetCUBINSize, nvrtc->GetCUBIN);
        return;
    }
    char *log = fetch(program, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog);
    if (log)
        snprintf(compilation->reason, sizeof compilation->reason, "%s", log);
    free(log);
}

static void *run(void *user)
{
    struct compilation *compilation = user;
    void *program = NULL;
    if (load(&compilation->nvrtc) != SNN_OK) {
        snprintf(compilation->reason, sizeof compilation->reason, "%s", snn_last_error());
    } else if (create_program(compilation, &program) == 0) {
        compile_program(compilation, program);
        compilation->nvrtc.DestroyProgram(&program);
    }
    compilation->ended = true;
    return NULL;
}

/* ---- Its owner ---- */

snn_status snni_compile(struct byte_writer source, uint32_t capability, struct compilation **compilation)
{
    struct compilation *made = source.failed ? NULL : snni_allocate(1, sizeof *made);
    if (!made) {
        free(source.bytes);
        return snni_fail(SNN_ERROR_MEMORY, "there is no memory to compile a kernel");
    }
    *made = (struct compilation){.source = source, .capability = capability, .reason = "out of memory"};
    if (snni_thread_start(&made->thread, run, made) == 0)
        made->process = snni_process_id();
    else
        made->ended = true;
    *compilation = made;
    return SNN_OK;
}

static void join(struct compilation *compilation)
{
    if (compilation->process == snni_process_id())
        snni_thread_join(&compilation->thread);
    compilation->process = 0;
}

const void *snni_compiled(struct compilation *compilation, bool waits, const char **reason)
{
    if (!waits && !compilation->ended)
        return NULL;
    join(compilation);
    if (!compilation->image)
        *reason = compilation->reason;
    return compilation->image;
}

void snni_compilation_free(struct compilation *compilation)
{
    if (!compilation)
        return;
    compilation->cancelled = true;
    join(compilation);
    free(compilation->source.bytes);
    free(compilation->image);
    free(compilation);
}
