#include "tests/unit/fake_heap.h"

#include <string.h>

enum {
    /* Offsets of the parts. Native memory comes first, where a fuzzer's short inputs reach. */
    NURSERY = 0x8000,
    NURSERY_END = 0x14000,
    BLOCK = 0x14000,
    LARGE = 0x18000,

    CLASS_SIZE = 256,
    VTABLE_SIZE = 80,
    STRUCT_SIZE = 512, /* room for a domain or an array list */
    MOST_VTABLES = 64,
    STACK_WORDS = 16,

    /* From sgen-descriptor.h and mono-gc.h. */
    COMPLEX = 4,
    PLAIN = 3,
    REFERENCE_VECTOR = 5 | WORD << 3 | 1 << 14,
    EPHEMERON_VECTOR = 5 | EPHEMERON_SIZE << 3,
    ONE_WORD_ROOT = 1 | 1 << 3,
    MARKER_ROOT = 5,
    SOURCE_STATIC = 3,
    SOURCE_THREAD_STATIC = 4,
    ATTRIBUTE_STATIC = 0x10,
};

static const HeapLayout layout = {.vtable_flags = 47, .vtable_slots = 72};

static void *at(FakeHeap *heap, uint64_t address)
{
    g_assert(address - FAKE_HEAP_BASE < FAKE_HEAP_SIZE);
    return &heap->bytes[address - FAKE_HEAP_BASE];
}

uint64_t *fake_heap_word(FakeHeap *heap, uint64_t address)
{
    return at(heap, address);
}

#define word(address) (*fake_heap_word(heap, address))
#define half(address) (*(uint32_t *)at(heap, address))

static uint64_t allocate(FakeHeap *heap, size_t size)
{
    uint64_t address = heap->next_native;
    heap->next_native += (size + WORD - 1) / WORD * WORD;
    g_assert(heap->next_native <= FAKE_HEAP_BASE + NURSERY);
    return address;
}

static uint64_t add_text(FakeHeap *heap, const char *text)
{
    uint64_t address = allocate(heap, strlen(text) + 1);
    memcpy(at(heap, address), text, strlen(text) + 1);
    return address;
}

/* Gives the slot's index. */
static uint32_t append(FakeHeap *heap, uint64_t list, uint64_t value)
{
    if (!word(list)) {
        word(list) = allocate(heap, LIST_FIRST_BUCKET * WORD);
        half(list + LIST_CAPACITY) = LIST_FIRST_BUCKET;
    }
    uint32_t index = half(list + LIST_LENGTH)++;
    g_assert(index < LIST_FIRST_BUCKET);
    word(word(list) + index * WORD) = value;
    return index;
}

static const char *class_name(const HeapTarget *target, Memory *memory, uint64_t klass)
{
    g_autofree char *name = memory_read_string(
        memory, memory_read_u64(memory, klass + target->mono->bpf.class_name), CLASS_SIZE);
    return name ? g_string_chunk_insert_const(target->data, name) : nullptr;
}

/* A marker's "function" is the variable itself. */
static uint64_t first_variable_in([[maybe_unused]] const HeapTarget *target, uint64_t function)
{
    return function;
}

static void add_globals(FakeHeap *heap)
{
    SgenGlobals *globals = &heap->target.globals;
    *globals = (SgenGlobals){
        .nursery = allocate(heap, WORD),
        .blocks = allocate(heap, HANDLES_SIZE),
        .empty_block_count = allocate(heap, WORD),
        .sweep_state = allocate(heap, WORD),
        .large_objects = allocate(heap, WORD),
        .fragments = allocate(heap, WORD),
        .roots = allocate(heap, ROOT_TABLES * ROOT_TABLE_SIZE),
        .handles = allocate(heap, (HANDLE_TYPE_PINNED + 1) * HANDLES_SIZE),
        .finalizer_queues = {allocate(heap, 4 * WORD), allocate(heap, 4 * WORD)},
        .complex_descriptors = allocate(heap, HANDLES_SIZE),
        .root_markers = allocate(heap, WORD),
    };
    word(globals->nursery) = allocate(heap, 2 * WORD);
    word(word(globals->nursery)) = FAKE_HEAP_BASE + NURSERY;
    word(word(globals->nursery) + WORD) = FAKE_HEAP_BASE + NURSERY_END;
    word(globals->fragments) = heap->fragment = allocate(heap, 4 * WORD);
    append(heap, globals->blocks, heap->block | 1);
    word(heap->block) = FAKE_SLOT_SIZE;
    word(globals->roots + ROOT_TABLE_BUCKETS) = allocate(heap, WORD);
    half(globals->roots + ROOT_TABLE_BUCKET_COUNT) = 1;
}

