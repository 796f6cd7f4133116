/* The micro:bit's flash. The firmware has no variables, so there is nothing to copy to RAM. */
MEMORY { flash : ORIGIN = 0, LENGTH = 256K }
SECTIONS { .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > flash }
