#ifndef STANDIN_UART_H
#define STANDIN_UART_H

#include <zephyr/device.h>

#define UART_ERROR_OVERRUN 1

typedef void (*uart_irq_callback_user_data_t)(const struct device *dev, void *user_data);

int uart_irq_callback_user_data_set(const struct device *dev, uart_irq_callback_user_data_t cb, void *user_data);
void uart_irq_rx_enable(const struct device *dev);
void uart_irq_rx_disable(const struct device *dev);
int uart_irq_update(const struct device *dev);
int uart_irq_rx_ready(const struct device *dev);
int uart_fifo_read(const struct device *dev, uint8_t *rx_data, const int size);
int uart_err_check(const struct device *dev);
void uart_poll_out(const struct device *dev, unsigned char out_char);

#endif
