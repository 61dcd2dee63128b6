/* The allocation estimate, on samples whose truth is known. */
#include "symres/mono/alloc/blame.h"
#include "symres/mono/alloc/ledger.h"
#include "symres/mono/alloc/leftovers.h"
#include "symres/mono/alloc/objects.h"
#include "symres/mono/alloc/phases.h"
#include "symres/mono/alloc/window.h"
#include "symres/mono/heap/layout.h"
#include "tests/unit/fake_memory.h"
#include "tests/unit/suite.h"

#define MS UINT64_C(1000000)
#define MB 1000000.0

enum {
    FAST = 1,
    SLOW,
    THIRD,
    STACKS
};

static const char small_class[] = "Small", large_class[] = "Large";
static const AllocObject small = {small_class, 24}, large = {large_class, 128};

static AllocSample sample_of(uint32_t stack, AllocObject object, double bytes)
{
    return (AllocSample){
        .tid = 1, .stack = stack, .object = object, .bytes = bytes, .rounding = 1, .hits = 1};
}

typedef struct {
    AllocLedger *ledger;
    uint64_t now, bytes;
    double by_stack[STACKS], unseen;
} Books;

/* Ends a period of 20 ms in which so much was really allocated. */
static void end_period(Books *books, double bytes)
{
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(AllocThreadCount));
    alloc_ledger_end_window(books->ledger, (AllocWindow){.length = MS, .scale = 1});
    alloc_ledger_count(books->ledger, &(AllocCounts){books->bytes += bytes, threads},
                       books->now += 20 * MS);
}

static Books open_books(void)
{
    Books books = {.ledger = alloc_ledger_new()};
    end_period(&books, 0);
    return books;
}

static void add_window(Books *books, uint32_t stack, double bytes)
{
    AllocSample sample = sample_of(stack, small, bytes / 10);
    for (int i = 0; i < 10; i++)
        alloc_ledger_add(books->ledger, &sample);
}

static void close_books(Books *books)
{
    g_autoptr(GArray) samples = alloc_ledger_settle(books->ledger, true, &books->unseen);
    for (guint i = 0; i < samples->len; i++)
        books->by_stack[g_array_index(samples, AllocSample, i).stack] +=
            g_array_index(samples, AllocSample, i).bytes;
    alloc_ledger_free(books->ledger);
}

START_TEST(each_phase_gets_its_own_count_however_noisy_its_windows)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    Books books = open_books();
    int turn = g_rand_int_range(random, 10, 40);
    for (int period = 0; period < 50; period++) {
        double seen = g_rand_double_range(random, 0.2, 1) * (period < turn ? 1 : 2);
        add_window(&books, period < turn ? FAST : SLOW, seen * 20 * MB);
        end_period(&books, 20 * MB);
    }
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[FAST], turn * 20 * MB, 1);
    ck_assert_double_eq_tol(books.by_stack[SLOW], (50 - turn) * 20 * MB, 1);
}
END_TEST

/* In every period, fast code allocates 80% of the bytes in 20% of the time. */
START_TEST(slow_code_is_not_blamed_for_its_time)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    Books books = open_books();
    for (int period = 0; period < 1000; period++) {
        bool fast = g_rand_double(random) < 0.2;
        add_window(&books, fast ? FAST : SLOW, (fast ? 4 : 0.25) * 20 * MB);
        end_period(&books, 20 * MB);
    }
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[FAST] / books.bytes, 0.8, 0.04);
    ck_assert_double_eq_tol(books.by_stack[FAST] + books.by_stack[SLOW], books.bytes, 1);
}
END_TEST

/* Windows see FAST, which probes slow most, from a quarter to twice as much as they should. */
START_TEST(the_error_of_samples_goes_mostly_to_the_code_that_probes_slowed)
{
    Books books = open_books();
    AllocSample fast = sample_of(FAST, small, (2 << _i) * MB),
                slow = sample_of(SLOW, small, 2 * MB);
    fast.dilation = 3;
    alloc_ledger_add(books.ledger, &fast);
    alloc_ledger_add(books.ledger, &slow);
    end_period(&books, 10 * MB);
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[FAST], 8 * MB, 0.3 * MB);
    ck_assert_double_eq_tol(books.by_stack[FAST] + books.by_stack[SLOW], 10 * MB, 1);
}
END_TEST

