/*
 * SGen exports none of its variables, but each is used by code that an export leads to. For each
 * one we walk the calls from a known function, to a small depth, and take the first variable that
 * has the right shape in the process. So neither inlining nor the order of a function's
 * instructions matters, and memory that merely looks right is never considered.
 */
#include "symres/mono/heap/globals.h"

#include "symres/eh_frame.h"
#include "symres/error.h"
#include "symres/mono/heap/array_list.h"
#include "symres/mono/heap/layout.h"
#include "symres/x86/search.h"

enum {
    FUNCTION_LIMIT = 2000, /* decoded on the way to one variable */
    SMALLEST_NURSERY = 1 << 16,
};

typedef struct {
    ElfFile *file;
    uint64_t bias;
    Memory *memory;
    AddressRange data, bss;
    uint64_t other; /* a variable found before, which a test may compare with */
} Search;

/* `uses` holds all the variables of the function that uses `variable`. */
typedef bool (*Test)(const Search *search, uint64_t variable, const GArray *uses);

static Search search_new(const MonoBinary *binary, uint64_t bias, Memory *memory)
{
    Search search = {.file = mono_binary_file(binary), .bias = bias, .memory = memory};
    elf_file_section(search.file, ".data", &search.data);
    elf_file_section(search.file, ".bss", &search.bss);
    return search;
}

static GArray *variables_of(const Search *search, const GArray *code)
{
    GArray *variables = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < code->len; i++) {
        const X86Operand *operand = x86_operand(x86_at(code, i), X86_OPERAND_GLOBAL);
        /* Code that is not position-independent gives addresses as constants. */
        if (!operand && !search->bias)
            operand = x86_operand(x86_at(code, i), X86_OPERAND_IMMEDIATE);
        if (operand && (address_range_holds(search->data, operand->value) ||
                        address_range_holds(search->bss, operand->value)))
            g_array_append_val(variables, (uint64_t){operand->value + search->bias});
    }
    return variables;
}

static uint64_t walk(const Search *search, uint64_t function, unsigned depth, Test test,
                     GHashTable *seen)
{
    if (g_hash_table_size(seen) > FUNCTION_LIMIT ||
        !g_hash_table_add(seen, GSIZE_TO_POINTER(function << 2 | depth)))
        return 0;
    g_autoptr(GArray) code = x86_decode_function(search->file, function);
    g_autoptr(GArray) uses = variables_of(search, code);
    for (guint i = 0; i < uses->len; i++)
        if (test(search, g_array_index(uses, uint64_t, i), uses))
            return g_array_index(uses, uint64_t, i);

    g_autoptr(GArray) callees = x86_callees(code);
    uint64_t found = 0;
    for (guint i = 0; depth && !found && i < callees->len; i++)
        found = walk(search, g_array_index(callees, uint64_t, i), depth - 1, test, seen);
    return found;
}

/* `function` is an address in the file, and `depth` at most 3. */
static uint64_t find_from(const Search *search, uint64_t function, unsigned depth, Test test)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    return walk(search, function, depth, test, seen);
}

static uint64_t export_address(const Search *search, const char *name)
{
    AddressRange range;
    return elf_file_export(search->file, name, &range) ? range.start : 0;
}

static uint64_t find(const Search *search, const char *export, unsigned depth, Test test)
{
    return find_from(search, export_address(search, export), depth, test);
}

/* The function that `variable` points to, as an address in the file; or 0. */
static uint64_t function_in(const Search *search, uint64_t variable)
{
    uint64_t address = memory_read_u64(search->memory, variable) - search->bias;
    AddressRange range;
    return eh_frame_function(search->file, address, &range) && range.start == address ? address : 0;
}

/* ---- What each variable looks like ---- */

#define TEST(name)                                                                                 \
    static bool name([[maybe_unused]] const Search *search, [[maybe_unused]] uint64_t variable,    \
                     [[maybe_unused]] const GArray *uses)

TEST(is_any)
{
    return true;
}

TEST(is_other)
{
    return variable == search->other;
}

TEST(is_function_pointer)
{
    return function_in(search, variable);
}

/* The one variable that both measuring the heap and registering a root use. */
TEST(is_lock)
{
    Search second = *search;
    second.other = variable;
    return find(&second, "mono_gc_register_root", 2, is_other);
}

TEST(is_nursery)
{
    uint64_t section = memory_read_u64(search->memory, variable);
    uint64_t start = memory_read_u64(search->memory, section);
    uint64_t size = memory_read_u64(search->memory, section + WORD) - start;
    return start && size >= SMALLEST_NURSERY && !(size & (size - 1)) && start % size == 0;
}

static bool is_among(const GArray *uses, uint64_t variable)
{
    for (guint i = 0; i < uses->len; i++)
        if (g_array_index(uses, uint64_t, i) == variable)
            return true;
    return false;
}

/* An array list that the function goes through. */
TEST(is_list)
{
    return is_among(uses, variable + LIST_CAPACITY) && is_among(uses, variable + LIST_LENGTH) &&
           array_list_is_sound(search->memory, variable);
}

/* The only array list with no callbacks. */
TEST(is_descriptor_list)
{
    uint64_t callbacks[3];
    return is_list(search, variable, uses) &&
           memory_read(search->memory, variable + LIST_CALLBACKS, callbacks, sizeof callbacks) &&
           !(callbacks[0] | callbacks[1] | callbacks[2]);
}

TEST(is_block_count)
{
    return variable != search->other && memory_read_u64(search->memory, variable) <= UINT32_MAX;
}

