#define ARGPARSE_IMPLEMENTATION
#include "tools/cli/command.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/interrupt.h"
#include "tools/cli/output.h"
#include "tools/cli/system.h"
#include "tools/cli/text.h"

enum { EXIT_WRONG_CALL = 2, EXIT_SIGNALLED = 128 };

static const argparse_flag common_flags[] = {
    {.name = "json", .help = "print the results as JSON, an object a line"},
    {.name = "quiet", .letter = 'q', .help = "print no progress and no messages but errors"},
    {.name = "help", .letter = 'h', .help = "show this text"},
    {0},
};

static const struct {
    snn_setting_group group;
    const char *heading;
} setting_groups[] = {
    {SNN_SETTING_EXPORT, "What is written"},
    {SNN_SETTING_TABLE, "Reading a table (COLS lists names, numbers from 1, ranges, first or last)"},
    {SNN_SETTING_IMPORT, "Reading another framework's file"},
    {SNN_SETTING_RECIPE,
     "The recipe (without a flag: the model's own, or for a new model what suits the data)"},
    {SNN_SETTING_SHAPE, "The layers of a new model"},
    {SNN_SETTING_RUN, "This run"},
    {SNN_SETTING_PLAN, "The planner"},
};

/* A tool takes the whole machine, where the library is a guest in one thread of someone else's program. */
static const struct {
    const char *name, *value;
} tool_defaults[] = {{"threads", "0"}, {"device", "auto"}};

static const char *tool_default(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tool_defaults); i++)
        if (strcmp(tool_defaults[i].name, name) == 0)
            return tool_defaults[i].value;
    return NULL;
}

static const char *shown_default(const snn_setting_info *setting)
{
    if (setting->group == SNN_SETTING_RECIPE)
        return NULL;
    return tool_default(setting->name) ? tool_default(setting->name) : setting->default_value;
}

const char *call_flag(const struct call *call, const char *name, const char *otherwise)
{
    const char *value = argparse_value(&call->parser, name);
    return value ? value : otherwise;
}

bool call_switch(const struct call *call, const char *name)
{
    return strcmp(call_flag(call, name, "off"), "on") == 0;
}

snn_status call_agree(const struct call *call, snn_status status)
{
    status = snn_ranks_agree(call->settings, status, failure_text());
    return status == SNN_OK ? SNN_OK : refuse(status, "%s", snn_last_error());
}

static bool takes_setting(const struct command *command, const snn_setting_info *setting)
{
    char word[64];
    snprintf(word, sizeof word, "--%s ", setting->name);
    if (command->with && strstr(command->with, word))
        return true;
    return (command->setting_groups & setting->group) &&
           !(command->without && strstr(command->without, word));
}

static void add_flag(argparse *parser, argparse_flag flag, const char *heading)
{
    flag.heading = heading;
    parser->flags = resize(parser->flags, parser->flag_count + 1, sizeof flag);
    parser->flags[parser->flag_count++] = flag;
}

static argparse_flag flag_of(const snn_setting_info *setting)
{
    return (argparse_flag){.name = setting->name,
                           .type = setting->type,
                           .help = setting->help,
                           .default_value = shown_default(setting)};
}

static void add_flags(argparse *parser, const struct tool *tool, const struct command *command)
{
    const argparse_flag *const lists[] = {command->flags, tool->flags, common_flags};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const argparse_flag *flag = lists[i]; flag && flag->name; flag++)
            add_flag(parser, *flag, "Flags");

    const snn_setting_info *setting = NULL;
    for (size_t i = 0; (setting = snn_setting_at(i)); i++)
        if (!(command->setting_groups & setting->group) && takes_setting(command, setting))
            add_flag(parser, flag_of(setting), "Flags");
    for (size_t group = 0; group < COUNT_OF(setting_groups); group++)
        for (size_t i = 0; (setting = snn_setting_at(i)); i++)
            if ((command->setting_groups & setting->group & setting_groups[group].group) &&
                takes_setting(command, setting))
                add_flag(parser, flag_of(setting), setting_groups[group].heading);
}

static void pass_notice(void *user, const char *sentence)
{
    (void)user;
    say("%s", sentence);
}

/* `left_out` is the name of a flag to pass over, or empty. */
static snn_status fill_settings(const struct call *call, const char *left_out, snn_settings *settings)
{
    snn_settings_on_notice(settings, pass_notice, NULL);
    snn_status status = SNN_OK;
    const snn_setting_info *setting = NULL;
    for (size_t i = 0; status == SNN_OK && (setting = snn_setting_at(i)); i++) {
        const char *value = tool_default(setting->name);
        if (takes_setting(call->command, setting) && strcmp(setting->name, left_out) != 0)
            value = call_flag(call, setting->name, value);
        if (value)
            status = snn_settings_set(settings, setting->name, value);
    }
    return status;
}

snn_status call_settings_without(const struct call *call, const char *name, snn_settings **settings)
{
    const snn_status status = snn_settings_create(settings);
    return status == SNN_OK ? fill_settings(call, name, *settings) : status;
}

