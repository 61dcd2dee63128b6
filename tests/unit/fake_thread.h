/* One attached thread of Mono 6.8 and some locks, laid out for tests to read and to damage. */
#pragma once

#include "symres/mono/runtime.h"

/* Where each part lies. */
enum {
    FAKE_THREAD_BASE = 0x100000,
    FAKE_DESCRIPTOR = FAKE_THREAD_BASE,
    FAKE_DTV = FAKE_DESCRIPTOR + 0xa00,
    FAKE_VARIABLES = FAKE_DTV + 0x100,
    FAKE_INFO = FAKE_VARIABLES + 0x100,
    FAKE_INTERNAL = FAKE_INFO + 0x100,
    FAKE_THREAD_NAME = FAKE_INTERNAL + 0x100,
    FAKE_THREAD_HANDLE = FAKE_THREAD_NAME + 0x100,
    FAKE_VTABLE = FAKE_THREAD_HANDLE + 0x100,
    FAKE_LOCK_CLASS = FAKE_VTABLE + 0x80,
    FAKE_DOMAIN = FAKE_VTABLE + 0x100,
    FAKE_FLAT_OBJECT = FAKE_DOMAIN + 0x200,
    FAKE_INFLATED_OBJECT = FAKE_FLAT_OBJECT + 0x10,
    FAKE_MONITOR = FAKE_FLAT_OBJECT + 0x100,
    FAKE_CONDITION = FAKE_MONITOR + 0x40,
    FAKE_WAIT_LIST = FAKE_MONITOR + 0x80,
    FAKE_EVENT = FAKE_MONITOR + 0x100,
    FAKE_MUTEX = FAKE_EVENT + 0x100,
    FAKE_STACK = FAKE_MUTEX + 0x100,
    FAKE_THREAD_END = FAKE_STACK + 0x100,

    FAKE_STACK_WORDS = (FAKE_THREAD_END - FAKE_STACK) / sizeof(uint64_t),
    FAKE_SMALL_ID = 70, /* it holds the flat lock */
    FAKE_OTHER_ID = 71, /* and this one the inflated */
    FAKE_FUTEX_IN_CONDITION = 40,
    FAKE_FUTEX_IN_HANDLE = 96,
};

typedef struct {
    uint64_t words[2 * MEMORY_PAGE_SIZE / sizeof(uint64_t)];
    Memory *memory;
    MonoRuntime *runtime;
} FakeThread;

FakeThread *fake_thread_new(void);
void fake_thread_free(FakeThread *fake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeThread, fake_thread_free)

uint64_t *fake_thread_word(FakeThread *fake, uint64_t address);

/* Overwrites one word. The numbers can be anything: half of the values become pointers into it. */
void fake_thread_damage(FakeThread *fake, uint32_t place, uint64_t value);

/* Runs every reader of threads and locks over it. */
void fake_thread_read_all(FakeThread *fake);
