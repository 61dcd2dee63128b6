/*
 * The sites lie in the middle of functions. What they need is there all the same, because it is
 * used after a call, and so the compiler keeps it in a register that calls preserve.
 */
#include "symres/x86/allocator_code.h"

#include "symres/eh_frame.h"
#include "symres/x86/decode.h"

enum {
    WORD_SIZE = 8,
    MOST_ENTRY_STEPS = 8,
    /* SgenThreadInfo starts with a MonoThreadInfo, which is far larger than this. */
    LEAST_TLAB_OFFSET = 256,
    MOST_NEIGHBOURS = 10, /* the functions that follow sgen_try_alloc_obj_nolock in its file */
    FUNCTION_ALIGNMENT = 16,
    BDWGC_LEAST_LARGE = 2048, /* MAXOBJBYTES */
    BDWGC_GRANULE = 16,       /* GRANULE_BYTES */
};

static const char VECTOR_MALLOC[] = "GC_gcj_vector_malloc"; /* only in Unity's fork of bdwgc */

static struct probe_argument in_register(uint8_t reg, int64_t offset)
{
    return (struct probe_argument){offset, PROBE_ARGUMENT_REGISTER, reg, WORD_SIZE};
}

static bool is_register(const X86Operand *operand, uint8_t reg)
{
    return operand->kind == X86_OPERAND_REGISTER && operand->reg == reg;
}

static bool is_call(const X86Instruction *at)
{
    return at->operation == X86_CALL && at->operands[0].kind == X86_OPERAND_IMMEDIATE;
}

static bool is_emulated(const X86Instruction *at)
{
    return (at->operation == X86_PUSH && at->operands[0].kind == X86_OPERAND_REGISTER) ||
           (is_call(at) && !at->through_got) || at->operation == X86_JUMP_IF_ZERO ||
           at->operation == X86_JUMP_IF_NOT_ZERO || at->operation == X86_JUMP_IF_OTHER;
}

bool x86_find_entry(ElfFile *file, uint64_t function, uint32_t needed, uint64_t *address)
{
    X86Instruction at = {.address = function};
    for (int step = 0; step < MOST_ENTRY_STEPS; step++) {
        if (!x86_decode_one(file, at.address + at.size, &at))
            return false;
        *address = at.address;
        if (is_emulated(&at))
            return true;
        if (at.written & needed || at.operation == X86_JUMP || at.operation == X86_RETURN)
            return false;
    }
    return false;
}

bool x86_add_entry_site(ElfFile *file, uint64_t function, enum alloc_role role, AllocSites *found)
{
    AllocSite site = {.role = role};
    site.probe.arguments[ALLOC_ARGUMENT_VTABLE] = in_register(CPU_RDI, 0);
    site.probe.arguments[ALLOC_ARGUMENT_SIZE] = in_register(CPU_RSI, 0);
    if (!x86_find_entry(file, function, 1 << CPU_RDI | 1 << CPU_RSI, &site.probe.address))
        return false;
    g_array_append_val(found->sites, site);
    return true;
}

/* ---- SGen ---- */

/* The first field of the thread's info that is loaded is tlab_next. */
static const X86Operand *find_tlab_next(const GArray *code)
{
    for (guint i = 0; i < code->len; i++) {
        const X86Operand *from = &x86_at(code, i)->operands[1];
        if (x86_at(code, i)->operation == X86_MOVE && from->kind == X86_OPERAND_MEMORY &&
            from->size == WORD_SIZE && from->value >= LEAST_TLAB_OFFSET)
            return from->value < UINT16_MAX && x86_is_steady(code, from->reg) ? from : nullptr;
    }
    return nullptr;
}

/* Whether the result of the call at `index` is tested as a pointer at once. */
static bool gives_pointer(const GArray *code, guint index)
{
    if (index + 2 >= code->len || !is_call(x86_at(code, index)))
        return false;
    const X86Instruction *next = x86_at(code, index + 1);
    next += next->operation == X86_MOVE;
    return next->operation == X86_TEST && next->operands[0].size == WORD_SIZE;
}

/* The global of a function that consists of one `operation` and a return, or 0. */
static uint64_t sole_global(ElfFile *file, uint64_t function, X86Operation operation)
{
    X86Instruction at, next;
    if (!x86_decode_one(file, function, &at) ||
        (at.operation == X86_NOP && !x86_decode_one(file, function + at.size, &at)) ||
        !x86_decode_one(file, at.address + at.size, &next))
        return 0;
    const X86Operand *global = x86_operand(&at, X86_OPERAND_GLOBAL);
    return global && at.operation == operation && next.operation == X86_RETURN ? global->value : 0;
}

