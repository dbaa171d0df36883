/*
 * The hot loop of slab.c, which needs all 14 registers. The C that other processors run says what it computes.
 *
 * Two words of equal weight travel as a "couple": one of them, and their XOR. Adding two couples to a plane
 * gives the carries as a couple again in 8 instructions, where two full adders take 10.
 * Every instruction in the loop is 32 bits wide and aligned, so that fetching never holds it up.
 */
#if defined(__ARM_FEATURE_DSP)

	.syntax unified
	.thumb

table		.req r0
tiles		.req r1
w0		.req r2
w1		.req r3
w2		.req r4
w3		.req r5
view_first	.req r6
view_odd	.req r7
ones		.req r8
twos		.req r9
fours		.req r10
held1		.req r11
held2		.req r12
held4		.req lr

/* The stack frame. The plane of eights is there for want of a register. */
#define EIGHTS 0
#define NEXT_SIXTEENS 4
#define FRAME_BYTES 12
#define LOW_PLANES (FRAME_BYTES + 9 * 4)

	.macro xor_turned to, from, word, bits
	.if \bits
	eor.w	\to, \from, \word, ror #(\bits)
	.else
	eor.w	\to, \from, \word
	.endif
	.endm

/* Leaves in `second` the marks of the block's pair of table words `number`. */
	.macro mark second, odd, number, width
	.if (\number) % \width == 0
	ldmia.w	tiles!, {view_first, view_odd}
	.endif
	xor_turned \second, \second, view_first, (\number)%\width
	xor_turned \odd, \odd, view_odd, (\number)%\width
	bic.w	\second, \second, \odd
	xor_turned \second, \second, view_odd, (\number)%\width
	.endm

/* The next two words of marks, as the couple (w0, w2). */
	.macro mark_couple number, width
	ldmia.w	table!, {w0, w1, w2, w3}
	mark	w0, w1, \number, \width
	mark	w2, w3, \number+1, \width
	eor.w	w2, w2, w0
	.endm

/* Adds the couple (word, odd) to a plane. Its carries are held ^ plane until add_second. */
	.macro add_first plane, held, word, odd
	eor.w	\held, \word, \plane
	orr.w	\held, \held, \odd
	eor.w	\plane, \plane, \odd
	.endm

/* Adds another couple, and leaves the carries of both as the couple (held, word). */
	.macro add_second plane, held, word, odd
	eor.w	\word, \word, \plane
	bic.w	\word, \word, \odd
	eor.w	\word, \word, \held
	eor.w	\held, \held, \plane
	eor.w	\plane, \plane, \odd
	.endm

/* Counts four words of marks, and leaves the couple (held1, w0) of weight 2. */
	.macro count_four number, width
	mark_couple \number, \width
	add_first ones, held1, w0, w2
	mark_couple \number+2, \width
	add_second ones, held1, w0, w2
	.endm

/* Counts eight, and leaves the couple (held2, held1) of weight 4. */
	.macro count_eight number, width
	count_four \number, \width
	add_first twos, held2, held1, w0
	count_four \number+4, \width
	add_second twos, held2, held1, w0
	.endm

/* void count_blocks_WIDTH(table, tiles, blocks, sixteens, low_planes), where blocks > 0 */
	.macro count_blocks width
	.section .text.count_blocks_\width, "ax", %progbits
	.global count_blocks_\width
	.type count_blocks_\width, %function
	.balign 16
count_blocks_\width:
	push.w	{r4-r11, lr}
	add.w	w2, r3, r2, lsl #2
	mov.w	w0, #0
	push.w	{w0, w1, w2}		/* eights, the next sixteens and their end */
	mov.w	ones, #0
	mov.w	twos, #0
	mov.w	fours, #0
1:
	count_eight 0, \width
	add_first fours, held4, held2, held1
	count_eight 8, \width
	add_second fours, held4, held2, held1

	ldmia.w	sp, {w0, w1, w2}
	add_first w0, w3, held4, held2
	eor.w	w3, w3, w0
	str	w3, [w1], #4
	str.w	w0, [sp, #EIGHTS]
	str.w	w1, [sp, #NEXT_SIXTEENS]
	cmp.w	w1, w2
	bne.w	1b

	ldr.w	w1, [sp, #LOW_PLANES]
	add.w	sp, sp, #FRAME_BYTES
	stmia.w	w1!, {ones, twos, fours}
	str.w	w0, [w1]
	pop.w	{r4-r11, pc}
	.size count_blocks_\width, . - count_blocks_\width
	.endm

	count_blocks 16
	count_blocks 4
	count_blocks 1

#endif

#if defined(__linux__)
	.section .note.GNU-stack, "", %progbits
#endif
