/*
 * A root record does not say whose static fields it covers. But a domain lists its vtables, and a
 * vtable ends with the address of its class's static data. A domain also maps each thread-static
 * or context-static field to its chunk and offset, in an eglib hash table.
 */
#include "symres/mono/heap/root_names.h"

#include "symres/mono/heap/fields.h"
#include "symres/mono/heap/spaces.h"

enum {
    /* eglib's GPtrArray and GHashTable */
    POINTERS_LENGTH = 8,
    HASH_BUCKETS = 16,
    HASH_BUCKET_COUNT = 24,

    /* SpecialStaticOffset */
    SPECIAL_CHUNK_MASK = 0x3f,
    SPECIAL_OFFSET_SHIFT = 6,
    SPECIAL_OFFSET_MASK = 0x1ffffff,
    SPECIAL_CONTEXT_SHIFT = 31,

    ENTRY_LIMIT = 1 << 22, /* vtables, buckets and special fields, in all domains */
    TEXT_LIMIT = 1024,
};

/* Static data, or a special static field. */
typedef struct {
    uint64_t key;    /* the data's address, or special_key */
    uint64_t member; /* the class, or the field */
    uint64_t domain;
} Owner;

struct RootNames {
    const HeapTarget *target;
    Memory *memory;
    const HeapRoots *roots;
    GArray *statics, *specials; /* Owner, by key */
    unsigned entries;
    GString *name;
};

static const char *const prefixes[ROOT_KINDS] = {
    [ROOT_STATIC] = "[static]",
    [ROOT_THREAD_STATIC] = "[thread static]",
    [ROOT_CONTEXT_STATIC] = "[context static]",
    [ROOT_HANDLE] = "[GC handle]",
    [ROOT_PINNED_HANDLE] = "[pinned GC handle]",
    [ROOT_RUNTIME] = "[runtime]",
    [ROOT_FINALIZER] = "[finalizer queue]",
    [ROOT_STACK] = "[stack]",
};

/* The upper half names a chunk, and the lower is the offset. */
static uint64_t special_key(bool context, uint64_t chunk, uint32_t offset)
{
    return (chunk << 1 | context) << 32 | offset;
}

static void list_statics(RootNames *names, uint64_t domain)
{
    const HeapTarget *target = names->target;
    Memory *memory = names->memory;
    uint64_t array = memory_read_u64(memory, domain + DOMAIN_VTABLES);
    uint64_t vtables = memory_read_u64(memory, array);
    uint32_t count = memory_read_u32(memory, array + POINTERS_LENGTH);
    for (uint64_t i = 0; i < count && names->entries++ < ENTRY_LIMIT; i++) {
        uint64_t vtable = memory_read_u64(memory, vtables + i * WORD);
        uint64_t klass = memory_read_u64(memory, vtable + target->mono->bpf.vtable_class);
        if (!(memory_read_u8(memory, vtable + target->layout->vtable_flags) & VTABLE_HAS_STATICS))
            continue;
        uint64_t methods = memory_read_u32(memory, klass + CLASS_VTABLE_SIZE);
        uint64_t data =
            memory_read_u64(memory, vtable + target->layout->vtable_slots + methods * WORD);
        g_array_append_val(names->statics, ((Owner){data, klass, domain}));
    }
}

static void list_specials(RootNames *names, uint64_t domain)
{
    Memory *memory = names->memory;
    uint64_t table = memory_read_u64(memory, domain + DOMAIN_SPECIAL_STATICS);
    uint64_t buckets = memory_read_u64(memory, table + HASH_BUCKETS);
    uint32_t count = memory_read_u32(memory, table + HASH_BUCKET_COUNT);
    for (uint64_t i = 0; i < count && names->entries++ < ENTRY_LIMIT; i++) {
        struct {
            uint64_t field, where, next;
        } slot = {.next = memory_read_u64(memory, buckets + i * WORD)};
        while (memory_read(memory, slot.next, &slot, sizeof slot) &&
               names->entries++ < ENTRY_LIMIT) {
            uint64_t key = special_key(slot.where >> SPECIAL_CONTEXT_SHIFT & 1,
                                       slot.where & SPECIAL_CHUNK_MASK,
                                       slot.where >> SPECIAL_OFFSET_SHIFT & SPECIAL_OFFSET_MASK);
            g_array_append_val(names->specials, ((Owner){key, slot.field, domain}));
        }
    }
}