static bool uses_field(const GArray *code, int64_t offset)
{
    for (guint i = 0; i < code->len; i++) {
        const X86Operand *field = x86_operand(x86_at(code, i), X86_OPERAND_MEMORY);
        if (field && field->value == offset)
            return true;
    }
    return false;
}

/* sgen_clear_tlabs starts by calling mono_thread_info_list_head, and a little further on in the
 * file is sgen_increment_bytes_allocated_detached. */
static void find_sgen_counters(ElfFile *file, AddressRange function, AllocSites *found)
{
    uint64_t list = 0, detached = 0;
    for (int i = 0; i < MOST_NEIGHBOURS && !detached; i++) {
        uint64_t next = (function.end + FUNCTION_ALIGNMENT - 1) & -(uint64_t)FUNCTION_ALIGNMENT;
        if (!eh_frame_function(file, next, &function))
            return;
        if (list) {
            detached = sole_global(file, function.start, X86_ADD);
            continue;
        }
        g_autoptr(GArray) code = x86_decode(file, function);
        g_autoptr(GArray) callees = x86_callees(code);
        if (callees->len > 0 && uses_field(code, found->tlab_next))
            list = sole_global(file, g_array_index(callees, uint64_t, 0), X86_LEA);
    }
    found->thread_list = detached ? list : 0;
    found->detached_bytes = detached;
}

/*
 * Two functions give it memory: sgen_nursery_alloc(size), and sgen_nursery_alloc_range(wanted,
 * size, &got) for a new buffer. Objects that fit in the buffer pass neither call.
 */
bool x86_read_sgen_allocator(ElfFile *file, uint64_t address, AllocSites *found)
{
    AddressRange function;
    if (!eh_frame_function(file, address, &function))
        return false;
    g_autoptr(GArray) code = x86_decode(file, function);
    const X86Operand *next = find_tlab_next(code);
    uint8_t vtable = x86_argument_keeper(code);
    if (!next || vtable == X86_NO_REGISTER)
        return false;
    unsigned refills = 0, others = 0;
    for (guint i = 0; i < code->len; i++) {
        if (!gives_pointer(code, i))
            continue;
        bool refill = x86_origin(code, i, CPU_RDX) == CPU_RSP;
        AllocSite site = {.probe.address = x86_at(code, i)->address,
                          .role = refill ? ALLOC_ROLE_TLAB : ALLOC_ROLE_NURSERY};
        site.probe.arguments[ALLOC_ARGUMENT_SIZE] = in_register(refill ? CPU_RSI : CPU_RDI, 0);
        site.probe.arguments[ALLOC_ARGUMENT_CURSOR] = in_register(next->reg, next->value);
        site.probe.arguments[ALLOC_ARGUMENT_VTABLE] = in_register(vtable, 0);
        g_array_append_val(found->sites, site);
        *(refill ? &refills : &others) += 1;
    }
    found->tlab_next = next->value;
    find_sgen_counters(file, function, found);
    /* The source has two of the others, which a compiler may merge. */
    return refills == 1 && (others == 1 || others == 2);
}

/* ---- Boehm ---- */

/* libgc is not told the vtable, so it is read from the registers in which the callers keep it. */
typedef struct {
    uint8_t registers[PROBE_ARGUMENTS - ALLOC_ARGUMENT_VTABLE];
    size_t count;
} Keepers;

static bool find_callers(ElfFile *file, const GArray *allocators, Keepers *keepers,
                         AllocSites *found)
{
    if (allocators->len > ALLOC_CALLERS)
        return false;
    for (guint i = 0; i < allocators->len; i++) {
        AddressRange function = g_array_index(allocators, AddressRange, i);
        g_autoptr(GArray) code = x86_decode(file, function);
        uint8_t keeper = x86_argument_keeper(code);
        size_t n = 0;
        while (n < keepers->count && keepers->registers[n] != keeper)
            n++;
        if (keeper == X86_NO_REGISTER || n == G_N_ELEMENTS(keepers->registers))
            return false;
        keepers->registers[n] = keeper;
        keepers->count = MAX(keepers->count, n + 1);
        found->callers[i] =
            (struct alloc_caller){function.start, function.end, ALLOC_ARGUMENT_VTABLE + n};
    }
    return true;
}

/*
 * Adds a site in `code`, with the caller's registers wherever the function has saved them. Each
 * role must have its sites added in the same order of the kinds of lists.
 */
