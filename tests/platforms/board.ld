/* Arm's MPS2 boards, as qemu has them. */
ENTRY(vectors)
SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text* .rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data 0x20000000 : { *(.data*) }
    .bss : { *(.bss* COMMON) }
}
