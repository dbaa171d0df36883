/* The regions are far larger than the chip's: the host checks the fit, and can then say by how much it fails. */
MEMORY
{
	FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64M
	SRAM (rw) : ORIGIN = 0x20000000, LENGTH = 64M
}

ENTRY(reset_handler)

SECTIONS
{
	.text : {
		KEEP(*(.vectors))
		*(.text .text.*)
	} > FLASH

	.rodata : ALIGN(16) {
		__threads_start = .;
		KEEP(*(SORT_BY_NAME(.threads.*))) /* threads start in this order, as in Zephyr */
		__threads_end = .;
		*(.rodata .rodata.*)
		. = ALIGN(4);
	} > FLASH

	/* Lowest, so that a stack that overflows cannot reach the data that report it. */
	.stacks (NOLOAD) : { *(.stacks.z_interrupt_stacks) *(.stacks.z_idle_stacks) *(.stacks.*) } > SRAM

	.data : ALIGN(4) {
		__data_start = .;
		*(.data .data.*)
		. = ALIGN(4);
		__data_end = .;
	} > SRAM AT > FLASH
	__data_load = LOADADDR(.data);
	_flash_used = __data_load + SIZEOF(.data) - ORIGIN(FLASH);

	.bss (NOLOAD) : {
		__bss_start = .;
		*(.bss .bss.* COMMON)
		__bss_end = .;
	} > SRAM AT > SRAM

	/DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}
