/* The lists of operations and layers: nothing that runs, exports or lowers them can leave one out. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "format/base/numeric.h"
#include "format/layers/layer.h"
#include "tests/support/test.h"

/* Each file that must know a new operation of that sort. */
static const struct {
    const char *sort, *file;
} consumers[] = {
    {"X", "runtime/cpu/cpu.c"},
    {"X", "runtime/predict/network.c"},
    {"ROW", "kernels/cpu/plain.c"},
    {"ROW", "runtime/exchange/c/routines.c"},
    {"ROW", "runtime/exchange/c/integer/network.c"},
#ifdef HAS_EXCHANGE
    {"ROW", "runtime/exchange/onnx/export_network.c"},
    {"ROW", "runtime/exchange/safetensors/export.c"},
#endif
};

/* Makes kernels/operations.h in the current folder, with one more operation after OP_ADD. */
static void add_operation(const char *sort)
{
    char *header = test_read_file(SOURCE_DIR "/kernels/operations.h", NULL);
    const char *add = strstr(header, "X(OP_ADD,");
    ck_assert_ptr_nonnull(add);
    ck_assert_int_eq(mkdir("kernels", 0700), 0);
    FILE *copy = fopen("kernels/operations.h", "w");
    ck_assert_ptr_nonnull(copy);
    fprintf(copy, "%.*s%s(OP_FORGOTTEN, forgotten, \"\") %s", (int)(add - header), header, sort, add);
    fclose(copy);
    free(header);
}

/* Without warnings, so that only a true error counts. */
static bool compiles(const char *file)
{
    char command[1024];
    snprintf(command, sizeof command,
             C_COMPILER " -std=c11 -fsyntax-only -w -I. -I'%s' -I'%s/runtime/include' "
                        "-I'%s/generated' '%s/%s' 2>errors",
             SOURCE_DIR, SOURCE_DIR, BINARY_DIR, SOURCE_DIR, file);
    return system(command) == 0; // NOLINT(cert-env33-c): the command is the test's own
}

static void assert_errors_name_it(void)
{
    char *errors = test_read_file("errors", NULL);
    ck_assert_msg(strstr(errors, "forgotten"), "%.500s", errors);
    free(errors);
}

TEST_EACH(an_operation_that_is_left_out_fails_the_build, COUNT_OF(consumers))
{
    ck_assert(compiles(consumers[_i].file));
    add_operation(consumers[_i].sort);
    ck_assert_msg(!compiles(consumers[_i].file), "%s compiles", consumers[_i].file);
    assert_errors_name_it();
}
END_TEST

#ifdef NVCC
TEST(a_row_operation_without_a_gpu_kernel_fails_the_build)
{
    add_operation("ROW");
    // NOLINTNEXTLINE(cert-env33-c): the command is the test's own
    ck_assert_int_ne(system(NVCC " -std=c++17 -w -ptx -I. -I'" SOURCE_DIR "' -I'" SOURCE_DIR
                                 "/runtime/include' '" SOURCE_DIR "/kernels/cuda/staged/staged.cu' 2>errors"),
                     0);
    assert_errors_name_it();
}
END_TEST
#endif

TEST_EACH(a_layer_that_is_not_gathered_has_both_passes, NODE_KINDS)
{
    const struct layer_type *type = snni_layer_types[_i];
    ck_assert(type->forward.kind < OP_LOSS);
    if (type->forward.kind != OP_GATHER)
        ck_assert(type->backward.kind > OP_LOSS && type->backward.kind < OP_GRADIENT);
    if (type->weights == WEIGHT_PER_UNIT)
        ck_assert(type->kept >= SAVES_ROW && type->initialise);
}
END_TEST
