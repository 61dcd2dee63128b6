/*
 * The runtime registers ranges of its own memory with SGen, each with a descriptor and a source:
 * a class's static fields, a hash table's values, a thread's statics. To those SGen adds the strong
 * GC handles, the objects that await their finalizer, and each thread's stack, registers and
 * handle stack. Weak handles are kept apart, and are no roots.
 */
#include "symres/mono/heap/roots.h"

#include "symres/mono/heap/array_list.h"
#include "symres/mono/heap/descriptor.h"

/* MonoGCRootSource */
enum {
    SOURCE_STATIC = 3,
    SOURCE_THREAD_STATIC = 4,
    SOURCE_CONTEXT_STATIC = 5,
    SOURCE_GC_HANDLE = 6,
};

enum {
    RECORD_LIMIT = 1 << 22, /* registered ranges, their buckets, and chunks of handle stacks */
    WORD_LIMIT = 1 << 28,   /* in all roots together */
    READ_STEP = 4096,       /* words */
};

/* An SgenHashTableEntry that holds a RootRecord. */
typedef struct {
    uint64_t next;
    AddressRange range;
    uint64_t descriptor;
    uint32_t source;
    uint64_t description;
} Record;

/* Which words of each chunk are references, for thread statics or for context statics. */
typedef struct {
    bool known;
    GArray *chunks[SPECIAL_CHUNKS];
} SpecialStatics;

typedef struct {
    HeapRoots *roots;
    const HeapTarget *target;
    Memory *memory, *cache;
    SpecialStatics special[2];
    uint64_t records, words; /* against the limits */
} Reader;

static void add(Reader *reader, HeapRootKind kind, HeapRoot root)
{
    if (root.value >= MEMORY_PAGE_SIZE && !(root.value >> ADDRESS_BITS))
        g_array_append_val(reader->roots->of_kind[kind], root);
}

static bool within_limit(Reader *reader, uint64_t words)
{
    reader->words += MIN(words, WORD_LIMIT);
    return reader->words < WORD_LIMIT;
}

/* Adds every word of a range, each as `like` with its own value. */
static bool add_words(Reader *reader, HeapRootKind kind, HeapRoot like, uint64_t start,
                      uint64_t count)
{
    if (!within_limit(reader, count))
        return false;
    Memory *memory = count * WORD < MEMORY_PAGE_SIZE ? reader->cache : reader->memory;
    uint64_t words[READ_STEP];
    for (uint64_t done = 0; done < count; done += READ_STEP) {
        size_t step = MIN(count - done, READ_STEP);
        if (!memory_read(memory, start + done * WORD, words, step * WORD))
            return false;
        for (size_t i = 0; i < step; i++) {
            like.value = words[i];
            add(reader, kind, like);
        }
    }
    return true;
}

static bool add_indexed(Reader *reader, HeapRootKind kind, uint64_t owner, uint64_t start,
                        const GArray *indexes)
{
    if (!indexes || !within_limit(reader, indexes->len))
        return false;
    for (guint i = 0; i < indexes->len; i++) {
        HeapRoot root = {.owner = owner, .offset = g_array_index(indexes, uint32_t, i) * WORD};
        if (!memory_read(reader->cache, start + root.offset, &root.value, WORD))
            return false;
        add(reader, kind, root);
    }
    return true;
}

/* The root's marker function passes on an array that has a bit set, or none, for each chunk. */
static bool learn_special(Reader *reader, SpecialStatics *special, uint64_t descriptor)
{
    const HeapTarget *target = reader->target;
    uint64_t marker = root_descriptor_marker(target, reader->cache, descriptor);
    uint64_t sets[SPECIAL_CHUNKS];
    if (!memory_read(reader->cache, target->first_variable_in(target, marker), sets, sizeof sets))
        return false;
    for (size_t i = 0; i < SPECIAL_CHUNKS; i++)
        if (sets[i] && !(special->chunks[i] = bit_set_members(reader->cache, sets[i])))
            return false;
    return special->known = true;
}

