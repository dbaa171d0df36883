/* What the stand-in's own files share. */
#ifndef STANDIN_SCHEDULER_H
#define STANDIN_SCHEDULER_H

#include <zephyr/kernel.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Seldom run, so compiled for size. */
#define COLD __attribute__((cold, noinline))

#define USART2_IRQ 38
#define FLASH_ACR REGISTER(0x40023C00)

/* Both need the lock held. A waiting thread sleeps from the unlock until it is woken. */
void scheduler_wait(struct k_thread **waiting, void *message);
void scheduler_wake_first(struct k_thread **waiting);

_Noreturn void scheduler_start(void);
void scheduler_switch(void);

/* Sets up the clocks and pins, and returns the UART's clock in hertz. */
uint32_t board_start(void);

void uart_start(uint32_t clock_hz);
void uart_interrupt(void);

#endif