/* Two threads run for the first tenth of a window, and a collection takes the rest. Each hit holds
 * its thread up for 1 us, after 1 us of its own work in one thread and 9 us in the other. */
START_TEST(a_thread_that_probes_slow_more_keeps_its_share)
{
    AllocSample samples[60];
    for (uint64_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        bool fast = i < 50;
        samples[i] = sample_of(fast ? FAST : SLOW, small, ALLOC_BLOCK);
        samples[i].tid = samples[i].stack;
        samples[i].time = fast ? i * 2000 : (i - 50) * 10000;
    }
    alloc_window_scale((AllocWindow){.length = MS, .stall = 60000, .scale = 20}, samples, 60);
    ck_assert_double_eq_tol(50 * samples[0].bytes / (10 * samples[50].bytes), 9, 0.2);
}
END_TEST

/* A start-up that is seen whole gives more samples than the flood that follows it. */
START_TEST(a_flood_that_probes_slowed_keeps_its_bytes_beside_a_fuller_phase)
{
    Books books = open_books();
    add_window(&books, SLOW, 0.1 * MB);
    end_period(&books, 0.1 * MB);
    AllocSample fast = sample_of(FAST, small, 40 * MB);
    fast.dilation = 2.5;
    alloc_ledger_add(books.ledger, &fast);
    end_period(&books, 200 * MB);
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[FAST], 200 * MB, 1);
}
END_TEST

START_TEST(a_burst_that_no_window_saw_is_nobody_s)
{
    Books books = open_books();
    for (int period = 0; period < 20; period++) {
        add_window(&books, SLOW, 0.1 * MB);
        end_period(&books, period == 10 ? 200 * MB : 0.1 * MB);
    }
    close_books(&books);
    ck_assert_double_gt(books.unseen, 199 * MB);
    ck_assert_double_eq_tol(books.by_stack[SLOW] + books.unseen, books.bytes, 1);
}
END_TEST

START_TEST(a_huge_object_is_counted_once_though_the_count_shows_it_late)
{
    Books books = open_books();
    AllocSample huge = sample_of(THIRD, large, 500 * MB);
    huge.steady = huge.certain = true;
    alloc_ledger_add(books.ledger, &huge);
    end_period(&books, 0);
    add_window(&books, SLOW, MB);
    end_period(&books, 501 * MB);
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[THIRD], 500 * MB, 1);
    ck_assert_double_eq_tol(books.by_stack[SLOW], MB, 1);
    ck_assert_double_lt(books.unseen, 1);
}
END_TEST

START_TEST(a_pointer_that_is_read_as_a_count_adds_nothing)
{
    const double pointer = 0x7f3100000000;
    Books books = open_books();
    for (int period = 0; period < 10; period++) {
        add_window(&books, SLOW, MB);
        end_period(&books, MB + (period == 3 ? pointer : period == 3 + _i ? -pointer : 0));
    }
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[SLOW] + books.unseen, 10 * MB, 1);
}
END_TEST

START_TEST(an_allocation_that_failed_does_not_hide_later_ones)
{
    Books books = open_books();
    AllocSample refused = sample_of(THIRD, large, 2000 * MB);
    refused.steady = refused.certain = true;
    alloc_ledger_add(books.ledger, &refused);
    for (int second = 0; second < 2; second++) {
        end_period(&books, 0);
        g_array_unref(alloc_ledger_settle(books.ledger, false, &books.unseen));
    }
    add_window(&books, SLOW, MB);
    end_period(&books, MB);
    close_books(&books);
    ck_assert_double_eq_tol(books.by_stack[SLOW], MB, 1);
}
END_TEST

static AllocLoop add_trace(AllocCycles *cycles, const AllocStep *pattern, size_t length)
{
    g_autoptr(GArray) trace = g_array_new(false, false, sizeof(AllocStep));
    for (size_t i = 0; i < 70; i++)
        g_array_append_vals(trace, &pattern[i % length], 1);
    return alloc_cycles_add(cycles, trace, 0);
}

