/* Signals that ask a command to stop. */
#ifndef SNN_TOOLS_CLI_INTERRUPT_H
#define SNN_TOOLS_CLI_INTERRUPT_H

/* From here on, Ctrl-C, SIGTERM, a hang-up and a closed pipe are only noted, so that work can be saved. */
void defer_interrupts(void);

/* The first signal that was noted, or 0. */
int interrupted(void);

/* Has those signals remove the file at `path` before they end the process. NULL takes that back. */
void remove_on_interrupt(const char *path);

#endif