RootNames *root_names_new(const HeapTarget *target, Memory *memory, const HeapRoots *roots)
{
    RootNames *names = g_new(RootNames, 1);
    *names = (RootNames){.target = target,
                         .memory = memory,
                         .roots = roots,
                         .statics = g_array_new(false, false, sizeof(Owner)),
                         .specials = g_array_new(false, false, sizeof(Owner)),
                         .name = g_string_new(nullptr)};
    for (guint i = 0; i < target->domains->len; i++) {
        list_statics(names, g_array_index(target->domains, uint64_t, i));
        list_specials(names, g_array_index(target->domains, uint64_t, i));
    }
    sort_by_address(names->statics);
    sort_by_address(names->specials);
    return names;
}

void root_names_free(RootNames *names)
{
    if (!names)
        return;
    g_array_unref(names->statics);
    g_array_unref(names->specials);
    g_string_free(names->name, true);
    g_free(names);
}

/* The last owner whose key is not above `key`, or nullptr. */
static const Owner *owner_before(const GArray *owners, uint64_t key)
{
    guint low = 0;
    for (guint high = owners->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(owners, Owner, middle).key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(owners, Owner, low - 1) : nullptr;
}

static void append_class(RootNames *names, uint64_t klass)
{
    const char *name = names->target->class_name(names->target, names->memory, klass);
    g_string_append_printf(names->name, " %s", name ? name : "[unknown]");
}

static void append_domain(RootNames *names, uint64_t domain)
{
    if (domain == g_array_index(names->target->domains, uint64_t, 0))
        return;
    uint64_t text = memory_read_u64(names->memory, domain + names->target->mono->domain_name);
    g_autofree char *name = memory_read_string(names->memory, text, TEXT_LIMIT);
    g_string_append_printf(names->name, " (in %s)", name ? name : "another domain");
}

static void append_static(RootNames *names, const HeapRoot *root)
{
    const Owner *owner = owner_before(names->statics, root->owner);
    if (!owner || owner->key != root->owner)
        return;
    append_class(names, owner->member);
    field_name_append_static(names->name, names->target, names->memory, owner->member,
                             root->offset);
    append_domain(names, owner->domain);
}

static void append_special(RootNames *names, bool context, const HeapRoot *root)
{
    uint64_t key = special_key(context, root->owner, root->offset);
    const Owner *owner = owner_before(names->specials, key);
    if (!owner || owner->key >> 32 != key >> 32)
        return;
    append_class(names,
                 memory_read_u64(names->memory, owner->member + names->target->mono->field_parent));
    field_name_append_within(names->name, names->target, names->memory, owner->member,
                             key - owner->key);
    append_domain(names, owner->domain);
}

const char *root_names_find(RootNames *names, HeapRootKind kind, const HeapRoot *root)
{
    g_string_assign(names->name, prefixes[kind]);
    if (kind == ROOT_STATIC) {
        append_static(names, root);
    } else if (kind == ROOT_THREAD_STATIC || kind == ROOT_CONTEXT_STATIC) {
        append_special(names, kind == ROOT_CONTEXT_STATIC, root);
    } else if (kind == ROOT_RUNTIME) {
        g_autofree char *description = memory_read_string(names->memory, root->owner, TEXT_LIMIT);
        if (description)
            g_string_append_printf(names->name, " %s", description);
    } else if (kind == ROOT_STACK) {
        g_string_append_printf(names->name, " %s",
                               (char *)names->roots->thread_names->pdata[root->owner]);
    }
    return names->name->str;
}
