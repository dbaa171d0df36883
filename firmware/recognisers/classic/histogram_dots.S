/*
 * void lbp_dot_N(const uint8_t *rows, const uint32_t *factors, int32_t *results), for N = 1, 2 or 3 rows.
 *
 * Four bytes times four reversed bytes leaves their dot product in the top byte, and a whole cell adds up
 * without a carry between bytes, because its squares sum to at most 255. A gallery word is low + 16 * high,
 * so word * L + high * (H - 16 * L) is low * L + high * H: eight bins cost one AND and two MLAs.
 *
 * The rows share the loads of the probe, which takes every register. Compilers spill, hence the assembly.
 */
#ifdef __ARM_FEATURE_DSP
	.syntax unified
	.thumb

	.equ CELL_BYTES, 24
	.equ ROW_BYTES, 64 * CELL_BYTES

	row	.req r0
	factors	.req r1
	end	.req r2
	nibbles	.req r3
	low	.req r4
	high	.req r5
	totals	.req r12	/* the first row's, with the third's in the upper half */
	second	.req lr

	.macro add_word sum, word, index
	.if \index == 0
	mul	\sum, \word, low
	.else
	mla	\sum, \word, low, \sum
	.endif
	and	\word, nibbles, \word, lsr #4
	mla	\sum, \word, high, \sum
	.endm

	.macro dot_function name, rows
	.section .text.\name, "ax", %progbits
	.global \name
	.type \name, %function
	.balign 4
\name:
	push	{r2, r4-r11, lr}
	add	end, row, #ROW_BYTES
	mov	nibbles, #0x0F0F0F0F
	mov	totals, #0
	mov	second, #0
1:
	.irp index, 0, 1, 2, 3, 4, 5
	/* Loads in a row overlap. */
	ldr.n	low, [factors, #8 * \index]
	ldr.n	high, [factors, #8 * \index + 4]
	ldr.w	r6, [row, #4 * \index]
	.if \rows > 1
	ldr.w	r7, [row, #4 * \index + ROW_BYTES]
	.endif
	.if \rows > 2
	ldr.w	r8, [row, #4 * \index + 2 * ROW_BYTES]
	add_word r11, r8, \index
	.endif
	.if \rows > 1
	add_word r10, r7, \index
	.endif
	add_word r9, r6, \index
	.endr
	adds	row, #CELL_BYTES
	adds	factors, #2 * CELL_BYTES
	add	totals, totals, r9, lsr #24
	.if \rows > 1
	add	second, second, r10, lsr #24
	.endif
	.if \rows > 2
	and	r11, r11, #0xFF000000
	add	totals, totals, r11, lsr #8
	.endif
	cmp	row, end
	bne	1b

	pop	{r2}
	uxth	r0, totals
	str	r0, [r2]
	.if \rows > 1
	str	second, [r2, #4]
	.endif
	.if \rows > 2
	lsr	r0, totals, #16
	str	r0, [r2, #8]
	.endif
	pop	{r4-r11, pc}
	.size \name, . - \name
	.endm

	dot_function lbp_dot_1, 1
	dot_function lbp_dot_2, 2
	dot_function lbp_dot_3, 3
#endif