/* Every buffer holds 1,000 bytes of small objects and 3,000 of large, and FAST retires it. */
static void blame_locked_cycle(AllocCycles *cycles, double by_stack[STACKS])
{
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(AllocPart));
    g_array_append_vals(parts, (AllocPart[]){{small, 1000, 1}, {large, 3000, 1}}, 2);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(AllocSample));
    AllocSample sample = sample_of(FAST, small, 1);
    sample.parts = parts;
    sample.refills = sample.recurrent = true;
    for (int i = 0; i < 1000; i++)
        g_array_append_val(samples, sample);
    g_autoptr(AllocBlame) blame = alloc_blame_new(cycles);
    g_autoptr(GArray) shares = alloc_blame_assign(blame, samples, true);
    for (guint i = 0; i < shares->len; i++) {
        const AllocShare *share = &g_array_index(shares, AllocShare, i);
        ck_assert_ptr_eq(share->name,
                         share->stack && share->stack != THIRD ? small.name : large.name);
        by_stack[share->stack] += share->bytes;
    }
}

START_TEST(a_class_whose_caller_was_never_seen_has_none)
{
    g_autoptr(AllocCycles) cycles = alloc_cycles_new();
    double by_stack[STACKS] = {};
    blame_locked_cycle(cycles, by_stack);
    ck_assert_double_eq_tol(by_stack[FAST], 250, 0.01);
    ck_assert_double_eq_tol(by_stack[0], 750, 0.01);
}
END_TEST

START_TEST(a_trace_finds_the_callers_in_a_cycle)
{
    g_autoptr(AllocCycles) cycles = alloc_cycles_new();
    const AllocStep cycle[] = {{small, FAST}, {small, SLOW}, {large, THIRD}};
    ck_assert_int_eq(add_trace(cycles, cycle, 3), ALLOC_EXACT_LOOP);
    double by_stack[STACKS] = {};
    blame_locked_cycle(cycles, by_stack);
    ck_assert_double_eq_tol(by_stack[FAST], 125, 15);
    ck_assert_double_eq_tol(by_stack[SLOW], 125, 15);
    ck_assert_double_eq_tol(by_stack[THIRD], 750, 0.01);
}
END_TEST

START_TEST(a_trace_from_one_loop_into_another_moves_no_bytes_between_them)
{
    g_autoptr(GArray) trace = g_array_new(false, false, sizeof(AllocStep));
    for (int i = 0; i < 70; i++)
        g_array_append_vals(trace, &(AllocStep){small, i < _i ? FAST : SLOW}, 1);
    g_autoptr(AllocCycles) cycles = alloc_cycles_new();
    alloc_cycles_add(cycles, trace, 0);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(AllocPart));
    for (int draw = 0; draw < 200; draw++) {
        AllocSample sample = sample_of(draw % 2 ? FAST : SLOW, small, 1);
        sample.parts = parts;
        const AllocStep *step = alloc_cycles_pick(cycles, &sample, nullptr);
        ck_assert(!step || step->stack == sample.stack);
    }
}
END_TEST

/* Two classes, each right after its vtable: 24-byte objects, and arrays of 8-byte elements. */
enum {
    PLAIN_VTABLE = 0x1000,
    ARRAY_VTABLE = 0x1200,
    CLASS_AFTER = 8,
    BUFFER_WORDS = 512
};

static const char *name_class([[maybe_unused]] void *context, uint64_t klass)
{
    return klass == PLAIN_VTABLE + CLASS_AFTER   ? "Plain"
           : klass == ARRAY_VTABLE + CLASS_AFTER ? "System.Int64[]"
                                                 : nullptr;
}

