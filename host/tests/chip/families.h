// The way to each STM32's full clock, its board's UART, and TIM3, GPIOA and EXTI. BOARD_<name> chooses the chip.
#include <stdint.h>
#define R(address) (*(volatile uint32_t *)(address))
#define RCC(offset) R(RCC_AT + (offset))
#define UART(offset) R(UART_AT + (offset))
#define PA(offset) R(PA_AT + (offset))
#define TIM3(offset) R(0x40000400 + (offset))
#define IWDG(offset) R(0x40003000 + (offset))
#define EXTI(offset) R(EXTI_AT + (offset))

#if BOARD_stm32f072rb
enum { RCC_AT = 0x40021000, ACR = 0x40022000, UART_AT = 0x40004400, PA_AT = 0x48000000, EXTI_AT = 0x40010400 };
enum { LATENCY = 0x11, CFGR = 4, ON_PLL = 10 << 18 | 2, APB1ENR = 0x1C, CSR = 0x24, DIVISOR = 417, TIMER_MHZ = 48 };
enum { UART_IRQ = 28, TIM3_IRQ = 16, EXTI0_IRQ = 5, TIM3_AF = 1 };
#define SET_UP_PLL RCC(4) = 10 << 18
#define OPEN_GATES RCC(0x14) |= 1 << 17, RCC(0x1C) |= 1 << 17
#define ROUTE_UART PA(0) |= 0xA0, PA(0x20) |= 0x1100
#elif BOARD_stm32f103rb
enum { RCC_AT = 0x40021000, ACR = 0x40022000, UART_AT = 0x40004400, PA_AT = 0x40010800, EXTI_AT = 0x40010400 };
enum { LATENCY = 0x12, CFGR = 4, ON_PLL = 0x1D0402, APB1ENR = 0x1C, CSR = 0x24, DIVISOR = 313, TIMER_MHZ = 72 };
enum { UART_IRQ = 38, TIM3_IRQ = 29, EXTI0_IRQ = 6 };
#define SET_UP_PLL RCC(0) |= 1 << 16, RCC(4) = 0x1D0400
#define OPEN_GATES RCC(0x18) |= 5, RCC(0x1C) |= 1 << 17
#define ROUTE_UART PA(0) = 0x44444A44
#elif BOARD_stm32f407
enum { RCC_AT = 0x40023800, ACR = 0x40023C00, UART_AT = 0x40004400, PA_AT = 0x40020000, EXTI_AT = 0x40013C00 };
enum { LATENCY = 0x705, CFGR = 8, ON_PLL = 0x9402, APB1ENR = 0x40, CSR = 0x74, DIVISOR = 365, TIMER_MHZ = 84 };
enum { UART_IRQ = 38, TIM3_IRQ = 29, EXTI0_IRQ = 6, TIM3_AF = 2 };
#define SET_UP_PLL RCC(4) = 0x07005410
#define OPEN_GATES RCC(0x30) |= 1, RCC(0x40) |= 1 << 17
#define ROUTE_UART PA(0) |= 0xA0, PA(0x20) |= 0x7700
#elif BOARD_stm32g0b1re
enum { RCC_AT = 0x40021000, ACR = 0x40022000, UART_AT = 0x40004400, PA_AT = 0x50000000, EXTI_AT = 0x40021800 };
enum { LATENCY = 0x302, CFGR = 8, ON_PLL = 2, APB1ENR = 0x3C, CSR = 0x60, DIVISOR = 556, TIMER_MHZ = 64 };
enum { UART_IRQ = 28, TIM3_IRQ = 16, EXTI0_IRQ = 5, TIM3_AF = 1 };
#define SET_UP_PLL RCC(0xC) = 0x30000802
#define OPEN_GATES RCC(0x34) |= 1, RCC(0x3C) |= 1 << 17
#define ROUTE_UART PA(0) &= ~0x50u, PA(0x20) |= 0x1100
#elif BOARD_stm32l4r5zi
enum { RCC_AT = 0x40021000, ACR = 0x40022000, UART_AT = 0x40008000, PA_AT = 0x48000000, EXTI_AT = 0x40010400 };
enum { LATENCY = 0x705, CFGR = 8, ON_PLL = 3, APB1ENR = 0x58, CSR = 0x94, DIVISOR = 266667, TIMER_MHZ = 120 };
enum { UART_IRQ = 70, TIM3_IRQ = 29, EXTI0_IRQ = 6, TIM3_AF = 2 };
#define SET_UP_PLL RCC(0x58) |= 1 << 28, R(0x40007080) = 0, RCC(0xC) = 0x1003C01
#define OPEN_GATES RCC(0x4C) |= 0x41, RCC(0x5C) |= 1
#define POWER_PORT_G R(0x40007004) = 1 << 9
#define ROUTE_UART POWER_PORT_G, R(0x48001800) &= ~0x14000u, R(0x48001820) = 8u << 28, R(0x48001824) = 8
#endif

#if BOARD_stm32f103rb || BOARD_stm32f407
enum { STATUS = 0, RDR = 4, TDR = 4, BRR = 8, CR1 = 0xC, UART_ON = 0x200C };
#else
enum { STATUS = 0x1C, RDR = 0x24, TDR = 0x28, BRR = 0xC, CR1 = 0, UART_ON = 0xD };
#endif
enum { ORE = 8, RXNE = 0x20, TC = 0x40, TXE = 0x80 };

volatile uint32_t out[16], outs;
static inline void keep(uint32_t value) { out[outs++] = value; }
static inline void enable_irq(int irq) { R(0xE000E100 + irq / 32 * 4) = 1u << irq % 32; }
static inline uint32_t cycles(void) { return 0xFFFFFF - R(0xE000E018); }
static inline void await(uint32_t flag) { while (!(UART(STATUS) & flag)) {} }
static inline void put(char letter) { await(TXE); UART(TDR) = letter; }

static inline void use_pll(void) {
    SET_UP_PLL, RCC(0) |= 1 << 24;
    while (!(RCC(0) >> 25 & 1)) {}
    RCC(CFGR) = ON_PLL;
}

static inline void start(void) {
    R(ACR) = LATENCY, use_pll();
    R(0xE000E014) = 0xFFFFFF, R(0xE000E018) = 0, R(0xE000E010) = 5;
    OPEN_GATES, ROUTE_UART, UART(BRR) = DIVISOR, UART(CR1) = UART_ON;
}

// PA0 becomes an input whose rising edges interrupt, and PA6 the output of TIM3's first channel.
static inline void set_up_pins(void) {
#if BOARD_stm32f103rb
    PA(0) = PA(0) & ~0x0F000000u | 0x0A000000;
#else
    PA(0) = PA(0) & ~0x3003u | 0x2000, PA(0x20) |= TIM3_AF << 24;
#endif
#if BOARD_stm32g0b1re
    EXTI(0) = 1, EXTI(0x80) |= 1;
#else
    EXTI(8) = 1, EXTI(0) |= 1;
#endif
    enable_irq(EXTI0_IRQ);
}

volatile uint32_t edges, updates;
static void on_edge(void) { EXTI(EXTI_AT == 0x40021800 ? 0xC : 0x14) = 1, edges++; }
static void on_update(void) { TIM3(0x10) = 0, updates++; }
static void on_byte(void) { UART(TDR) = UART(RDR) + 1; }

extern char stack_top[];
void reset(void);
__attribute__((used, section(".vectors"))) void *const vectors[] = {
    stack_top, reset, [16 + EXTI0_IRQ] = on_edge, [16 + TIM3_IRQ] = on_update, [16 + UART_IRQ] = on_byte,
};
