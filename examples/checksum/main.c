/* Bare-metal firmware for the NUCLEO-F401RE that knows nothing of facehil: it answers each line with its CRC-32. */
#include <stddef.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)
#define USART_SR REGISTER(0x40004400)
#define USART_DR REGISTER(0x40004404)
#define USART_BRR REGISTER(0x40004408)
#define USART_CR1 REGISTER(0x4000440C)
#define NVIC_ISER1 REGISTER(0xE000E104)

#define USART2_IRQ 38
#define SR_TXE (1u << 7)
#define CR1_ON_WITH_RX_INTERRUPT 0x202Cu

extern uint32_t bss_start[], bss_end[], stack_top[];

volatile uint32_t lines_answered;
static uint32_t crc_table[256];
static uint8_t line[128];
static size_t line_length;

__attribute__((noinline)) void fill_crc_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
		}
		crc_table[byte] = crc;
	}
}

__attribute__((noinline)) uint32_t checksum(const uint8_t *bytes, size_t count)
{
	uint32_t crc = ~0u;

	while (count--) {
		crc = crc >> 8 ^ crc_table[(crc ^ *bytes++) & 0xFF];
	}
	return ~crc;
}

__attribute__((noinline)) void print(const char *text)
{
	for (; *text; text++) {
		while (!(USART_SR & SR_TXE)) {
		}
		USART_DR = (uint8_t)*text;
	}
}

void on_byte(void)
{
	uint8_t byte = (uint8_t)USART_DR;

	if (byte != '\n') {
		if (line_length < sizeof(line)) {
			line[line_length++] = byte;
		}
		return;
	}

	uint32_t crc = checksum(line, line_length);
	char digits[9];

	for (int i = 0; i < 8; i++) {
		digits[i] = "0123456789abcdef"[crc >> (28 - 4 * i) & 15];
	}
	digits[8] = '\0';
	line_length = 0;
	lines_answered++;
	print(digits);
	print("\r\n");
}

void reset(void)
{
	for (volatile uint32_t *word = bss_start; word < bss_end; word++) {
		*word = 0;
	}
	fill_crc_table();
	RCC_AHB1ENR |= 1u;
	RCC_APB1ENR |= 1u << 17;
	GPIOA_AFRL |= 0x77u << 8;
	GPIOA_MODER |= 0xAu << 4;
	USART_BRR = 16000000 / 115200;
	USART_CR1 = CR1_ON_WITH_RX_INTERRUPT;
	NVIC_ISER1 = 1u << (USART2_IRQ - 32);
	print("ready\r\n");
	for (;;) {
		__asm__ volatile("wfi");
	}
}

void on_fault(void)
{
	for (;;) {
	}
}

__attribute__((used, section(".vectors"))) static const void *const vectors[] = {
	stack_top, reset, on_fault, on_fault, [16 + USART2_IRQ] = on_byte,
};