/* Gives the words used, and the bytes of arrays. */
static size_t fill_buffer(GRand *random, uint64_t *buffer, size_t *array_bytes)
{
    size_t at = 0;
    while (at < BUFFER_WORDS - 40) {
        bool array = g_rand_boolean(random);
        size_t words = array ? g_rand_int_range(random, 4, 40) : 3;
        buffer[at] = array ? ARRAY_VTABLE : PLAIN_VTABLE;
        buffer[at + ARRAY_LENGTH / WORD] = array ? words - 4 : 0;
        *array_bytes += array ? words * WORD : 0;
        at += words;
    }
    return at;
}

static const MonoLayout layout = {.class_rank = 16, .class_instance_size = 24};
static const uint64_t classes[128] = {[0] = PLAIN_VTABLE + CLASS_AFTER,
                                      [4] = 24,
                                      [64] = ARRAY_VTABLE + CLASS_AFTER,
                                      [67] = 1,
                                      [65 + CLASS_ELEMENT_SIZE / WORD] = 8};

START_TEST(a_buffer_is_walked_whole_or_not_at_all)
{
    g_autoptr(Memory) memory = fake_memory_new(PLAIN_VTABLE, classes, sizeof classes);
    g_autoptr(AllocObjects) objects = alloc_objects_new(name_class, nullptr);
    alloc_objects_set_runtime(objects, &layout, memory);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    uint64_t whole[BUFFER_WORDS] = {}, signature;
    size_t expected = 0, words = fill_buffer(random, whole, &expected);
    g_autofree uint64_t *buffer = g_memdup2(whole, words * WORD);

    for (int damage = 0; damage < 100; damage++) {
        g_autoptr(GArray) parts = alloc_objects_walk(objects, buffer, words * WORD, 0, &signature);
        size_t all = 0, arrays = 0;
        for (guint i = 0; parts && i < parts->len; i++) {
            const AllocPart *part = &g_array_index(parts, AllocPart, i);
            all += part->bytes;
            arrays += g_str_has_suffix(part->first.name, "[]") ? part->bytes : 0;
        }
        ck_assert(damage ? !parts || all == words * WORD : arrays == expected);
        buffer[g_rand_int_range(random, 0, words)] = g_rand_int(random) >> damage % 32;
    }
}
END_TEST

START_TEST(a_block_is_walked_slot_by_slot)
{
    g_autoptr(Memory) memory = fake_memory_new(PLAIN_VTABLE, classes, sizeof classes);
    g_autoptr(AllocObjects) objects = alloc_objects_new(name_class, nullptr);
    alloc_objects_set_runtime(objects, &layout, memory);
    uint64_t block[3][4] = {{PLAIN_VTABLE}, {ARRAY_VTABLE}, {PLAIN_VTABLE}}, signature;

    g_autoptr(GArray) parts =
        alloc_objects_walk(objects, *block, sizeof block, sizeof *block, &signature);
    ck_assert_uint_eq(parts->len, 2);
    ck_assert_uint_eq(g_array_index(parts, AllocPart, 0).bytes, 48);
    ck_assert_uint_eq(g_array_index(parts, AllocPart, 1).bytes, 32);

    block[1][ARRAY_LENGTH / WORD] = 1; /* too long for its slot */
    ck_assert_ptr_null(
        alloc_objects_walk(objects, *block, sizeof block, sizeof *block, &signature));
}
END_TEST

START_TEST(late_parts_go_to_the_latest_like_samples_of_their_free_list)
{
    const AllocSample taken[] = {{.cursor = 8, .object = small},
                                 {.cursor = 8, .object = large},
                                 {.cursor = 8, .object = small},
                                 {.cursor = 8, .object = small},
                                 {.cursor = 16, .object = small}};
    g_autoptr(AllocLedger) ledger = alloc_ledger_new();
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        alloc_ledger_add(ledger, &taken[i]);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(AllocPart));
    g_array_append_vals(parts, &(AllocPart){.first = small}, 1);
    alloc_ledger_add_parts(ledger, 8, parts);

    double unseen;
    g_autoptr(GArray) samples = alloc_ledger_settle(ledger, true, &unseen);
    for (guint i = 0; i < samples->len; i++)
        ck_assert_ptr_eq(g_array_index(samples, AllocSample, i).parts,
                         i == 2 || i == 3 ? parts : nullptr);
}
END_TEST