static bool add_boehm_site(ElfFile *file, const GArray *code, AllocSite site,
                           const Keepers *keepers, AllocSites *found)
{
    uint64_t end;
    struct unwind_rule rule = eh_frame_rule(file, site.probe.address, &end);
    if (rule.kind != UNWIND_REGISTER || rule.cfa_register != REG_SP ||
        rule.cfa_offset < WORD_SIZE || rule.cfa_offset > UINT16_MAX)
        return false;
    site.return_offset = rule.cfa_offset - WORD_SIZE;
    for (guint i = 0; i < found->sites->len; i++)
        site.lists += g_array_index(found->sites, AllocSite, i).role == site.role;
    for (size_t n = 0; n < keepers->count; n++) {
        struct probe_argument *vtable = &site.probe.arguments[ALLOC_ARGUMENT_VTABLE + n];
        *vtable = in_register(keepers->registers[n], 0);
        int64_t slot = site.return_offset;
        for (guint i = 0; i < code->len && x86_at(code, i)->address < site.probe.address; i++) {
            if (x86_at(code, i)->operation != X86_PUSH)
                continue;
            slot -= WORD_SIZE;
            if (is_register(&x86_at(code, i)->operands[0], keepers->registers[n]))
                *vtable = (struct probe_argument){slot, PROBE_ARGUMENT_MEMORY, REG_SP, WORD_SIZE};
        }
    }
    g_array_append_val(found->sites, site);
    return true;
}

/* The branch on whether the list that `list` points to is empty, if that begins at `at`. */
static const X86Instruction *find_list_test(const X86Instruction *at, uint8_t list)
{
    if (at->operation == X86_COMPARE && at->operands[0].reg == list)
        return &at[1];
    bool loads = at->operation == X86_MOVE && at->operands[1].reg == list;
    return loads && at[1].operation == X86_TEST ? &at[2] : nullptr;
}

/* The test for a full heap, after GC_generic_malloc_many(size, kind, &list) has filled a list. */
static bool add_free_list_site(ElfFile *file, const char *name, const Keepers *keepers,
                               AllocSites *found)
{
    AddressRange fill;
    g_autoptr(GArray) code = x86_decode_export(file, name);
    if (!elf_file_export(file, "GC_generic_malloc_many", &fill))
        return false;
    for (guint i = 0; i + 3 < code->len; i++) {
        const X86Instruction *call = x86_at(code, i);
        if (!is_call(call) || (uint64_t)call->operands[0].value != fill.start)
            continue;
        uint8_t size = x86_argument_keeper(code), list = x86_origin(code, i, CPU_RDX);
        const X86Instruction *branch = find_list_test(call + 1, list);
        if (!branch || !is_emulated(branch))
            return false;
        AllocSite site = {.probe.address = branch->address, .role = ALLOC_ROLE_FREE_LIST};
        site.probe.arguments[ALLOC_ARGUMENT_SIZE] = in_register(size, 0);
        site.probe.arguments[ALLOC_ARGUMENT_CURSOR] = in_register(list, 0);
        return size != X86_NO_REGISTER && X86_PRESERVED >> list & 1 &&
               add_boehm_site(file, code, site, keepers, found);
    }
    return false;
}

/* The thread-local allocator jumps here, so the frame is as if its caller had called. */
static bool add_shared_site(ElfFile *file, const char *name, enum alloc_role role,
                            const Keepers *keepers, AllocSites *found)
{
    g_autoptr(GArray) code = x86_decode_export(file, name);
    AllocSite site = {.role = role};
    site.probe.arguments[ALLOC_ARGUMENT_SIZE] = in_register(CPU_RDI, 0);
    return code->len > 0 &&
           x86_find_entry(file, x86_at(code, 0)->address, 1 << CPU_RDI, &site.probe.address) &&
           add_boehm_site(file, code, site, keepers, found);
}

/* The counters and the size map are fields of GC_arrays. `found` comes with its units. */
static bool find_boehm_counters(ElfFile *file, const char *size_map_user, BoehmCounters found,
                                BoehmCounters *counters)
{
    AddressRange arrays;
    if (!elf_file_export(file, "GC_arrays", &arrays))
        return false;
    g_autoptr(GArray) total = x86_decode_export(file, "GC_get_total_bytes");
    size_t count = 0;
    for (guint i = 0; i < total->len && count < G_N_ELEMENTS(found.allocated); i++) {
        const X86Operand *field = x86_operand(x86_at(total, i), X86_OPERAND_MEMORY);
        if (field)
            found.allocated[count++] = arrays.start + field->value;
    }
    g_autoptr(GArray) user = x86_decode_export(file, size_map_user);
    for (guint i = 0; i < user->len && !found.size_map; i++) {
        const X86Operand *entry = x86_operand(x86_at(user, i), X86_OPERAND_MEMORY);
        if (entry && entry->index == CPU_RDI && entry->scale >= sizeof(uint32_t)) {
            found.size_map = arrays.start + entry->value;
            found.size_map_entry = entry->scale;
        }
    }
    if (count < G_N_ELEMENTS(found.allocated) || !found.size_map)
        return false;
    *counters = found;
    return true;
}

