/* tools/argparse.h on its own. */
#include <stdlib.h>

#include "tests/tools/shell.h"
#include "tools/argparse.h"

static argparse_flag flags[] = {
    {.name = "output", .letter = 'o', .type = "FILE", .help = "where to write", .heading = "Files"},
    {.name = "optimizer", .type = "NAME", .help = "how to step", .default_value = "sgd", .heading = "Recipe"},
    {.name = "force", .letter = 'f', .help = "replace it", .heading = "Recipe"},
    {.name = "shuffle", .type = "on|off", .help = "mix the rows", .heading = "Recipe"},
};
static argparse parser = {.flags = flags, .flag_count = COUNT_OF(flags)};

static bool parse(const char *line)
{
    static char text[256], *words[16];
    snprintf(text, sizeof text, "%s", line);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        flags[i].value = NULL;
    int count = 0;
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        words[count++] = word;
    return argparse_parse(&parser, count, words);
}

static const struct {
    const char *line, *name, *value;
} spellings[] = {
    {"--output x", "output", "x"},
    {"--output=x=y", "output", "x=y"},
    {"-o x", "output", "x"},
    {"-ox", "output", "x"},
    {"-o -", "output", "-"},
    {"--output -1", "output", "-1"},
    {"--output=", "output", ""},
    {"-o x -o y", "output", "y"},
    {"--force", "force", "on"},
    {"-f", "force", "on"},
    {"-f --no-force", "force", "off"},
    {"--force=off", "force", "off"},
    {"--shuffle off", "shuffle", "off"},
    {"--no-shuffle", "shuffle", "off"},
    {"--shuffle -f", "shuffle", "on"},
};

TEST_EACH(a_flag_has_several_spellings, COUNT_OF(spellings))
{
    ck_assert_msg(parse(spellings[_i].line), "%s", parser.error);
    ck_assert_str_eq(argparse_value(&parser, spellings[_i].name), spellings[_i].value);
    ck_assert_uint_eq(parser.operand_count, 0);
    ck_assert_ptr_null(argparse_value(&parser, "optimizer"));
}
END_TEST

TEST(operands_stand_anywhere_and_keep_their_order)
{
    ck_assert(parse("a --force b -o x - -- --output"));
    const char *const expected[] = {"a", "b", "-", "--output"};
    ck_assert_uint_eq(parser.operand_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(parser.operands[i], expected[i]);
}
END_TEST

static const struct {
    const char *line, *error;
} mistakes[] = {
    {"--colour", "there is no flag --colour"},
    {"-x", "there is no flag -x"},
    {"--no-output", "there is no flag --no-output"},
    {"--ouput x", "there is no flag --ouput; did you mean --output?"},
    {"--forec", "there is no flag --forec; did you mean --force?"},
    {"--opt sgd", "there is no flag --opt; did you mean --optimizer?"},
    {"-optimizer sgd", "there is no flag -optimizer; did you mean --optimizer?"},
    {"--output", "--output needs a value (FILE)"},
    {"--output --force", "--output needs a value (FILE)"},
    {"--shuffle maybe", "--shuffle is on or off, not \"maybe\""},
};

TEST_EACH(a_mistake_is_named, COUNT_OF(mistakes))
{
    ck_assert(!parse(mistakes[_i].line));
    ck_assert_str_eq(parser.error, mistakes[_i].error);
}
END_TEST

TEST(the_help_lists_flags_under_their_headings)
{
    char text[512] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    argparse_print_help(&parser, out);
    fclose(out);
    ck_assert_str_eq(text, "\nFiles:\n"
                           "  -o, --output FILE         where to write\n"
                           "\nRecipe:\n"
                           "  --optimizer NAME          how to step [sgd]\n"
                           "  -f, --force               replace it\n"
                           "  --shuffle on|off          mix the rows\n");
}
END_TEST