FakeHeap *fake_heap_new(void)
{
    FakeHeap *heap = g_new0(FakeHeap, 1);
    g_autoptr(GArray) candidates = mono_layout_candidates(MONO_VERSION(6, 8));
    heap->mono = g_array_index(candidates, MonoLayout, 0);
    heap->target = (HeapTarget){.mono = &heap->mono,
                                .layout = &layout,
                                .domains = g_array_new(false, false, sizeof(uint64_t)),
                                .class_name = class_name,
                                .first_variable_in = first_variable_in,
                                .data = g_string_chunk_new(CLASS_SIZE)};
    heap->next_native = FAKE_HEAP_BASE;
    heap->block = FAKE_HEAP_BASE + BLOCK;
    heap->next[SPACE_NURSERY] = FAKE_HEAP_BASE + NURSERY;
    heap->next[SPACE_MAJOR] = heap->block + BLOCK_OBJECTS;
    heap->next[SPACE_LARGE] = FAKE_HEAP_BASE + LARGE;
    add_globals(heap);

    heap->domain = allocate(heap, STRUCT_SIZE);
    g_array_append_val(heap->target.domains, heap->domain);
    word(heap->domain + DOMAIN_VTABLES) = allocate(heap, 2 * WORD);
    word(word(heap->domain + DOMAIN_VTABLES)) = allocate(heap, MOST_VTABLES * WORD);
    heap->stack = heap->stack_end = allocate(heap, STACK_WORDS * WORD) + STACK_WORDS * WORD;
    heap->thread_info = allocate(heap, WORD) - THREAD_HANDLE_STACK;
    return heap;
}

void fake_heap_free(FakeHeap *heap)
{
    g_array_unref(heap->target.domains);
    g_string_chunk_free(heap->target.data);
    g_free(heap);
}

static uint64_t add_vtable(FakeHeap *heap, const char *name, uint64_t descriptor)
{
    uint64_t klass = allocate(heap, CLASS_SIZE), vtable = allocate(heap, VTABLE_SIZE);
    word(klass + heap->mono.bpf.class_name) = add_text(heap, name);
    word(vtable + heap->mono.bpf.vtable_class) = klass;
    word(vtable + heap->mono.vtable_descriptor) = descriptor;
    word(vtable + heap->mono.vtable_domain) = heap->domain;
    uint64_t list = word(heap->domain + DOMAIN_VTABLES);
    word(word(list) + word(list + WORD)++ * WORD) = vtable;
    return vtable;
}

/* Gives their number. */
static uint32_t add_fields(FakeHeap *heap, uint64_t klass, const char *fields, uint16_t attributes)
{
    const MonoLayout *mono = &heap->mono;
    g_auto(GStrv) names = g_strsplit(fields, " ", -1);
    uint32_t count = half(klass + CLASS_FIELD_COUNT) = g_strv_length(names);
    uint64_t type = allocate(heap, 2 * WORD), field = allocate(heap, count * mono->field_size);
    half(type + mono->type_attributes) = attributes;
    word(klass + mono->class_fields) = field;
    for (uint32_t i = 0; i < count; i++, field += mono->field_size) {
        word(field + mono->field_type) = type;
        word(field + mono->field_name) = add_text(heap, names[i]);
        word(field + mono->field_parent) = klass;
        half(field + mono->field_offset) = (attributes ? 0 : OBJECT_HEADER) + i * WORD;
    }
    return count;
}

uint64_t fake_heap_class(FakeHeap *heap, const char *name, const char *fields)
{
    uint64_t vtable = add_vtable(heap, name, PLAIN);
    uint32_t count = add_fields(heap, word(vtable), fields, 0);
    half(word(vtable) + heap->mono.class_instance_size) = OBJECT_HEADER + count * WORD;
    if (count) {
        uint64_t list = heap->target.globals.complex_descriptors;
        word(vtable + heap->mono.vtable_descriptor) = COMPLEX | append(heap, list, 2) << 3;
        append(heap, list, ((UINT64_C(1) << count) - 1) << OBJECT_HEADER / WORD);
    }
    return vtable;
}

static uint64_t add_array_class(FakeHeap *heap, const char *name, uint64_t descriptor, int size)
{
    uint64_t vtable = add_vtable(heap, name, descriptor);
    *(uint8_t *)at(heap, word(vtable) + heap->mono.class_rank) = 1;
    half(word(vtable) + CLASS_ELEMENT_SIZE) = size;
    return vtable;
}

uint64_t fake_heap_array_class(FakeHeap *heap, const char *name)
{
    return add_array_class(heap, name, REFERENCE_VECTOR, WORD);
}

uint64_t fake_heap_ephemeron_class(FakeHeap *heap)
{
    return add_array_class(heap, "System.Runtime.CompilerServices.Ephemeron[]", EPHEMERON_VECTOR,
                           EPHEMERON_SIZE);
}