/* Each window has 16 samples of 4 stacks: drawn one by one, or all of one stack. */
START_TEST(variety_is_low_only_where_windows_differ_by_chance)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    AllocVariety mixed = {}, by_turns = {};
    unsigned low_mixed = 0, low_by_turns = 0;
    for (int window = 0; window < 100; window++) {
        AllocMix drawn = {}, alike = {};
        for (int i = 0; i < 16; i++) {
            alloc_mix_add(&drawn, &(AllocSample){.stack = g_rand_int_range(random, 0, 4)});
            alloc_mix_add(&alike, &(AllocSample){.stack = window % 4});
        }
        alloc_variety_add(&mixed, &drawn);
        alloc_variety_add(&by_turns, &alike);
        low_mixed += alloc_variety_is_low(&mixed);
        low_by_turns += alloc_variety_is_low(&by_turns);
    }
    ck_assert_uint_gt(low_mixed, 75);
    ck_assert_uint_eq(low_by_turns, 0);
}
END_TEST

/* Threads of a megabyte each, with two lists, among others that allocate nothing. */
START_TEST(leftovers_are_the_lesser_of_what_threads_and_samples_say)
{
    static const struct {
        double idle_threads, first_lists_seen;
    } cases[] = {{0, 1}, {900, 1}, {0, 3}};
    AllocLeftovers leftovers = {};
    for (uint32_t list = 1; list <= 2; list++) {
        AllocSample sample = sample_of(FAST, small, MB / 2);
        alloc_leftovers_add(&leftovers, &sample, list,
                            cases[_i].first_lists_seen * ALLOC_BLOCK / 2);
    }
    AllocCounts counts = {.bytes = 100 * MB};
    alloc_leftovers_deduct(&leftovers, &counts, 100 + cases[_i].idle_threads);
    ck_assert_double_eq_tol(counts.bytes, 100 * (MB - ALLOC_BLOCK), 2);

    counts.bytes = 200 * MB; /* with no new thread */
    alloc_leftovers_deduct(&leftovers, &counts, 100 + cases[_i].idle_threads);
    ck_assert_double_eq_tol(counts.bytes, 200 * MB - 100 * ALLOC_BLOCK, 2);
}
END_TEST

UNIT_SUITE(alloc)
{
    tcase_add_loop_test(tests, leftovers_are_the_lesser_of_what_threads_and_samples_say, 0, 3);
    tcase_add_loop_test(tests, variety_is_low_only_where_windows_differ_by_chance, 0, 5);
    tcase_add_loop_test(tests, each_phase_gets_its_own_count_however_noisy_its_windows, 0, 10);
    tcase_add_loop_test(tests, slow_code_is_not_blamed_for_its_time, 0, 5);
    tcase_add_loop_test(tests, the_error_of_samples_goes_mostly_to_the_code_that_probes_slowed, 0,
                        4);
    tcase_add_test(tests, a_thread_that_probes_slow_more_keeps_its_share);
    tcase_add_test(tests, a_flood_that_probes_slowed_keeps_its_bytes_beside_a_fuller_phase);
    tcase_add_test(tests, a_burst_that_no_window_saw_is_nobody_s);
    tcase_add_test(tests, a_huge_object_is_counted_once_though_the_count_shows_it_late);
    tcase_add_loop_test(tests, a_pointer_that_is_read_as_a_count_adds_nothing, 1, 10);
    tcase_add_test(tests, an_allocation_that_failed_does_not_hide_later_ones);
    tcase_add_test(tests, a_class_whose_caller_was_never_seen_has_none);
    tcase_add_test(tests, a_trace_finds_the_callers_in_a_cycle);
    tcase_add_loop_test(tests, a_trace_from_one_loop_into_another_moves_no_bytes_between_them, 1,
                        70);
    tcase_add_loop_test(tests, a_buffer_is_walked_whole_or_not_at_all, 0, 10);
    tcase_add_test(tests, a_block_is_walked_slot_by_slot);
    tcase_add_test(tests, late_parts_go_to_the_latest_like_samples_of_their_free_list);
}
