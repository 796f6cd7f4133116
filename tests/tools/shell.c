#include "tests/tools/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMAND_SIZE = 2048, PIPE_BYTES = 4096, TABLE_ROWS = 240 };

static _Noreturn void become_shell(const char *command)
{
    char script[2 * COMMAND_SIZE];
    snprintf(script, sizeof script, "PATH='%s/bin':$PATH; %s", BINARY_DIR, command);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    execl("/bin/sh", "sh", "-c", script, (char *)NULL);
    _exit(127);
}

static int wait_for(pid_t id)
{
    int status = 0;
    ck_assert_int_eq(waitpid(id, &status, 0), id);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static struct result run_formatted(bool must_succeed, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static struct result run_formatted(bool must_succeed, const char *format, va_list arguments)
{
    static char *out, *err;
    char command[COMMAND_SIZE];
    vsnprintf(command, sizeof command, format, arguments);
    const pid_t id = fork();
    if (id == 0) {
        if (freopen("/dev/null", "r", stdin) && freopen(".out", "w", stdout) && freopen(".err", "w", stderr))
            become_shell(command);
        _exit(127);
    }
    const int status = wait_for(id);
    free(out);
    free(err);
    out = test_read_file(".out", NULL);
    err = test_read_file(".err", NULL);
    const bool crashed = strstr(err, "Sanitizer") || strstr(err, "runtime error");
    ck_assert_msg(!crashed && (status == 0 || !must_succeed), "%s: status %d: %.1500s", command, status, err);
    return (struct result){status, out, err};
}

struct result attempt(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct result result = run_formatted(false, format, arguments);
    va_end(arguments);
    return result;
}

struct result run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct result result = run_formatted(true, format, arguments);
    va_end(arguments);
    return result;
}

void assert_refused(const char *command, int status, const char *words)
{
    const struct result result = attempt("%s", command);
    ck_assert_msg(result.status == status && count_lines(result.err) == 1 && strstr(result.err, words),
                  "%s: wanted status %d and \"%s\", got %d and \"%.900s\"", command, status, words,
                  result.status, result.err);
}

struct process start(const char *command)
{
    int in[2], out[2];
    ck_assert_int_eq(pipe2(in, O_CLOEXEC), 0);
    ck_assert_int_eq(pipe2(out, O_CLOEXEC), 0);
    ck_assert_int_gt(fcntl(out[0], F_SETPIPE_SZ, PIPE_BYTES), 0);
    char replacement[COMMAND_SIZE];
    snprintf(replacement, sizeof replacement, "exec %s", command);
    const pid_t id = fork();
    if (id == 0) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        become_shell(replacement);
    }
    close(in[0]);
    close(out[1]);
    const struct process process = {id, fdopen(in[1], "w"), fdopen(out[0], "r")};
    setvbuf(process.in, NULL, _IONBF, 0);
    return process;
}

const char *read_line(const struct process *process)
{
    static char line[COMMAND_SIZE];
    ck_assert_ptr_nonnull(fgets(line, sizeof line, process->out));
    return line;
}

int finish(struct process *process)
{
    fclose(process->in);
    if (process->out) {
        while (fgetc(process->out) != EOF)
            continue;
        fclose(process->out);
    }
    return wait_for(process->id);
}

double json_value(const char *json, const char *key)
{
    char mention[64];
    const int length = snprintf(mention, sizeof mention, "\"%s\": ", key);
    ASSERT_HAS(json, mention);
    const char *number = strstr(json, mention) + length;
    char *end = NULL;
    const double value = strtod(number, &end);
    ck_assert_msg(end > number, "%s is no number in %.900s", key, json);
    return value;
}

double inspected(const char *path, const char *key)
{
    return json_value(run("snnc inspect --json %s", path).out, key);
}

size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* Scattered over -1.2 to -0.2 and 0.2 to 1.2, in a way of its own for each `stride`. */
static double coordinate(int row, int stride)
{
    const double value = (double)((row * stride + 17) % 199 - 99) / 99;
    return value + (value < 0 ? -0.2 : 0.2);
}

static void write_table(const char *path, const char *const *labels)
{
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(labels ? "a,b,label\n" : "a,b,price\n", file);
    for (int row = 0; row < TABLE_ROWS; row++) {
        const double a = coordinate(row, 37), b = coordinate(row, 91);
        if (labels)
            fprintf(file, "%.3f,%.3f,%s\n", a, b, labels[a < 0 ? 0 : b < 0 ? 1 : 2]);
        else
            fprintf(file, "%.3f,%.3f,%.1f\n", a, b, 1000 + 100 * a - 50 * b);
    }
    ck_assert_int_eq(fclose(file), 0);
}

void write_classes(const char *path, const char *first, const char *second, const char *third)
{
    write_table(path, (const char *[]){first, second, third});
}

void write_prices(const char *path)
{
    write_table(path, NULL);
}

void train_pets(void)
{
    write_classes("pets.csv", "ant", "bee", "cat");
    run("snnrun train model.snn --data pets.csv " QUICK);
}