uint64_t fake_heap_object(FakeHeap *heap, HeapSpace space, uint64_t vtable, size_t count,
                          const uint64_t *values)
{
    uint32_t element = half(word(vtable) + CLASS_ELEMENT_SIZE);
    size_t header = element ? ARRAY_ELEMENTS : OBJECT_HEADER, size = header + count * WORD;
    uint64_t object = heap->next[space];
    if (space == SPACE_LARGE) {
        word(object) = word(heap->target.globals.large_objects);
        word(object + WORD) = size;
        word(heap->target.globals.large_objects) = object;
        object += 3 * WORD;
    }
    heap->next[space] = object + (space == SPACE_MAJOR ? FAKE_SLOT_SIZE : size);
    word(object) = vtable;
    if (element)
        word(object + ARRAY_LENGTH) = count * WORD / element;
    for (size_t i = 0; i < count; i++)
        word(object + header + i * WORD) = values[i];
    return object;
}

static void register_root(FakeHeap *heap, uint64_t start, uint64_t descriptor, uint64_t source)
{
    uint64_t bucket = word(heap->target.globals.roots + ROOT_TABLE_BUCKETS);
    uint64_t record[] = {word(bucket), start, start + WORD, descriptor, source, 0};
    word(bucket) = allocate(heap, sizeof record);
    memcpy(at(heap, word(bucket)), record, sizeof record);
}

void fake_heap_static(FakeHeap *heap, const char *klass, const char *field, uint64_t value)
{
    uint64_t vtable = add_vtable(heap, klass, PLAIN), data = allocate(heap, WORD);
    add_fields(heap, word(vtable), field, ATTRIBUTE_STATIC);
    *(uint8_t *)at(heap, vtable + layout.vtable_flags) = VTABLE_HAS_STATICS;
    word(vtable + layout.vtable_slots) = data;
    word(data) = value;
    register_root(heap, data, ONE_WORD_ROOT, SOURCE_STATIC);
}

void fake_heap_handle(FakeHeap *heap, size_t type, uint64_t value)
{
    append(heap, heap->target.globals.handles + type * HANDLES_SIZE, value | HANDLE_HAS_OBJECT);
}

void fake_heap_push(FakeHeap *heap, uint64_t value)
{
    word(heap->stack -= WORD) = value;
}

static void add_thread_static(FakeHeap *heap, uint64_t value)
{
    uint64_t chunk = allocate(heap, (SPECIAL_CHUNKS + 1) * WORD);
    word(chunk) = chunk;
    word(chunk + SPECIAL_CHUNKS * WORD) = value;
    register_root(heap, chunk, MARKER_ROOT, SOURCE_THREAD_STATIC);

    uint64_t sets = allocate(heap, SPECIAL_CHUNKS * WORD), set = allocate(heap, 3 * WORD);
    word(heap->target.globals.root_markers) = sets;
    word(sets) = set;
    word(set) = 64;
    word(set + BIT_SET_WORDS) = 1 << SPECIAL_CHUNKS;
}

void fake_heap_populate(FakeHeap *heap)
{
    uint64_t leaf = fake_heap_class(heap, "Leaf", "");
    uint64_t pair = fake_heap_class(heap, "Pair", "left right");
    uint64_t list = fake_heap_class(heap, "System.Collections.ArrayList", "_items");
    uint64_t array = fake_heap_array_class(heap, "System.Object[]");
    uint64_t leaves[6], chain = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(leaves); i++) {
        leaves[i] = fake_heap_object(heap, i % 2, leaf, 0, nullptr);
        chain = FAKE_OBJECT(heap, i % 2, pair, chain, leaves[0]);
    }
    uint64_t items = FAKE_OBJECT(heap, SPACE_LARGE, array, chain, 0, leaves[1], leaves[2]);
    fake_heap_static(heap, "Cache", "entries", FAKE_OBJECT(heap, SPACE_MAJOR, list, items));
    fake_heap_handle(heap, HANDLE_TYPE_NORMAL,
                     FAKE_OBJECT(heap, SPACE_NURSERY, fake_heap_ephemeron_class(heap), leaves[3],
                                 leaves[4], leaves[1], leaves[3]));
    add_thread_static(heap, leaves[5]);
    fake_heap_push(heap, FAKE_OBJECT(heap, SPACE_NURSERY, pair, items, leaves[2]) + WORD);
    fake_heap_push(heap, chain);
    word(heap->fragment + FRAGMENT_FREE) = heap->next[SPACE_NURSERY];
    word(heap->fragment + FRAGMENT_FREE + WORD) = FAKE_HEAP_BASE + NURSERY_END;
}

HeapGraph *fake_heap_mark(FakeHeap *heap, Memory *memory)
{
    HeapThread thread = {"worker", heap->thread_info, {heap->stack, heap->stack_end}, nullptr, 0};
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof thread);
    g_array_append_val(threads, thread);
    g_autoptr(HeapRoots) roots = heap_roots_read(&heap->target, memory, threads);
    g_autoptr(HeapSpaces) spaces = heap_spaces_read(&heap->target, memory);
    g_autoptr(HeapCopy) copy = heap_copy_new(FAKE_HEAP_SIZE, 0);
    if (!roots || !spaces || heap_copy_size(spaces) > copy->room ||
        !heap_copy_fill(copy, g_steal_pointer(&spaces), memory))
        return nullptr;
    return heap_graph_mark(&heap->target, memory, copy, roots);
}
