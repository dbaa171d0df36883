/*
 * void subspace_dot_4(const int8_t *rows, unsigned stride, const int16_t *vector, unsigned length,
 *                     int32_t *results)
 *
 * The dot products of four rows with a vector whose length is a multiple of 32. SXTB16 takes bytes 0 and 2,
 * then 1 and 3, so each four values of the vector come in that order.
 *
 * The rows share the loads of the vector, which takes every register. Compilers spill, hence the assembly.
 */
#ifdef __ARM_FEATURE_DSP
	.syntax unified
	.thumb

	upper	.req r0		/* rows 0 and 1 */
	stride	.req r1
	vector	.req r2
	end	.req r3
	lower	.req r4		/* rows 2 and 3 */
	even	.req r5
	odd	.req r6
	next	.req r7
	word	.req r12
	pair	.req lr

	.macro add_word sum, bytes
	sxtb16	pair, \bytes
	smlad	\sum, pair, even, \sum
	sxtb16	pair, \bytes, ror #8
	smlad	\sum, pair, odd, \sum
	.endm

	.section .text.subspace_dot_4, "ax", %progbits
	.global subspace_dot_4
	.type subspace_dot_4, %function
	.balign 4
subspace_dot_4:
	push	{r4-r11, lr}
	add	end, vector, end, lsl #1
	add	lower, upper, stride, lsl #1
	.irp sum, r8, r9, r10, r11
	mov	\sum, #0
	.endr
1:
	.irp index, 0, 1, 2, 3, 4, 5, 6, 7
	/* Loads in a row overlap. */
	ldr.n	next, [upper, stride]
	ldr.n	even, [vector, #8 * \index]
	ldr.w	odd, [vector, #8 * \index + 4]
	ldr	word, [upper], #4
	add_word r9, next
	add_word r8, word
	ldr.w	next, [lower, stride]
	ldr	word, [lower], #4
	.if \index == 7
	add.w	vector, vector, #64
	.endif
	add_word r11, next
	add_word r10, word
	.endr
	cmp	vector, end
	bne	1b

	ldr	r0, [sp, #36]
	stm	r0, {r8-r11}
	pop	{r4-r11, pc}
	.size subspace_dot_4, . - subspace_dot_4
#endif
