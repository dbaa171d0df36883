/*
 * The inner loops of blocks.c. They are in assembly because they need all fourteen registers: seven words of
 * the template stay in r5 to r11 while the probe's shifts stream past.
 */
#if defined(__ARM_FEATURE_DSP) && !defined(FACEHIL_PLAIN_C)

	.syntax unified
	.thumb

#define ROW 112 /* bytes from one word row of a face to the next */

/* Turns the seven words a to g, in r5 to r11, into those of a struct mixed. Spoils r0 and r1. */
.macro mix_template
	eor	r0, r5, r6		/* a ^ b */
	eor	r6, r5, r7		/* a ^ c */
	eor	r1, r0, r7		/* abc */
	mov	r5, r0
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
	subs	\plane, \plane, r2
	add	\plane, \plane, r2, lsr #2
.endm

/*
 * Compares the struct mixed at r4 with the template's and steps past it. Each byte of r3 then counts the
 * differing bits of its lane. A full adder's carry is its sum, inverted unless its three inputs agree.
 */
.macro count_lanes
	ldm	r4!, {r0-r3}
	eor	r0, r0, r5
	eor	r1, r1, r6
	eor	r2, r2, r7
	eor	r3, r3, r8
	orrs	r0, r1			/* a, b and c disagree */
	orrs	r2, r3			/* d, e and f disagree */
	ldm	r4!, {r1, r3}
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
	eors	r0, r1			/* fours */
	count_nibbles r3
	count_nibbles r1
	count_nibbles r0
	add	r3, r3, r1, lsl #1
	and	r2, r3, #0xF0F0F0F0
	subs	r3, r3, r2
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

/* (template, strips, run_bytes, strip_bytes): over the four strips, the sum of each lane's least count. */
function lanes_least_rough
	push	{r2-r11, lr}
	mov	r4, r1
	add	r2, r0, #ROW
	movs	r3, #0
	push	{r0, r2, r3}		/* the strip, the end of the strips, the sum; then the two sizes */
1:	ldr	r5, [r0, #0 * ROW + 0]
	ldr	r6, [r0, #2 * ROW + 4]
	ldr	r7, [r0, #1 * ROW + 8]
	ldr	r8, [r0, #3 * ROW + 12]
	ldr	r9, [r0, #0 * ROW + 16]
	ldr	r10, [r0, #2 * ROW + 20]
	ldr	r11, [r0, #1 * ROW + 24]
	ldr	lr, [sp, #12]
	mix_template
	add	lr, r4
	mov	r12, #-1
	.balign 4
2:	count_lanes
	usub8	r2, r3, r12
	sel	r12, r12, r3
	cmp	r4, lr
	bne	2b
	ldm	sp, {r0-r3, r5}
	adds	r0, #28
	movs	r6, #0
	subs	r4, r4, r3
	add	r4, r5
	usada8	r2, r12, r6, r2
	str	r0, [sp]
	str	r2, [sp, #8]
	cmp	r0, r1
	bne	1b
	mov	r0, r2
	add	sp, #20
	pop	{r4-r11, pc}
	.size lanes_least_rough, . - lanes_least_rough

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
