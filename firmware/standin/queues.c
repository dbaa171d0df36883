/* Message queues and semaphores. As in Zephyr, what a thread waits for is handed straight to it. */
#include <string.h>

#include "scheduler.h"

static uint8_t *slot(const struct k_msgq *msgq, unsigned after_oldest)
{
	unsigned index = msgq->oldest + after_oldest;

	return msgq->buffer + (index < msgq->capacity ? index : index - msgq->capacity) * msgq->message_bytes;
}

static int wait_or_fail(struct k_thread **waiting, void *message, k_timeout_t timeout, int error)
{
	if (timeout.ticks == K_NO_WAIT.ticks) {
		return error;
	}
	scheduler_wait(waiting, message);
	return 0;
}

int k_msgq_put(struct k_msgq *msgq, const void *data, k_timeout_t timeout)
{
	unsigned int key = irq_lock();
	int result = 0;

	if (msgq->used == msgq->capacity) {
		result = wait_or_fail(&msgq->waiting, (void *)data, timeout, -ENOMSG);
	} else if (msgq->waiting != NULL) {
		memcpy(msgq->waiting->message, data, msgq->message_bytes);
		scheduler_wake_first(&msgq->waiting);
	} else {
		memcpy(slot(msgq, msgq->used++), data, msgq->message_bytes);
	}
	irq_unlock(key);
	return result;
}

int k_msgq_get(struct k_msgq *msgq, void *data, k_timeout_t timeout)
{
	unsigned int key = irq_lock();
	int result = 0;

	if (msgq->used == 0) {
		result = wait_or_fail(&msgq->waiting, data, timeout, -ENOMSG);
	} else {
		memcpy(data, slot(msgq, 0), msgq->message_bytes);
		msgq->oldest = msgq->oldest + 1 == msgq->capacity ? 0 : msgq->oldest + 1;
		msgq->used--;
		if (msgq->waiting != NULL) {
			memcpy(slot(msgq, msgq->used++), msgq->waiting->message, msgq->message_bytes);
			scheduler_wake_first(&msgq->waiting);
		}
	}
	irq_unlock(key);
	return result;
}

int k_sem_take(struct k_sem *sem, k_timeout_t timeout)
{
	unsigned int key = irq_lock();
	int result = 0;

	if (sem->count > 0) {
		sem->count--;
	} else {
		result = wait_or_fail(&sem->waiting, NULL, timeout, -EBUSY);
	}
	irq_unlock(key);
	return result;
}

void k_sem_give(struct k_sem *sem)
{
	unsigned int key = irq_lock();

	if (sem->waiting != NULL) {
		scheduler_wake_first(&sem->waiting);
	} else if (sem->count < sem->limit) {
		sem->count++;
	}
	irq_unlock(key);
}
