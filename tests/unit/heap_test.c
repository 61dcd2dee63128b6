#include "symres/mono/heap/census.h"
#include "tests/unit/fake_heap.h"
#include "tests/unit/fake_memory.h"
#include "tests/unit/suite.h"

#include <inttypes.h>

/* MSBlockInfo.state */
enum {
    SWEPT,
    MARKING,
    NEEDS_SWEEPING = 3,
};

static HeapGraph *mark(FakeHeap *heap)
{
    g_autoptr(Memory) memory = fake_memory_new(FAKE_HEAP_BASE, heap->bytes, sizeof heap->bytes);
    return fake_heap_mark(heap, memory);
}

static void append_path(GString *text, const HeapGroup *groups, uint32_t group)
{
    if (groups[group].parent)
        append_path(text, groups, groups[group].parent);
    if (groups[group].step)
        g_string_append_printf(text, "%s;", groups[group].step);
}

/* A line for each group: "PATH;CLASS OBJECTS", then "dangling N" if there are any. */
static char *describe(FakeHeap *heap)
{
    g_autoptr(HeapGraph) graph = mark(heap);
    ck_assert_ptr_nonnull(graph);
    g_autofree HeapCensusRow *rows = heap_census(graph);
    const GArray *list = heap_paths_groups(graph->paths);
    const HeapGroup *groups = (HeapGroup *)list->data;
    GString *text = g_string_new(nullptr);
    for (guint i = 0; i < list->len; i++)
        if (groups[i].type) {
            append_path(text, groups, i);
            g_string_append_printf(text, "%s %" PRIu64 "\n", groups[i].type->name,
                                   rows[i].own.objects + rows[i].shared.objects);
        }
    if (graph->dangling)
        g_string_append_printf(text, "dangling %" PRIu64 "\n", graph->dangling);
    return g_string_free(text, false);
}

#define assert_heap(heap, expected)                                                                \
    do {                                                                                           \
        g_autofree char *found = describe(heap);                                                   \
        ck_assert_str_eq(found, expected);                                                         \
    } while (0)

static uint64_t leaf_in(FakeHeap *heap, HeapSpace space, const char *name)
{
    return fake_heap_object(heap, space, fake_heap_class(heap, name, ""), 0, nullptr);
}

START_TEST(paths_fold_chains_and_collections)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    fake_heap_populate(heap);
    assert_heap(heap, "[static] Cache.entries;System.Collections.ArrayList 1\n"
                      "[static] Cache.entries;System.Collections.ArrayList;System.Object[] 1\n"
                      "[static] Cache.entries;System.Collections.ArrayList;Pair 1\n"
                      "[static] Cache.entries;System.Collections.ArrayList;Leaf 2\n"
                      "[static] Cache.entries;System.Collections.ArrayList;Pair.left;Pair 5\n"
                      "[static] Cache.entries;System.Collections.ArrayList;Pair.right;Leaf 1\n"
                      "[thread static];Leaf 1\n"
                      "[GC handle];System.Runtime.CompilerServices.Ephemeron[] 1\n"
                      "[static] Cache.entries;System.Collections.ArrayList;"
                      "Leaf (key in a weak table);Leaf 2\n"
                      "[stack] worker;Pair 1\n");
}
END_TEST

START_TEST(a_holder_between_two_like_collections_is_kept)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t array = fake_heap_array_class(heap, "Item[]");
    uint64_t inner = FAKE_OBJECT(heap, SPACE_NURSERY, array, leaf_in(heap, SPACE_MAJOR, "Leaked"));
    uint64_t holder = FAKE_OBJECT(heap, SPACE_MAJOR, fake_heap_class(heap, "Holder", "own"), inner);
    fake_heap_static(heap, "App", "all", FAKE_OBJECT(heap, SPACE_NURSERY, array, holder));
    g_autofree char *text = describe(heap);
    ck_assert_ptr_nonnull(strstr(text, "[static] App.all;Item[];Holder.own;Item[];Leaked 1\n"));
}
END_TEST

