/* The orders in which one process's threads have taken locks, and the pairs that are inverted. */
#pragma once

#include "bpf/lock.h"
#include "loader/source.h"

typedef struct LockOrders LockOrders;

LockOrders *lock_orders_new(void);
void lock_orders_free(LockOrders *orders);

/* Adds an EVENT_INVERSION for each pair of stacks that is found inverted for the first time. */
void lock_orders_add(LockOrders *orders, Recorder *recorder, Process *process,
                     const struct lock_order_record *record, size_t size);

/* Keeps its stack keys alive. Call it at each flush. */
void lock_orders_refresh(LockOrders *orders, Recorder *recorder);

/* A waiter's or holder's stack, without the runtime's and the C library's frames at its top. */
StackId lock_stack_trim(const Profile *profile, StackId stack);
