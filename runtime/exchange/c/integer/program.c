/* Runs a program, and prints it as C that does the same. */
#include "runtime/exchange/c/integer/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/numeric.h"
#include "runtime/exchange/c/integer/routines.h"

_Static_assert(ONE == FULL_COUNT && LIMIT == LARGEST_ANSWER, "routines.h agrees with program.h");

/* The build makes this of routines.h. */
static const char routines_text[] = {
#include "integer_routines.inc"
    0};

#define ROUTINE(constant, name) [constant] = {#name, name},
static const struct {
    const char *name;
    void (*run)(const struct int_op *op, const struct row *row);
} routines[] = {INT_ROUTINES(ROUTINE)};

static size_t entry_count(const struct int_program *program)
{
    return program->entries.size / sizeof(struct int_entry);
}

static const struct int_entry *entry_at(const struct int_program *program, size_t at)
{
    return (const struct int_entry *)(const void *)program->entries.bytes + at;
}

static struct byte_reader constants_of(const struct int_program *program, size_t at, enum constant_type type)
{
    const struct byte_writer *all = &program->constants[type];
    const size_t start = entry_at(program, at)->starts[type];
    const size_t end = at + 1 < entry_count(program) ? entry_at(program, at + 1)->starts[type] : all->size;
    return end > start ? read_bytes(all->bytes + start, end - start) : (struct byte_reader){0};
}

// NOLINTNEXTLINE(readability-non-const-parameter): the routines write through `row`
void snni_int_run(const struct int_program *program, const int32_t *in, int16_t *values, int32_t *out)
{
    const struct row row = {in, values, out};
    for (size_t at = 0; at < entry_count(program); at++) {
        const struct int_entry *entry = entry_at(program, at);
        const struct int_op op = {routines[entry->routine].run,
                                  entry->from,
                                  entry->other,
                                  entry->to,
                                  entry->width,
                                  (const void *)constants_of(program, at, LONGS).at,
                                  (const void *)constants_of(program, at, SHORTS).at,
                                  (const void *)constants_of(program, at, BYTES).at};
        op.run(&op, &row);
    }
}

/* ---- The routines ---- */

/* Whether a paragraph of routines.h is no function, or one that is among the `calls`. */
static bool is_needed(const char *paragraph, const char *end, const struct byte_writer *calls)
{
    const char *function = strstr(paragraph, "static ");
    if (!function || function >= end)
        return true;
    const char *name = strchr(function + strlen("static "), ' ') + 1;
    char call[32];
    snprintf(call, sizeof call, "%.*s", (int)strcspn(name, "(") + 1, name);
    for (const char *at = (const char *)calls->bytes; at && (at = strstr(at, call)); at++)
        if (at[-1] != '_')
            return true;
    return false;
}

/* Leaves out those that nothing calls, which compilers would warn of. Each calls only earlier ones. */
static void put_routines(const struct int_program *program, struct byte_writer *out)
{
    const char *starts[64] = {routines_text};
    size_t count = 1;
    for (const char *gap = routines_text; (gap = strstr(gap, "\n\n")); gap += 2)
        starts[count++] = gap + 2;
    starts[count] = routines_text + strlen(routines_text);

    struct byte_writer calls = {0};
    bool needed[COUNT_OF(starts)];
    for (size_t at = 0; at < entry_count(program); at++)
        snni_put_format(&calls, " %s(", routines[entry_at(program, at)->routine].name);
    for (size_t i = count; i--;) {
        needed[i] = is_needed(starts[i], starts[i + 1], &calls);
        if (needed[i])
            snni_put_format(&calls, "%.*s", (int)(starts[i + 1] - starts[i]), starts[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (needed[i])
            snni_put_bytes(out, starts[i], (size_t)(starts[i + 1] - starts[i]));
    out->failed |= calls.failed;
    free(calls.bytes);
}

/* ---- The tables ---- */

static const struct {
    const char *name;
    size_t size, in_a_line;
} types[CONSTANT_TYPES] = {{"longs", 4, 8}, {"shorts", 2, 14}, {"bytes", 1, 20}};

static void put_constants(struct byte_writer *out, struct byte_reader constants, enum constant_type type,
                          size_t at)
{
    const void *all = constants.at;
    snni_put_format(out, "\nstatic const int%zu_t %s_%zu[] = {", 8 * types[type].size, types[type].name, at);
    for (size_t i = 0; i < constants.left / types[type].size; i++) {
        const long value = type == LONGS    ? (long)((const int32_t *)all)[i]
                           : type == SHORTS ? (long)((const int16_t *)all)[i]
                                            : (long)((const int8_t *)all)[i];
        snni_put_format(out, i % types[type].in_a_line ? " " : "\n    ");
        if (value == INT32_MIN)
            snni_put_format(out, "INT32_MIN,");
        else
            snni_put_format(out, "%ld,", value);
    }
    snni_put_format(out, "\n};\n");
}

static void put_operation(const struct int_program *program, size_t at, struct byte_writer *out)
{
    const struct int_entry *entry = entry_at(program, at);
    snni_put_format(out, "    {%s, %zu, %zu, %zu, %zu", routines[entry->routine].name, entry->from,
                    entry->other, entry->to, entry->width);
    for (int type = 0; type < CONSTANT_TYPES; type++)
        if (constants_of(program, at, type).left)
            snni_put_format(out, ", %s_%zu", types[type].name, at);
        else
            snni_put_format(out, ", NULL");
    snni_put_format(out, "},\n");
}

size_t snni_int_print(const struct int_program *program, const char *name, struct byte_writer *out)
{
    enum { OP_BYTES = 32 };
    const size_t count = entry_count(program);
    size_t bytes = count * OP_BYTES;
    put_routines(program, out);
    for (size_t at = 0; at < count; at++)
        for (int type = 0; type < CONSTANT_TYPES; type++) {
            const struct byte_reader constants = constants_of(program, at, type);
            if (constants.left)
                put_constants(out, constants, type, at);
            bytes += constants.left;
        }
    snni_put_format(out, "\nstatic const struct int_op program[] = {\n");
    for (size_t at = 0; at < count; at++)
        put_operation(program, at, out);
    snni_put_format(out,
                    "};\n\n"
                    "void %s_predict_int(const int32_t *in, int32_t *out)\n"
                    "{\n"
                    "    int16_t values[%zu];\n"
                    "    const struct row row = {in, values, out};\n"
                    "    for (size_t i = 0; i < sizeof program / sizeof *program; i++)\n"
                    "        program[i].run(&program[i], &row);\n"
                    "}\n",
                    name, program->values);
    return bytes;
}
