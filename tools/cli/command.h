/* A tool is a list of commands. This turns its arguments into a call to one of them. */
#ifndef SNN_TOOLS_CLI_COMMAND_H
#define SNN_TOOLS_CLI_COMMAND_H

#include <snn.h>

#include "tools/argparse.h"

struct call {
    const struct command *command;
    const char *operand;
    snn_settings *settings; /* from the flags that are settings of the library */
    bool json, quiet;
    argparse parser;
};

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *operand;         /* what the one operand is, if the command takes one: "a model" */
    const char *default_operand; /* NULL where it must be given */
    bool output_may_follow;      /* a second operand stands for --output */
    const argparse_flag *flags;  /* the command's own, up to one without a name; may be NULL */
    unsigned setting_groups;     /* the library's settings that it takes as flags ... */
    const char *with, *without;  /* ... with and without these, each written "--name " */
    snn_status (*run)(const struct call *call);
};

/* The run settings that only `train` heeds. */
#define TRAINING_ONLY "--from-scratch --freeze --checkpoint-every "

struct tool {
    const char *name;
    const char *summary;
    const struct command *const *commands;  /* up to a NULL */
    const char *sibling, *sibling_commands; /* a tool to point to, and " its commands "; may be NULL */
    const argparse_flag *flags;             /* that all its commands take; may be NULL */
    /* Comes before a command runs, with the status of reading its flags, and has the last word. May be NULL.
     */
    snn_status (*prepare)(const struct call *call, snn_status status);
};

/* Returns the exit status. */
int tool_main(const struct tool *tool, int argc, char **argv);

/* The value of a flag, or `otherwise` if it was not given. */
const char *call_flag(const struct call *call, const char *name, const char *otherwise);

/* Whether a switch was turned on. */
bool call_switch(const struct call *call, const char *name);

/* Settings like the call's, as if the flag `name` had not been given. To be freed even after a failure. */
snn_status call_settings_without(const struct call *call, const char *name, snn_settings **settings);

/* Where several ranks make the call, the first failure among them becomes that of all. */
snn_status call_agree(const struct call *call, snn_status status);

#endif
