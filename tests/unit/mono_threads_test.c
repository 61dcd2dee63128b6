#include "symres/mono/monitors.h"
#include "symres/mono/thread_waits.h"
#include "symres/thread_local.h"
#include "tests/unit/fake_thread.h"
#include "tests/unit/suite.h"

#include <pthread.h>
#include <unistd.h>

static bool read_thread(FakeThread *fake, MonoThread *thread)
{
    g_autoptr(MonoThreads) threads = mono_threads_new(mono_runtime_binary(fake->runtime));
    return mono_thread_read(threads, fake->memory, 1, FAKE_DESCRIPTOR, thread);
}

static GArray *read_locks(FakeThread *fake, uint64_t futex)
{
    return mono_locks_referenced(fake->runtime, fake->memory, fake_thread_word(fake, FAKE_STACK),
                                 FAKE_STACK_WORDS, futex);
}

static MonoLockWait inflated_wait(FakeThread *fake, uint64_t futex)
{
    g_autoptr(GArray) locks = read_locks(fake, futex);
    return g_array_index(locks, MonoLock, 1).wait;
}

static bool is_value(uint64_t value, void *wanted)
{
    return value == (uintptr_t)wanted;
}

static __thread void *volatile variable;

static void assert_slot_is_found(Memory *memory, void *value)
{
    struct task_slot slot;
    ck_assert(thread_local_find(memory, pthread_self(), is_value, value, &slot));
    ck_assert_uint_eq(thread_local_read(memory, &slot, pthread_self()), (uintptr_t)value);
}

START_TEST(our_own_variables_and_keys_are_found)
{
    static uint64_t marks[3];
    g_autoptr(Memory) memory = memory_open_process(getpid(), nullptr);
    ck_assert_uint_eq(thread_local_pointer(memory, gettid()), pthread_self());

    pthread_key_t keys[70];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        pthread_key_create(&keys[i], nullptr);
    pthread_setspecific(keys[0], &marks[0]);
    pthread_setspecific(keys[69], &marks[1]);
    variable = &marks[2];
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        assert_slot_is_found(memory, &marks[i]);
}
END_TEST

START_TEST(a_thread_is_read_through_its_slots)
{
    g_autoptr(FakeThread) fake = fake_thread_new();
    g_auto(MonoThread) thread = {};
    ck_assert(read_thread(fake, &thread));
    ck_assert_str_eq(thread.name, "worker");
    ck_assert_uint_eq(thread.small_id, FAKE_SMALL_ID);
    ck_assert_uint_eq(thread.managed_id, 9);
    ck_assert_uint_eq(thread.stack_high, FAKE_THREAD_END);
    ck_assert(thread.pool);
}
END_TEST

START_TEST(the_info_of_another_thread_is_refused)
{
    g_autoptr(FakeThread) fake = fake_thread_new();
    *fake_thread_word(fake, FAKE_INFO + MONO_THREAD_INFO_KEY) += 64;
    g_auto(MonoThread) thread = {};
    ck_assert(!read_thread(fake, &thread));
}
END_TEST

START_TEST(each_lock_is_listed_once_with_its_owner)
{
    g_autoptr(FakeThread) fake = fake_thread_new();
    g_autoptr(GArray) locks = read_locks(fake, 0);
    ck_assert_uint_eq(locks->len, 2);
    const MonoLock *lock = (MonoLock *)locks->data;
    ck_assert(lock[0].owner == FAKE_SMALL_ID && !lock[0].monitor);
    ck_assert(lock[1].owner == FAKE_OTHER_ID && lock[1].monitor == FAKE_MONITOR);
    ck_assert_uint_eq(lock[1].klass, FAKE_LOCK_CLASS);
}
END_TEST

START_TEST(what_only_looks_like_a_lock_is_left_out)
{
    g_autoptr(FakeThread) fake = fake_thread_new();
    *fake_thread_word(fake, FAKE_FLAT_OBJECT) = FAKE_INFO;
    g_autoptr(GArray) locks = read_locks(fake, 0);
    ck_assert_uint_eq(locks->len, 1);
}
END_TEST

START_TEST(the_futex_says_which_kind_of_wait_it_is)
{
    g_autoptr(FakeThread) fake = fake_thread_new();
    ck_assert_int_eq(inflated_wait(fake, FAKE_CONDITION + FAKE_FUTEX_IN_CONDITION),
                     MONO_LOCK_ENTERING);
    ck_assert_int_eq(inflated_wait(fake, FAKE_EVENT + FAKE_FUTEX_IN_HANDLE),
                     MONO_LOCK_AWAITING_PULSE);
    *fake_thread_word(fake, FAKE_WAIT_LIST + 8) = FAKE_WAIT_LIST;
    ck_assert_int_eq(inflated_wait(fake, FAKE_MUTEX + FAKE_FUTEX_IN_HANDLE), MONO_LOCK_NOT_AWAITED);
    uint64_t state = mono_mutex_state(fake->memory, fake_thread_word(fake, FAKE_STACK),
                                      FAKE_STACK_WORDS, FAKE_MUTEX + FAKE_FUTEX_IN_HANDLE);
    ck_assert_uint_eq(memory_read_u64(fake->memory, state), FAKE_DESCRIPTOR);
}
END_TEST

START_TEST(damaged_memory_is_survived)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 50; round++) {
        g_autoptr(FakeThread) fake = fake_thread_new();
        for (int edit = 0; edit < 3; edit++)
            fake_thread_damage(fake, g_rand_int(random),
                               (uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
        fake_thread_read_all(fake);
    }
}
END_TEST

UNIT_SUITE(mono_threads)
{
    tcase_add_test(tests, our_own_variables_and_keys_are_found);
    tcase_add_test(tests, a_thread_is_read_through_its_slots);
    tcase_add_test(tests, the_info_of_another_thread_is_refused);
    tcase_add_test(tests, each_lock_is_listed_once_with_its_owner);
    tcase_add_test(tests, what_only_looks_like_a_lock_is_left_out);
    tcase_add_test(tests, the_futex_says_which_kind_of_wait_it_is);
    tcase_add_loop_test(tests, damaged_memory_is_survived, 0, 4);
}
