/* The parsers that are fuzzed. Each takes any bytes, and goes on to use whatever it accepts as a user would.
 * All work in the current folder. */
#ifndef SNN_TESTS_FUZZ_TARGETS_H
#define SNN_TESTS_FUZZ_TARGETS_H

#include <snn.h>

struct target {
    const char *name;
    /* Returns whether the input was accepted. Aborts if a promise is broken. */
    bool (*take)(const uint8_t *bytes, size_t size);
    /* Sound inputs to start from, which write_seeds() makes, up to a NULL. */
    const char *seeds[9];
};

extern const struct target targets[];
extern const size_t target_count;

/* seeds.c. Also writes the table and the model that inputs are tried against. */
void write_seeds(void);
#define KNOWN_TABLE "houses.csv"
#define KNOWN_MODEL "houses.snn"

/* uses.c. These free what they are given. */
void use_model(snn_model *model);
void use_dataset(snn_dataset *dataset);
void use_reader(const char *path);

/* Settings for a short run on the CPU, with more as "name", "value", ..., NULL. */
snn_settings *quick_settings(const char *const *more);

/* Whether a call succeeded. A failure must have a message. */
bool succeeded(snn_status status);

_Noreturn void broken_promise(const char *promise, const char *file, int line);
#define REQUIRE(promise) ((promise) ? (void)0 : broken_promise(#promise, __FILE__, __LINE__))

void write_whole(const char *path, const void *bytes, size_t size);
uint8_t *read_whole(const char *path, size_t *size);

#endif