bool x86_read_boehm_allocator(ElfFile *file, const GArray *allocators, AllocSites *found)
{
    static const char *const kinds[][2] = {{"GC_local_malloc", "GC_malloc"},
                                           {"GC_local_malloc_atomic", "GC_malloc_atomic"},
                                           {"GC_local_gcj_malloc", "GC_gcj_malloc"}};
    Keepers keepers = {};
    if (!find_callers(file, allocators, &keepers, found))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!add_free_list_site(file, kinds[i][0], &keepers, found) ||
            !add_shared_site(file, kinds[i][1], ALLOC_ROLE_SHARED, &keepers, found))
            return false;
    const BoehmCounters units = {.allocated_unit = WORD_SIZE, .size_map_unit = WORD_SIZE};
    return find_boehm_counters(file, "GC_malloc", units, &found->boehm);
}

/* A `ja` alone, since a compiler could as well make the small case the one that jumps. */
static bool jumps_if_above(ElfFile *file, const X86Instruction *at)
{
    static const uint8_t opcode[] = {0x0f, 0x87};
    const uint8_t *bytes = elf_file_bytes(file, at->address, sizeof opcode);
    return bytes && memcmp(bytes, opcode, sizeof opcode) == 0;
}

/* The branch that SMALL_OBJ takes for a large size. Callers reach these functions by jumps. */
static bool add_large_site(ElfFile *file, const char *name, const Keepers *keepers,
                           AllocSites *found)
{
    g_autoptr(GArray) code = x86_decode_export(file, name);
    AllocSite site = {.role = ALLOC_ROLE_SHARED};
    site.probe.arguments[ALLOC_ARGUMENT_SIZE] = in_register(CPU_RDI, 0);
    for (guint i = 0; i + 1 < code->len && !(x86_at(code, i)->written >> CPU_RDI & 1); i++) {
        const X86Instruction *at = x86_at(code, i);
        if (at->operation == X86_COMPARE && is_register(&at->operands[0], CPU_RDI) &&
            at->operands[1].value == BDWGC_LEAST_LARGE - 1)
            return jumps_if_above(file, &at[1]) &&
                   x86_find_entry(file, at[1].operands[0].value, 1 << CPU_RDI,
                                  &site.probe.address) &&
                   add_boehm_site(file, code, site, keepers, found);
    }
    return false;
}

static bool add_middle_site(ElfFile *file, const char *name, const Keepers *keepers,
                            AllocSites *found)
{
    return add_shared_site(file, name, ALLOC_ROLE_MIDDLE, keepers, found);
}

/* Calls `add` for each function that takes objects from the lists that all threads share. */
static bool add_to_global_allocators(ElfFile *file, typeof(add_large_site) *add,
                                     const Keepers *keepers, AllocSites *found)
{
    AddressRange vector;
    return add(file, "GC_malloc_kind_global", keepers, found) &&
           add(file, "GC_core_gcj_malloc", keepers, found) &&
           (!elf_file_export(file, VECTOR_MALLOC, &vector) ||
            add(file, VECTOR_MALLOC, keepers, found));
}

bool x86_read_bdwgc_allocator(ElfFile *file, const GArray *allocators, AllocSites *found)
{
    const BoehmCounters units = {
        .allocated_unit = 1, .size_map_unit = BDWGC_GRANULE, .rounds_lists = true};
    find_boehm_counters(file, "GC_get_size_map_at", units, &found->boehm);
    Keepers keepers = {};
    guint sound = 0;
    if (find_callers(file, allocators, &keepers, found) &&
        add_to_global_allocators(file, add_large_site, &keepers, found)) {
        found->least_shared = BDWGC_LEAST_LARGE;
        sound = found->sites->len;
        if (add_to_global_allocators(file, add_middle_site, &keepers, found) &&
            add_free_list_site(file, "GC_malloc_kind", &keepers, found) &&
            add_free_list_site(file, "GC_gcj_malloc", &keepers, found))
            return true;
    }
    g_array_set_size(found->sites, sound);
    return false;
}