START_TEST(a_path_too_long_to_read_keeps_its_root_and_its_end)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t classes[] = {fake_heap_class(heap, "A", "next"), fake_heap_class(heap, "B", "next"),
                          fake_heap_class(heap, "C", "next")};
    uint64_t chain = 0;
    /* The differences of the Thue-Morse sequence never repeat themselves at once. */
    for (unsigned i = 0; i < 300; i++)
        chain = FAKE_OBJECT(heap, SPACE_NURSERY,
                            classes[1 + __builtin_parity(i + 1) - __builtin_parity(i)], chain);
    fake_heap_static(heap, "App", "chain", chain);
    g_autofree char *text = describe(heap);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        ck_assert_uint_lt(strlen(*line), 110 * strlen("A.next;"));
    ck_assert(g_regex_match_simple("^.static. App.chain;\\[...];[ABC].next;[ABC] ", text,
                                   G_REGEX_MULTILINE, 0));
}
END_TEST

START_TEST(stack_words_keep_the_objects_that_they_point_into)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t array = fake_heap_array_class(heap, "Array");
    leaf_in(heap, SPACE_NURSERY, "Before");
    fake_heap_push(heap, FAKE_OBJECT(heap, _i, array, 0, 0) + ARRAY_ELEMENTS + WORD + 1);
    leaf_in(heap, SPACE_NURSERY, "After");
    fake_heap_push(heap, leaf_in(heap, SPACE_MAJOR, "Short") + FAKE_SLOT_SIZE - 1);
    fake_heap_push(heap, heap->next[SPACE_NURSERY]);
    fake_heap_push(heap, heap->next[SPACE_MAJOR]);
    fake_heap_push(heap, heap->block + WORD);
    assert_heap(heap, "[stack] worker;Array 1\n");
}
END_TEST

START_TEST(stale_bytes_in_a_free_fragment_are_no_object)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t stale =
        FAKE_OBJECT(heap, SPACE_NURSERY, fake_heap_class(heap, "Stale", "old"), 0x999999);
    *fake_heap_word(heap, heap->fragment + FRAGMENT_FREE) = stale;
    *fake_heap_word(heap, heap->fragment + FRAGMENT_FREE + WORD) = heap->next[SPACE_NURSERY];
    fake_heap_push(heap, stale);
    fake_heap_push(heap, leaf_in(heap, SPACE_NURSERY, "Pinned"));
    assert_heap(heap, "[stack] worker;Pinned 1\n");
}
END_TEST

START_TEST(stack_words_do_not_revive_objects_that_await_sweeping)
{
    static const struct {
        uint64_t state, sweep_state;
        bool dead_is_seen;
    } cases[] = {{SWEPT, SWEEP_STATE_MARKING + 1, true},
                 {MARKING, SWEEP_STATE_MARKING, true},
                 {MARKING, SWEEP_STATE_MARKING + 1, false},
                 {NEEDS_SWEEPING, 0, false}};
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t marked = leaf_in(heap, SPACE_MAJOR, "Marked");
    fake_heap_push(heap, leaf_in(heap, SPACE_MAJOR, "Dead"));
    fake_heap_push(heap, marked);
    *fake_heap_word(heap, heap->block) |= cases[_i].state << 32;
    *fake_heap_word(heap, heap->block + BLOCK_MARKS) = UINT64_C(1) << (marked - heap->block) / WORD;
    *fake_heap_word(heap, heap->target.globals.sweep_state) = cases[_i].sweep_state;
    assert_heap(heap, cases[_i].dead_is_seen ? "[stack] worker;Marked 1\n[stack] worker;Dead 1\n"
                                             : "[stack] worker;Marked 1\n");
}
END_TEST

START_TEST(wild_references_are_counted_and_not_followed)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t array = fake_heap_array_class(heap, "Array");
    uint64_t overlong = FAKE_OBJECT(heap, SPACE_MAJOR, array, 0);
    *fake_heap_word(heap, overlong + ARRAY_LENGTH) = 1000;
    uint64_t inside = leaf_in(heap, SPACE_MAJOR, "Leaf") + WORD;
    fake_heap_handle(heap, HANDLE_TYPE_PINNED,
                     FAKE_OBJECT(heap, SPACE_NURSERY, array, 0x999998, overlong, inside,
                                 heap->next[SPACE_MAJOR]));
    assert_heap(heap, "[pinned GC handle];Array 1\ndangling 4\n");
}
END_TEST

