#include "tests/unit/fake_thread.h"

#include "symres/mono/monitors.h"
#include "symres/mono/thread_waits.h"
#include "tests/unit/fake_memory.h"
#include "tests/unit/fake_runtime.h"

static const struct {
    uint64_t address, value;
} contents[] = {
    {FAKE_DESCRIPTOR, FAKE_DESCRIPTOR},
    {FAKE_DESCRIPTOR + 8, FAKE_DTV + 16},
    {FAKE_DESCRIPTOR + 808, FAKE_INFO},
    {FAKE_DTV, 2},
    {FAKE_DTV + 48, FAKE_VARIABLES},
    {FAKE_VARIABLES + 48, FAKE_INTERNAL},
    {FAKE_INFO + 8, FAKE_DESCRIPTOR},
    {FAKE_INFO + 16, FAKE_SMALL_ID},
    {FAKE_INFO + 40, FAKE_STACK},
    {FAKE_INFO + 48, FAKE_THREAD_END},
    {FAKE_INTERNAL + 24, FAKE_THREAD_HANDLE},
    {FAKE_INTERNAL + 40, FAKE_THREAD_NAME},
    {FAKE_INTERNAL + 56, UINT64_C(6) << 32},
    {FAKE_INTERNAL + 88, FAKE_DESCRIPTOR},
    {FAKE_INTERNAL + 112, FAKE_INFO},
    {FAKE_INTERNAL + 176, 1},
    {FAKE_INTERNAL + 192, 9},
    {FAKE_THREAD_NAME, 0x72656b726f77}, /* "worker" */
    {FAKE_THREAD_HANDLE + 16, FAKE_THREAD_HANDLE + 32},
    {FAKE_THREAD_HANDLE + 32, FAKE_THREAD_HANDLE + 48},
    {FAKE_THREAD_HANDLE + 40, 1},
    {FAKE_THREAD_HANDLE + 48, FAKE_CONDITION},
    {FAKE_VTABLE, FAKE_LOCK_CLASS},
    {FAKE_VTABLE + 16, FAKE_DOMAIN},
    {FAKE_DOMAIN + 328, FAKE_DOMAIN + 400},
    {FAKE_DOMAIN + 400, FAKE_DOMAIN},
    {FAKE_FLAT_OBJECT, FAKE_VTABLE},
    {FAKE_FLAT_OBJECT + 8, FAKE_SMALL_ID << 10},
    {FAKE_INFLATED_OBJECT, FAKE_VTABLE},
    {FAKE_INFLATED_OBJECT + 8, FAKE_MONITOR | 2},
    {FAKE_MONITOR, FAKE_OTHER_ID},
    {FAKE_MONITOR + 16, FAKE_WAIT_LIST},
    {FAKE_MONITOR + 40, FAKE_CONDITION},
    {FAKE_WAIT_LIST, FAKE_EVENT},
    {FAKE_MUTEX, 2},
    {FAKE_MUTEX + 104, FAKE_MUTEX + 128},
    {FAKE_MUTEX + 128, FAKE_DESCRIPTOR},
    {FAKE_STACK, FAKE_FLAT_OBJECT},
    {FAKE_STACK + 8, FAKE_INFLATED_OBJECT},
    {FAKE_STACK + 16, FAKE_FLAT_OBJECT},
    {FAKE_STACK + 24, FAKE_MUTEX},
};

FakeThread *fake_thread_new(void)
{
    FakeThread *fake = g_new0(FakeThread, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(contents); i++)
        *fake_thread_word(fake, contents[i].address) = contents[i].value;
    fake->memory = fake_memory_new(FAKE_THREAD_BASE, fake->words, sizeof fake->words);
    fake->runtime = fake_runtime_new(FAKE_THREAD_BASE);
    return fake;
}

void fake_thread_free(FakeThread *fake)
{
    mono_runtime_free(fake->runtime);
    memory_free(fake->memory);
    g_free(fake);
}

uint64_t *fake_thread_word(FakeThread *fake, uint64_t address)
{
    return &fake->words[(address - FAKE_THREAD_BASE) / sizeof(uint64_t)];
}

void fake_thread_damage(FakeThread *fake, uint32_t place, uint64_t value)
{
    size_t count = G_N_ELEMENTS(contents);
    uint64_t *word = fake_thread_word(fake, contents[place % count].address) + place / count % 3;
    *word = value % 2 ? value / 2 : contents[value / 2 % count].address + (value >> 62);
}

void fake_thread_read_all(FakeThread *fake)
{
    static const uint64_t futexes[] = {0, FAKE_CONDITION + FAKE_FUTEX_IN_CONDITION,
                                       FAKE_EVENT + FAKE_FUTEX_IN_HANDLE,
                                       FAKE_MUTEX + FAKE_FUTEX_IN_HANDLE};
    g_autoptr(MonoThreads) threads = mono_threads_new(mono_runtime_binary(fake->runtime));
    g_auto(MonoThread) thread = {};
    mono_thread_read(threads, fake->memory, 1, FAKE_DESCRIPTOR, &thread);
    g_assert(!thread.name || g_utf8_validate(thread.name, -1, nullptr));
    g_array_unref(mono_thread_joiners(fake->memory, &thread));
    const uint64_t *stack = fake_thread_word(fake, FAKE_STACK);
    for (size_t i = 0; i < G_N_ELEMENTS(futexes); i++) {
        g_array_unref(mono_locks_referenced(fake->runtime, fake->memory, stack, FAKE_STACK_WORDS,
                                            futexes[i]));
        mono_mutex_state(fake->memory, stack, FAKE_STACK_WORDS, futexes[i]);
    }
}