/* The registered range is the first chunk, which starts with the addresses of all. */
static bool add_special(Reader *reader, const Record *record)
{
    bool context = record->source == SOURCE_CONTEXT_STATIC;
    SpecialStatics *special = &reader->special[context];
    if (!special->known && !learn_special(reader, special, record->descriptor))
        return false;
    for (size_t i = 0; i < SPECIAL_CHUNKS; i++) {
        uint64_t chunk = memory_read_u64(reader->cache, record->range.start + i * WORD);
        if (chunk && special->chunks[i] &&
            !add_indexed(reader, context ? ROOT_CONTEXT_STATIC : ROOT_THREAD_STATIC, i, chunk,
                         special->chunks[i]))
            return false;
    }
    return true;
}

static bool add_record(Reader *reader, const Record *record)
{
    if (record->source == SOURCE_GC_HANDLE)
        return true; /* read from the handle tables */
    bool is_static = record->source == SOURCE_STATIC;
    HeapRootKind kind = is_static ? ROOT_STATIC : ROOT_RUNTIME;
    uint64_t start = record->range.start, owner = is_static ? start : record->description;
    RootScan scan = root_descriptor_scan(record->descriptor);
    switch (scan) {
    case ROOT_SCAN_CONSERVATIVE:
    case ROOT_SCAN_VECTOR:
        return add_words(reader, kind,
                         (HeapRoot){.owner = owner, .conservative = scan == ROOT_SCAN_CONSERVATIVE},
                         start, (record->range.end - start) / WORD);
    case ROOT_SCAN_BITMAP:
    case ROOT_SCAN_COMPLEX: {
        g_autoptr(GArray) indexes =
            root_descriptor_references(reader->target, reader->cache, record->descriptor);
        return add_indexed(reader, kind, owner, start, indexes);
    }
    case ROOT_SCAN_MARKER:
        return (record->source == SOURCE_THREAD_STATIC ||
                record->source == SOURCE_CONTEXT_STATIC) &&
               add_special(reader, record);
    default:
        return false;
    }
}

static bool add_table(Reader *reader, uint64_t table)
{
    uint64_t buckets = memory_read_u64(reader->cache, table + ROOT_TABLE_BUCKETS);
    uint32_t count = memory_read_u32(reader->cache, table + ROOT_TABLE_BUCKET_COUNT);
    for (uint64_t i = 0; i < count; i++) {
        Record record = {};
        if (i > RECORD_LIMIT || !memory_read(reader->cache, buckets + i * WORD, &record.next, WORD))
            return false;
        while (record.next)
            if (++reader->records > RECORD_LIMIT ||
                !memory_read(reader->cache, record.next, &record, sizeof record) ||
                !add_record(reader, &record))
                return false;
    }
    return true;
}

static bool add_handles(Reader *reader, HeapRootKind kind, size_t type)
{
    g_autoptr(GArray) slots =
        array_list_read(reader->memory, reader->target->globals.handles + type * HANDLES_SIZE);
    for (guint i = 0; slots && i < slots->len; i++) {
        uint64_t slot = g_array_index(slots, uint64_t, i);
        if ((slot & LIST_TAG_MASK) == HANDLE_HAS_OBJECT)
            add(reader, kind, (HeapRoot){.value = slot - HANDLE_HAS_OBJECT});
    }
    return slots;
}

static bool add_finalizer_queue(Reader *reader, uint64_t queue)
{
    return add_words(reader, ROOT_FINALIZER, (HeapRoot){}, memory_read_u64(reader->cache, queue),
                     memory_read_u64(reader->cache, queue + QUEUE_LENGTH));
}

/* The references that the runtime's C code holds: chunks from the bottom one to the top one. */
static bool add_handle_stack(Reader *reader, HeapRoot like, uint64_t stack)
{
    uint64_t top = memory_read_u64(reader->memory, stack);
    uint64_t chunk = memory_read_u64(reader->memory, stack + HANDLE_STACK_BOTTOM);
    while (chunk) {
        uint32_t count = memory_read_u32(reader->cache, chunk);
        if (++reader->records > RECORD_LIMIT || count > HANDLE_CHUNK_CAPACITY ||
            !add_words(reader, ROOT_STACK, like, chunk + HANDLE_CHUNK_HANDLES, count))
            return false;
        chunk = chunk == top ? 0 : memory_read_u64(reader->cache, chunk + HANDLE_CHUNK_NEXT);
    }
    return true;
}

