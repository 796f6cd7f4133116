/* The chips, the settings from the environment, and complaints. */
#include <cuda.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"
#include "tests/emulator/emulator.h"

static const struct chip chips[] = {
    {"h100", "Emulated H100", 90, 132, 227 << 10, 80, 16},
    {"a100", "Emulated A100", 80, 108, 163 << 10, 40, 0},
    {"rtx3060", "Emulated RTX 3060", 86, 28, 99 << 10, 12, 0},
    {"t4", "Emulated T4", 75, 40, 64 << 10, 16, 0},
    {"rtx5070", "Emulated RTX 5070", 120, 48, 99 << 10, 12, 8},
    {"gtx1080", "Emulated GTX 1080", 61, 20, 48 << 10, 8, 0},
};

static struct emulator state;

static long long number_from(const char *variable, long long otherwise)
{
    const char *text = getenv(variable);
    return text && *text ? strtoll(text, NULL, 10) : otherwise;
}

static struct chip chip_named(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (!key || strcmp(key, chips[i].key) == 0)
            return chips[i];
    fprintf(stderr, "emulator: there is no chip called %s\n", key);
    abort();
}

static void read_failure(const char *text)
{
    const size_t letters = *text >= '0' && *text <= '9' ? 0 : strcspn(text, ":");
    const char *number = text + letters + (text[letters] == ':');
    snprintf(state.failing_name, sizeof state.failing_name, "%.*s", (int)letters, text);
    state.failing_call = *number ? strtol(number, NULL, 10) : 1;
}

static void read_environment(void)
{
    state.chip = chip_named(getenv("SNN_EMULATOR_CHIP"));
    state.chip.multiprocessors = (int)number_from("SNN_EMULATOR_MULTIPROCESSORS", state.chip.multiprocessors);
    state.devices = (int)number_from("SNN_EMULATOR_DEVICES", 1);
    state.driver_version = (int)number_from("SNN_EMULATOR_DRIVER", CUDA_VERSION);
    state.memory_bytes = (size_t)number_from("SNN_EMULATOR_MEMORY", (long long)state.chip.memory_gib << 30);
    state.seed = (uint64_t)number_from("SNN_EMULATOR_SEED", 0);
    const char *failure = getenv("SNN_EMULATOR_FAIL");
    if (failure && *failure)
        read_failure(failure);
}

__attribute__((visibility("default"))) struct emulator *emulator(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &state;
}

void emulator_complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(state.complaint, sizeof state.complaint, format, arguments);
    va_end(arguments);
    state.complaints++;
    fprintf(stderr, "emulator: %s\n", state.complaint);
}

void emulator_poison(void *memory, size_t bytes)
{
    const uint32_t word = 0xffbadbad;
    for (size_t at = 0; at + sizeof word <= bytes; at += sizeof word)
        memcpy((char *)memory + at, &word, sizeof word);
}

void *emulator_resize(void *memory, size_t bytes)
{
    void *resized = realloc(memory, larger(bytes, 1));
    if (!resized)
        abort();
    return resized;
}

void *emulator_allocate(size_t bytes)
{
    return memset(emulator_resize(NULL, bytes), 0, bytes);
}