START_TEST(lists_that_loop_are_refused)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    fake_heap_populate(heap);
    const SgenGlobals *globals = &heap->target.globals;
    uint64_t heads[] = {globals->large_objects, globals->fragments,
                        *fake_heap_word(heap, globals->roots + ROOT_TABLE_BUCKETS)};
    uint64_t first = *fake_heap_word(heap, heads[_i]);
    *fake_heap_word(heap, first) = first;
    ck_assert_ptr_null(mark(heap));
}
END_TEST

START_TEST(retained_bytes_count_once_and_leave_out_what_is_shared)
{
    g_autoptr(FakeHeap) heap = fake_heap_new();
    uint64_t pair = fake_heap_class(heap, "Pair", "left right");
    uint64_t own = leaf_in(heap, SPACE_MAJOR, "Own"), shared = leaf_in(heap, SPACE_MAJOR, "Shared");
    uint64_t inner = FAKE_OBJECT(heap, SPACE_NURSERY, pair, own, shared);
    fake_heap_static(heap, "App", "pair", FAKE_OBJECT(heap, SPACE_NURSERY, pair, inner, own));
    fake_heap_handle(heap, HANDLE_TYPE_NORMAL, shared);

    g_autoptr(HeapGraph) graph = mark(heap);
    g_autofree HeapCensusRow *rows = heap_census(graph);
    const GArray *groups = heap_paths_groups(graph->paths);
    uint64_t retained_by_pairs = 0, shared_objects = 0;
    for (guint i = 0; i < groups->len; i++) {
        const HeapType *type = g_array_index(groups, HeapGroup, i).type;
        retained_by_pairs += type && type->vtable == pair ? rows[i].own.retained : 0;
        shared_objects += rows[i].shared.objects;
    }
    ck_assert_uint_eq(retained_by_pairs, 2 * (OBJECT_HEADER + 2 * WORD) + OBJECT_HEADER);
    ck_assert_uint_eq(shared_objects, 1);
}
END_TEST

START_TEST(any_damage_leaves_the_totals_consistent)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 100; round++) {
        g_autoptr(FakeHeap) heap = fake_heap_new();
        fake_heap_populate(heap);
        /* Words in use trade places, so that pointers stay plausible. */
        uint64_t *words = (uint64_t *)heap->bytes, *picked[2];
        for (int swap = 0; swap < 3; swap++) {
            for (int i = 0; i < 2; i++)
                do
                    picked[i] = &words[g_rand_int_range(random, 0, FAKE_HEAP_SIZE / WORD)];
                while (!*picked[i]);
            *picked[0] = *picked[1];
        }
        g_autoptr(HeapGraph) graph = mark(heap);
        if (!graph)
            continue;
        g_autofree HeapCensusRow *rows = heap_census(graph);
        uint64_t bytes = 0;
        for (guint i = 0; i < heap_paths_groups(graph->paths)->len; i++)
            bytes += rows[i].own.bytes + rows[i].shared.bytes;
        ck_assert_uint_eq(bytes, graph->live_bytes[SPACE_NURSERY] + graph->live_bytes[SPACE_MAJOR] +
                                     graph->live_bytes[SPACE_LARGE]);
    }
}
END_TEST

UNIT_SUITE(heap)
{
    tcase_add_test(tests, paths_fold_chains_and_collections);
    tcase_add_test(tests, a_holder_between_two_like_collections_is_kept);
    tcase_add_test(tests, a_path_too_long_to_read_keeps_its_root_and_its_end);
    tcase_add_loop_test(tests, stack_words_keep_the_objects_that_they_point_into, 0, SPACES);
    tcase_add_test(tests, stale_bytes_in_a_free_fragment_are_no_object);
    tcase_add_loop_test(tests, stack_words_do_not_revive_objects_that_await_sweeping, 0, 4);
    tcase_add_test(tests, wild_references_are_counted_and_not_followed);
    tcase_add_loop_test(tests, lists_that_loop_are_refused, 0, 3);
    tcase_add_test(tests, retained_bytes_count_once_and_leave_out_what_is_shared);
    tcase_add_loop_test(tests, any_damage_leaves_the_totals_consistent, 0, 2);
}