static snn_status take_operand(struct call *call, const struct command *command)
{
    if (command->output_may_follow && call->parser.operand_count == 2 && !call_flag(call, "output", NULL))
        argparse_find(&call->parser, "output")->value = call->parser.operands[--call->parser.operand_count];
    const size_t most = command->operand ? 1 : 0;
    if (call->parser.operand_count > most)
        return refuse(SNN_ERROR_ARGUMENT, "\"%s\" is one word too many: the call is \"%s%s%s\"",
                      call->parser.operands[most], command->name, *command->usage ? " " : "", command->usage);
    call->operand = call->parser.operand_count ? call->parser.operands[0] : command->default_operand;
    if (command->operand && !call->operand)
        return refuse(SNN_ERROR_ARGUMENT, "%s needs %s: the call is \"%s %s\"", command->name,
                      command->operand, command->name, command->usage);
    return SNN_OK;
}

/* That the last mention wins would quietly bring back a column that an earlier --drop named. */
static snn_status check_lists(const argparse *parser)
{
    for (const argparse_flag *flag = parser->flags; flag < parser->flags + parser->flag_count; flag++)
        if (flag->count > 1 && flag->type && strncmp(flag->type, "COLS", strlen("COLS")) == 0)
            return refuse(SNN_ERROR_ARGUMENT,
                          "--%s is given %zu times; list all its columns at once, with commas", flag->name,
                          flag->count);
    return SNN_OK;
}

static snn_status take_words(struct call *call, const struct tool *tool, const struct command *command,
                             int count, char **words)
{
    if (!argparse_parse(&call->parser, count, words))
        return refuse(SNN_ERROR_ARGUMENT, "%s (see %s %s --help)", call->parser.error, tool->name,
                      command->name);
    if (call_switch(call, "help"))
        return SNN_OK;
    call->json = call_switch(call, "json");
    call->quiet = call_switch(call, "quiet");
    set_quiet(call->quiet);
    snn_status status = check_lists(&call->parser);
    if (status == SNN_OK)
        status = take_operand(call, command);
    return status == SNN_OK ? fill_settings(call, "", call->settings) : status;
}

static snn_status run_command(const struct tool *tool, const struct command *command, int count, char **words)
{
    struct call call = {.command = command};
    add_flags(&call.parser, tool, command);
    snn_status status = snn_settings_create(&call.settings);
    if (status == SNN_OK)
        status = take_words(&call, tool, command, count, words);
    if (tool->prepare)
        status = tool->prepare(&call, status);

    if (status == SNN_OK && call_switch(&call, "help")) {
        printf("Usage: %s %s %s\n\n%s.\n", tool->name, command->name, command->usage, command->summary);
        argparse_print_help(&call.parser, stdout);
    } else if (status == SNN_OK) {
        const char *const inputs[] = {call.operand, call_flag(&call, "data", NULL),
                                      call_flag(&call, "valid", NULL), call_flag(&call, "labels", NULL)};
        for (size_t i = 0; i < COUNT_OF(inputs); i++)
            keep_outputs_as_private_as(inputs[i]);
        status = command->run(&call);
    }
    snn_settings_free(call.settings);
    free(call.parser.flags);
    return status;
}

static void list_commands(const struct tool *tool, FILE *out)
{
    fprintf(out, "Usage: %s COMMAND [FLAGS]\n\n%s.\n\nCommands:\n", tool->name, tool->summary);
    for (const struct command *const *command = tool->commands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fprintf(out, "\n\"%s COMMAND --help\" lists a command's flags.\n", tool->name);
}

static snn_status dispatch(const struct tool *tool, const char *name, int count, char **words)
{
    const char *near = NULL;
    for (const struct command *const *command = tool->commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return run_command(tool, *command, count, words);
        if (argparse_resembles(name, (*command)->name))
            near = (*command)->name;
    }
    if (tool->sibling && strstr(tool->sibling_commands, phrase(" %s ", name).text))
        return refuse(SNN_ERROR_ARGUMENT, "that is a command of %s: try \"%s %s\"", tool->sibling,
                      tool->sibling, name);
    if (near)
        return refuse(SNN_ERROR_ARGUMENT, "there is no command \"%s\"; did you mean %s?", name, near);
    return refuse(SNN_ERROR_ARGUMENT, "there is no command \"%s\" (see %s --help)", name, tool->name);
}

int tool_main(const struct tool *tool, int argc, char **argv)
{
    prepare_streams();
    set_tool_name(tool->name);
    if (argc < 2) {
        list_commands(tool, stderr);
        return EXIT_WRONG_CALL;
    }

    const char *first = argv[1];
    snn_status status = SNN_OK;
    if (strcmp(first, "--version") == 0)
        printf("%s %s\n", tool->name, snn_version());
    else if (strcmp(first, "help") != 0 && strcmp(first, "--help") != 0 && strcmp(first, "-h") != 0)
        status = dispatch(tool, first, argc - 2, argv + 2);
    else if (argc > 2)
        status = dispatch(tool, argv[2], 1, (char *[]){"--help"});
    else
        list_commands(tool, stdout);

    if (status == SNN_OK && !interrupted())
        status = flush_results(stdout, "standard output");
    if (status != SNN_OK) {
        print_failure();
        return status == SNN_ERROR_ARGUMENT ? EXIT_WRONG_CALL : EXIT_FAILURE;
    }
    return interrupted() ? EXIT_SIGNALLED + interrupted() : EXIT_SUCCESS;
}