TEST(is_root_tables)
{
    for (size_t i = 0; i < ROOT_TABLES; i++)
        if (memory_read_u64(search->memory, variable + i * ROOT_TABLE_SIZE +
                                                ROOT_TABLE_RECORD_SIZE) != ROOT_RECORD_SIZE)
            return false;
    return true;
}

TEST(is_handle_tables)
{
    for (size_t type = 0; type <= HANDLE_TYPE_PINNED; type++) {
        uint64_t table = variable + type * HANDLES_SIZE;
        if (memory_read_u8(search->memory, table + HANDLES_TYPE) != type ||
            !array_list_is_sound(search->memory, table))
            return false;
    }
    return true;
}

/* A queue starts with its memory type set, unlike the flags that are tested beside it. */
TEST(is_queue)
{
    uint64_t queue[3]; /* data, size, length */
    return variable != search->other &&
           address_range_holds(search->data, variable - search->bias) &&
           memory_read(search->memory, variable, queue, sizeof queue) && queue[2] <= queue[1] &&
           !queue[0] == !queue[1];
}

/* ---- The routes ---- */

/* The first or last function that `function` calls which uses any variable. */
static uint64_t outer_callee(const Search *search, uint64_t function, bool last)
{
    g_autoptr(GArray) code = x86_decode_function(search->file, function);
    g_autoptr(GArray) callees = x86_callees(code);
    for (guint i = 0; i < callees->len; i++) {
        uint64_t callee = g_array_index(callees, uint64_t, last ? callees->len - 1 - i : i);
        if (find_from(search, callee, 0, is_any))
            return callee;
    }
    return 0;
}

/* mono_gc_walk_heap first clears the nursery's fragments, and last visits the large objects. */
static void find_walked(const Search *search, SgenGlobals *globals)
{
    uint64_t export = export_address(search, "mono_gc_walk_heap");
    globals->fragments = find_from(search, outer_callee(search, export, false), 0, is_any);
    uint64_t visit = outer_callee(search, export, true);
    uint64_t array = find_from(search, visit, 0, is_list);
    globals->large_objects = array ? array : find_from(search, visit, 0, is_any);
    globals->large_objects_in_array = array;
}

/* The major collector is reached only through its table of functions. */
static void find_major(Search *search, SgenGlobals *globals)
{
    uint64_t slot = find(search, "mono_gc_get_used_size", 1, is_function_pointer);
    globals->blocks = find_from(search, function_in(search, slot), 0, is_list);
    globals->sweep_state = search->other =
        find_from(search, function_in(search, slot + COLLECTOR_HAVE_SWEPT), 0, is_any);
    globals->empty_block_count = find_from(
        search, function_in(search, slot + COLLECTOR_FREE_SWEPT_BLOCKS), 0, is_block_count);
}

static uint64_t find_root_markers(const Search *search)
{
    g_autoptr(GArray) users =
        x86_find_string_users(search->file, "user_descriptors_next < MAX_USER_DESCRIPTORS");
    uint64_t found = 0;
    for (guint i = 0; i < users->len && !found; i++)
        found =
            find_from(search, g_array_index(users, AddressRange, i).start, 0, is_function_pointer);
    return found;
}

static const char *first_missing(const SgenGlobals *globals)
{
    const struct {
        uint64_t address;
        const char *what;
    } needs[] = {
        {globals->lock, "lock"},
        {globals->nursery, "nursery"},
        {globals->blocks, "major heap"},
        {globals->sweep_state, "sweep state"},
        {globals->empty_block_count, "empty blocks"},
        {globals->large_objects, "large objects"},
        {globals->fragments, "nursery fragments"},
        {globals->roots, "roots"},
        {globals->handles, "GC handles"},
        {globals->finalizer_queues[1], "finalizer queues"},
        {globals->complex_descriptors, "object descriptors"},
        {globals->root_markers, "root markers"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (!needs[i].address)
            return needs[i].what;
    return nullptr;
}

bool sgen_globals_find(const MonoBinary *binary, uint64_t bias, Memory *memory,
                       SgenGlobals *globals, GError **error)
{
    Search search = search_new(binary, bias, memory);
    *globals = (SgenGlobals){
        .lock = find(&search, "mono_gc_get_used_size", 2, is_lock),
        .nursery = find(&search, "mono_gc_get_used_size", 1, is_nursery),
    };
    find_major(&search, globals);
    find_walked(&search, globals);
    globals->roots = find(&search, "mono_gc_register_root", 1, is_root_tables);
    globals->handles = find(&search, "mono_gchandle_get_target", 2, is_handle_tables);
    globals->complex_descriptors = find(&search, "mono_domain_create", 2, is_descriptor_list);
    globals->root_markers = find_root_markers(&search);
    for (size_t i = 0; i < G_N_ELEMENTS(globals->finalizer_queues); i++)
        globals->finalizer_queues[i] = search.other =
            find(&search, "mono_gc_pending_finalizers", 1, is_queue);
    const char *missing = first_missing(globals);
    return !missing || collector_fail_to_find(binary, missing, error);
}

uint64_t collector_first_variable(const MonoBinary *binary, uint64_t bias, uint64_t address)
{
    Search search = search_new(binary, bias, nullptr);
    return find_from(&search, address - bias, 1, is_any);
}

bool collector_fail_to_find(const MonoBinary *binary, const char *what, GError **error)
{
    return symres_fail(error,
                       "cannot find the collector's %s in %s (Mono %s), so `heap` does not work on "
                       "this build; `record -e alloc` may",
                       what, elf_file_path(mono_binary_file(binary)), mono_binary_version(binary));
}
