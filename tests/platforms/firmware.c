/* A whole program for a Cortex-M, with no start-up code of a C library. It answers the rows in the file
 * `inputs` by `model.snn`, and writes the doubles to `outputs`. The files are the debugger's, by semihosting.
 */
#include <snn.h>
#include <string.h>

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { READ_BINARY = 1, WRITE_BINARY = 5, ENDED_WELL = 0x20026, ENDED_BADLY = 0x20023 };

/* Each fills a part of the board's 4 MB. */
static _Alignas(8) char file[1 << 20], memory[2 << 20];
static double inputs[1024], outputs[1024];

static size_t call_debugger(size_t operation, const void *argument)
{
    register size_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static size_t open_file(const char *name, size_t mode)
{
    return call_debugger(SYS_OPEN, (const size_t[]){(size_t)name, mode, strlen(name)});
}

/* Returns the bytes that were moved. */
static size_t transfer(size_t operation, size_t handle, void *bytes, size_t size)
{
    return size - call_debugger(operation, (const size_t[]){handle, (size_t)bytes, size});
}

static void end(const char *failure)
{
    if (failure)
        call_debugger(SYS_WRITE0, failure);
    call_debugger(SYS_EXIT,
                  (const void *)(failure ? ENDED_BADLY : ENDED_WELL)); // NOLINT(performance-no-int-to-ptr)
}

/* The memory starts at an odd address, as it may. */
static snn_status answer(void)
{
    const size_t size = transfer(SYS_READ, open_file("model.snn", READ_BINARY), file, sizeof file);
    const size_t from = open_file("inputs", READ_BINARY), to = open_file("outputs", WRITE_BINARY);
    snn_predictor *predictor = NULL;
    snn_status status = snn_predictor_init(file, size, memory + 1, sizeof memory - 1, &predictor);
    while (!status && transfer(SYS_READ, from, inputs, snn_predictor_inputs(predictor) * sizeof *inputs)) {
        status = snn_predict_f64(predictor, inputs, 1, outputs);
        transfer(SYS_WRITE, to, outputs, snn_predictor_outputs(predictor) * sizeof *outputs);
    }
    return status;
}

/* The emulator's memory starts as zeros, and holds the data where it is used. */
static void reset(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 = 0xf << 20; /* switches the floating-point unit on */
    __asm__ volatile("dsb\n\tisb" : : : "memory");
#elif defined(__ARM_ARCH_6M__)
    *(volatile uint32_t *)0xe000ed14 |= 8; /* has a larger core fault on a misaligned access, as an M0 does */
#endif
    end(answer() ? snn_last_error() : NULL);
}

static void fault(void)
{
    end("a fault");
}

/* The linker puts this at address 0. The stack starts at the end of the memory. */
__attribute__((section(".vectors"), used)) const struct {
    uint32_t stack;
    void (*reset)(void), (*interrupt)(void), (*fault)(void);
} vectors = {0x20400000, reset, fault, fault};
