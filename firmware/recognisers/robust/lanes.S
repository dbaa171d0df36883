/*
 * The inner loops of blocks.c. They are in assembly because they need all fourteen registers: seven words of
 * the template stay in r5 to r11 while the probe's shifts stream past.
 */
#if defined(__ARM_FEATURE_DSP) && !defined(FACEHIL_PLAIN_C)

	.syntax unified
	.thumb

#define ROW         112 /* bytes from one word row of a face to the next */
#define ROUGH_BONUS 2   /* blocks.c checks it */

/* Turns the seven words a to g, in r5 to r11, into those of a struct mixed. Spoils r1. */
.macro mix_template
	eor	r5, r5, r6		/* a ^ b */
	eor	r1, r5, r7		/* abc */
	eor	r6, r6, r1		/* a ^ c */
	eor	r7, r8, r9		/* d ^ e */
	eor	r8, r8, r10		/* d ^ f */
	eor	r10, r10, r7
	eor	r10, r10, r11		/* def ^ g */
	eor	r9, r1, r11		/* abc ^ g */
	eor	r11, r1, r10		/* abc ^ def ^ g */
.endm

/* Leaves in each nibble of \plane how many of its bits were set. Spoils r2. */
.macro count_nibbles plane
	and	r2, \plane, #0xAAAAAAAA
	sub	\plane, \plane, r2, lsr #1
	and	r2, \plane, #0xCCCCCCCC
	sub	\plane, \plane, r2
	add	\plane, \plane, r2, lsr #2
.endm

/*
 * Compares the struct mixed at r4 with the template's and steps past it. Each byte of r3 then counts the
 * differing bits of its lane. A full adder's carry is its sum, inverted unless its three inputs agree.
 * Narrow instructions come in pairs, because wide ones that straddle two words cost more.
 */
.macro count_lanes
	ldm.w	r4!, {r0-r3}
	eor	r0, r0, r5
	eor	r1, r1, r6
	eor	r2, r2, r7
	eor	r3, r3, r8
	orrs	r0, r1			/* a, b and c disagree */
	orrs	r2, r3			/* d, e and f disagree */
	ldm.w	r4!, {r1, r3}
	eor	r1, r1, r9
	eor	r3, r3, r10
	eors	r0, r3
	eors	r2, r1
	orrs	r1, r3			/* the two sums and g disagree */
	eors	r0, r1			/* the first carry differs from the third */
	eors	r2, r1			/* the second carry differs from the third */
	ldm	r4!, {r3}
	eor	r3, r3, r11		/* ones */
	eors	r1, r3
	eors	r1, r0
	eors	r1, r2			/* twos */
	orrs	r0, r2
	eor	r0, r0, r1		/* fours */
	count_nibbles r3
	count_nibbles r1
	count_nibbles r0
	add	r3, r3, r1, lsl #1
	and	r2, r3, #0xF0F0F0F0
	sub	r3, r3, r2
	add	r3, r3, r2, lsr #4
	add	r0, r0, r0, lsr #4
	and	r0, r0, #0x0F0F0F0F
	add	r3, r3, r0, lsl #2
.endm

.macro function name
	.section .text.\name, "ax", %progbits
	.balign 4
	.global \name
	.type \name, %function
\name:
.endm

/* Loads the rough look's words of the strip at r0. */
.macro gather
	ldr.w	r5, [r0, #0 * ROW + 0]
	ldr.w	r6, [r0, #2 * ROW + 4]
	ldr.w	r7, [r0, #1 * ROW + 8]
	ldr.w	r8, [r0, #0 * ROW + 12]
	ldr.w	r9, [r0, #2 * ROW + 16]
	ldr.w	r10, [r0, #1 * ROW + 20]
	ldr.w	r11, [r0, #0 * ROW + 24]
	mix_template
.endm

/* Leaves in r12 each lane's least count over the shifts from r4 up to lr. The first has a bonus. */
.macro least_lanes
	count_lanes
	mov	r2, #ROUGH_BONUS * 0x01010101
	uqsub8	r12, r3, r2
2:	count_lanes
	usub8	r2, r3, r12
	sel	r12, r12, r3
	cmp	r4, lr
	bne	2b
.endm

/*
 * (words, runs, run_bytes): sums those least counts over the strips, for \sides runs of shifts a strip.
 * With two, the first run's sum is in the upper half of the result.
 */
.macro rough_function name, sides
function \name
	push	{r2, r4-r11, lr}
	mov	r4, r1
	add	r1, r0, #ROW
	movs	r3, #0
	push	{r0, r1, r3}		/* the strip, the end of the strips and the sum; then run_bytes */
	.balign 4
1:	add.w	lr, r4, r2
	gather
.rept \sides - 1
	least_lanes
	ldrd	r3, r2, [sp, #8]
	mov.w	r1, #0
	usad8	r1, r12, r1
	add.w	lr, r4, r2
	add	r3, r3, r1, lsl #16
	str.w	r3, [sp, #8]
.endr
	least_lanes
	ldrd	r3, r2, [sp, #8]
	ldrd	r0, r1, [sp]
	movs	r5, #0
	adds	r0, #28
	usada8	r3, r12, r5, r3
	str	r0, [sp]
	str	r3, [sp, #8]
	cmp	r0, r1
	bne	1b
	mov	r0, r3
	add	sp, #16
	pop	{r4-r11, pc}
	.size \name, . - \name
.endm

rough_function lanes_glance, 2
rough_function lanes_second_look, 1

/* (seven, first, tallies, end): adds the counts of one word row of a strip to every shift's tally. */
function lanes_tally
	push	{r4-r11, lr}
	ldm	r0, {r5-r11}
	mov	r4, r1
	mov	r12, r2
	mov	lr, r3
	mix_template
	.balign 4
1:	count_lanes
	ldr	r1, [r12, #4]
	ldr	r0, [r12]
	add	r4, r1
	add	r0, r3
	str	r0, [r12], #8
	cmp	r12, lr
	bne	1b
	pop	{r4-r11, pc}
	.size lanes_tally, . - lanes_tally

#endif
