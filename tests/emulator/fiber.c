/* Fibers in a few lines of assembly: swapcontext() makes a system call at each switch. */
#include "tests/emulator/fiber.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STACK_BYTES = 128 << 10,
    GUARDED_STACKS = 8192, /* a guard page splits a mapping, and a process may have only 65,530 of those */
    STAGGER_BYTES = 192,   /* spreads the stacks' tops over the sets of the cache */
    STAGGERS = 21,
};

/* Null unless the process runs under AddressSanitizer, which must know what stack it is on. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **saved, const void *stack, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *saved, const void **stack, size_t *size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *memory, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

/* Pushes the registers that a callee must keep, changes stacks, pops them and returns. */
void swap_stacks(void **from, void *to);

#if defined(__x86_64__)
enum { FRAME_WORDS = 8, RETURN_WORD = 6 };
__asm__(".text\n.hidden swap_stacks\n.globl swap_stacks\nswap_stacks:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
#elif defined(__aarch64__)
enum { FRAME_WORDS = 20, RETURN_WORD = 1 };
__asm__(".text\n.hidden swap_stacks\n.globl swap_stacks\nswap_stacks:\n"
        "stp x29, x30, [sp, -160]!; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]\n"
        "stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]; stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]\n"
        "stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
        "mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]; ldp x25, x26, [sp, 64]\n"
        "ldp x27, x28, [sp, 80]; ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]\n"
        "ldp d14, d15, [sp, 144]; ldp x29, x30, [sp], 160; ret\n");
#else
#error "The emulator's fibers need x86-64 or AArch64."
#endif

static struct fiber *previous;

static void map_stack(struct fiber *fiber)
{
    static size_t stacks;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, page + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED || (stacks < GUARDED_STACKS && mprotect(memory, page, PROT_NONE) != 0))
        abort();
    madvise(memory, page + STACK_BYTES, MADV_NOHUGEPAGE);
    fiber->stack = memory + page;
    fiber->stack_size = STACK_BYTES - stacks++ % STAGGERS * STAGGER_BYTES;
}

void fiber_reset(struct fiber *fiber, void (*entry)(void))
{
    if (!fiber->stack)
        map_stack(fiber);
    else if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(fiber->stack, fiber->stack_size);
    char *frame = fiber->stack + fiber->stack_size - FRAME_WORDS * sizeof entry;
    memset(frame, 0, FRAME_WORDS * sizeof entry);
    memcpy(frame + RETURN_WORD * sizeof entry, (const void *)&entry, sizeof entry);
    fiber->stack_pointer = frame;
}

/* This is also how the bounds of a thread's own stack become known. */
static void arrive(void *saved)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, (const void **)&previous->stack, &previous->stack_size);
}

void fiber_entered(void)
{
    arrive(NULL);
}

void fiber_switch(struct fiber *from, struct fiber *to)
{
    void *saved = NULL;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&saved, to->stack, to->stack_size);
    previous = from;
    swap_stacks(&from->stack_pointer, to->stack_pointer);
    arrive(saved);
}