/* The locals of interpreted methods: fragments from the first one to the current one. */
static bool add_interpreter_stack(Reader *reader, HeapRoot like, uint64_t info)
{
    uint16_t offset = reader->target->layout->jit_data_interpreter;
    if (!offset)
        return true;
    Memory *memory = reader->memory;
    uint64_t context =
        memory_read_u64(memory, memory_read_u64(memory, info + THREAD_JIT_DATA) + offset);
    uint64_t current = memory_read_u64(memory, context + INTERPRETER_CURRENT_FRAGMENT);
    uint64_t fragment = memory_read_u64(memory, context + INTERPRETER_FIRST_FRAGMENT);
    while (current && fragment) {
        uint64_t data = fragment + STACK_FRAGMENT_DATA, end = memory_read_u64(memory, fragment);
        if (++reader->records > RECORD_LIMIT ||
            !add_words(reader, ROOT_STACK, like, data, (MAX(end, data) - data) / WORD))
            return false;
        fragment =
            fragment == current ? 0 : memory_read_u64(memory, fragment + STACK_FRAGMENT_NEXT);
    }
    return true;
}

static bool add_thread(Reader *reader, const HeapThread *thread)
{
    HeapRoot root = {.owner = reader->roots->thread_names->len, .conservative = true};
    g_ptr_array_add(reader->roots->thread_names, g_strdup(thread->name));
    for (size_t i = 0; i < thread->register_count; i++) {
        root.value = thread->registers[i];
        add(reader, ROOT_STACK, root);
    }
    uint64_t start = thread->stack.start - thread->stack.start % WORD;
    return add_words(reader, ROOT_STACK, root, start, (thread->stack.end - start) / WORD) &&
           add_interpreter_stack(reader, root, thread->info) &&
           add_handle_stack(reader, root,
                            memory_read_u64(reader->memory, thread->info + THREAD_HANDLE_STACK));
}

static bool add_all(Reader *reader, const GArray *threads)
{
    const SgenGlobals *globals = &reader->target->globals;
    for (size_t i = 0; i < ROOT_TABLES; i++)
        if (!add_table(reader, globals->roots + i * ROOT_TABLE_SIZE))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(globals->finalizer_queues); i++)
        if (!add_finalizer_queue(reader, globals->finalizer_queues[i]))
            return false;
    for (guint i = 0; i < threads->len; i++)
        if (!add_thread(reader, &g_array_index(threads, HeapThread, i)))
            return false;
    return add_handles(reader, ROOT_HANDLE, HANDLE_TYPE_NORMAL) &&
           add_handles(reader, ROOT_PINNED_HANDLE, HANDLE_TYPE_PINNED);
}

HeapRoots *heap_roots_read(const HeapTarget *target, Memory *memory, const GArray *threads)
{
    g_autoptr(HeapRoots) roots = g_new(HeapRoots, 1);
    for (HeapRootKind kind = 0; kind < ROOT_KINDS; kind++)
        roots->of_kind[kind] = g_array_new(false, false, sizeof(HeapRoot));
    roots->thread_names = g_ptr_array_new_with_free_func(g_free);

    g_autoptr(Memory) cache = memory_cache_new(memory);
    Reader reader = {.roots = roots, .target = target, .memory = memory, .cache = cache};
    bool read = add_all(&reader, threads);
    for (size_t i = 0; i < G_N_ELEMENTS(reader.special); i++)
        for (size_t chunk = 0; chunk < SPECIAL_CHUNKS; chunk++)
            g_clear_pointer(&reader.special[i].chunks[chunk], g_array_unref);
    return read ? g_steal_pointer(&roots) : nullptr;
}

void heap_roots_free(HeapRoots *roots)
{
    if (!roots)
        return;
    for (HeapRootKind kind = 0; kind < ROOT_KINDS; kind++)
        g_array_unref(roots->of_kind[kind]);
    g_ptr_array_unref(roots->thread_names);
    g_free(roots);
}
