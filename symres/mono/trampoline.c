/*
 * Mono's stubs come in three sorts (mono/mini/mini-trampolines.c):
 *  - Those that it makes once have a jit info and a name.
 *  - Unbox, static rgctx and IMT stubs have a jit info but no name, so their code must tell.
 *  - The rest are not in the JIT table at all. Most are specific trampolines, which stand in for
 *    something not yet compiled or looked up: each calls the generic trampoline of its kind, which
 *    finds its argument after the call. One kind, the jump trampoline, does get a jit info, and
 *    that passes for its method's own.
 */
#include "symres/mono/trampoline.h"

#include "symres/mono/imt_thunk.h"
#include "symres/mono/names.h"
#include "symres/mono/type_speller.h"
#include "symres/x86/mono_stubs.h"

#include <string.h>

#define GENERIC_PREFIX "generic_trampoline_"

enum {
    MOST_HOPS = 4, /* unbox, rgctx, specific is the longest chain that Mono builds */
    SCAN_WINDOW = 1 << 16,
};

typedef struct {
    MonoRuntime *runtime;
    Memory *memory;
} Process;

/* The first row whose prefix fits applies. The detail is `lead` and the rest of Mono's name. */
static const struct {
    const char *prefix, *kind, *lead;
} named_stubs[] = {
    {GENERIC_PREFIX, "generic", ""},
    {"delegate_invoke_impl_has_target", "delegate", "invoke with target"},
    {"delegate_invoke_impl_target_", "delegate", "invoke static, arguments: "},
    {"delegate_virtual_invoke_imt_m_", "delegate", "invoke interface, imt slot -"},
    {"delegate_virtual_invoke_imt_", "delegate", "invoke generic virtual, slot "},
    {"delegate_virtual_invoke_", "delegate", "invoke virtual, slot "},
    {"rgctx_fetch_trampoline_mrgctx_", "rgctx", "fetch method slot "},
    {"rgctx_fetch_trampoline_rgctx_", "rgctx", "fetch class slot "},
    {"rgctx_fetch_trampoline_", "rgctx", "fetch "},
    {"throw_", "exception", "throw_"},
    {"rethrow_", "exception", "rethrow_"},
    {"llvm_", "exception", "llvm_"},
    {"restore_context", "exception", "restore_context"},
    {"call_filter", "exception", "call_filter"},
    {"handler_block_", "exception", "handler_block_"},
    {"sdb_", "debugger", ""},
    {"gsharedvt_", "gsharedvt", ""},
    {"", "other", ""},
};

char *trampoline_spell(const char *kind, const char *detail)
{
    return g_strconcat("[trampoline ", kind, "]", detail && *detail ? " " : nullptr, detail,
                       nullptr);
}

char *trampoline_spell_named(const char *name)
{
    size_t row = 0;
    while (!g_str_has_prefix(name, named_stubs[row].prefix))
        row++;
    g_autofree char *detail =
        g_strconcat(named_stubs[row].lead, name + strlen(named_stubs[row].prefix), nullptr);
    return trampoline_spell(named_stubs[row].kind, detail);
}

static char *method_name(const Process *process, uint64_t method)
{
    g_autoptr(MonoMethodInfo) info =
        mono_method_describe(process->runtime, process->memory, method);
    return info ? g_steal_pointer(&info->full_name) : nullptr;
}

/* The argument points to an image and a token. */
static char *token_detail(const Process *process, uint64_t argument)
{
    Memory *memory = process->memory;
    const MonoImageInfo *image =
        mono_image_describe(process->runtime, memory, memory_read_u64(memory, argument));
    uint32_t token = memory_read_u32(memory, argument + sizeof(uint64_t));
    return image ? g_strdup_printf("%s token 0x%08x", image->assembly, token) : nullptr;
}

static char *delegate_detail(const Process *process, uint64_t info)
{
    const MonoLayout *layout = mono_runtime_offsets(process->runtime);
    Memory *memory = process->memory;
    g_autofree char *invoke =
        method_name(process, memory_read_u64(memory, info + layout->delegate_info_invoke));
    g_autofree char *method =
        method_name(process, memory_read_u64(memory, info + layout->delegate_info_method));
    return invoke ? g_strconcat(invoke, method ? " for " : nullptr, method, nullptr) : nullptr;
}

static char *vtable_slot_detail([[maybe_unused]] const Process *process, uint64_t argument)
{
    int32_t slot = (int32_t)argument;
    return slot < 0 ? g_strdup_printf("imt slot %d", slot)
                    : g_strdup_printf("vtable slot %d", slot);
}

/* The top bit tells a method's generic context from a class's. */
static char *context_slot_detail([[maybe_unused]] const Process *process, uint64_t argument)
{
    return g_strdup_printf("fill %s slot %d", (int32_t)argument < 0 ? "method" : "class",
                           (int32_t)argument & INT32_MAX);
}

typedef struct {
    const char *generic; /* the name of its generic trampoline, after the prefix */
    const char *kind;
    char *(*detail)(const Process *process, uint64_t argument); /* or nullptr: `generic` itself */
} SpecificKind;

static const SpecificKind specific_kinds[] = {
    {"jit", "specific", method_name},
    {"jump", "jump", method_name},
    {"aot", "specific", token_detail},
    {"aot_plt", "specific", nullptr},
    {"vcall", "specific", vtable_slot_detail},
    {"delegate", "delegate", delegate_detail},
    {"rgctx_lazy_fetch", "rgctx", context_slot_detail},
    {"generic_virtual_remoting", "specific", method_name},
    {"restore_stack_prot", "specific", nullptr},
    {"handler_block_guard", "specific", nullptr},
};

static GHashTable *generic_trampolines(const Process *process)
{
    return mono_runtime_memo(process->runtime, MONO_MEMO_GENERIC_TRAMPOLINES, nullptr);
}

/* Mono's name for a trampoline, or nullptr. Takes note of a generic one: those are never freed. */
static char *read_own_name(const Process *process, const JitInfo *info)
{
    const struct mono_layout *at = mono_runtime_layout(process->runtime);
    char *name = memory_read_name(process->memory, info->trampoline + at->trampoline_name);
    if (!name || !g_str_has_prefix(name, GENERIC_PREFIX))
        return name;
    for (size_t i = 0; i < G_N_ELEMENTS(specific_kinds); i++)
        if (g_str_equal(name + strlen(GENERIC_PREFIX), specific_kinds[i].generic))
            g_hash_table_insert(generic_trampolines(process), GSIZE_TO_POINTER(info->code_start),
                                (void *)&specific_kinds[i]);
    return name;
}

/* nullptr unless `stub` really calls a generic trampoline. */
static const SpecificKind *specific_kind(const Process *process, const Stub *stub)
{
    const void *target = GSIZE_TO_POINTER(stub->target);
    JitInfo info;
    if (!g_hash_table_contains(generic_trampolines(process), target) &&
        mono_runtime_find_code(process->runtime, process->memory, stub->target, &info) &&
        info.trampoline)
        g_free(read_own_name(process, &info));
    return g_hash_table_lookup(generic_trampolines(process), target);
}

/* Reads up to `size` bytes, stopping where the next page is not there. Gives their number. */
static size_t read_code(Memory *memory, uint64_t address, uint8_t *bytes, size_t size)
{
    if (memory_read(memory, address, bytes, size))
        return size;
    size = MIN(size, MEMORY_PAGE_SIZE - address % MEMORY_PAGE_SIZE);
    return memory_read(memory, address, bytes, size) ? size : 0;
}

static bool read_stub(const Process *process, uint64_t address, Stub *stub)
{
    uint8_t bytes[STUB_MOST_SIZE];
    size_t size = read_code(process->memory, address, bytes, sizeof bytes);
    return stub_match(bytes, size, address, stub) &&
           (stub->kind != STUB_SPECIFIC || specific_kind(process, stub));
}

/* The method that a jump to `*target` ends in. nullptr, leaving the last address reached, if
 * unknown.
 */
static char *destination_name(const Process *process, uint64_t *target)
{
    for (unsigned hop = 0; hop < MOST_HOPS; hop++) {
        JitInfo info;
        if (mono_runtime_find_code(process->runtime, process->memory, *target, &info) &&
            info.method)
            return method_name(process, info.method);
        Stub stub;
        if (!read_stub(process, *target, &stub) || stub.kind == STUB_FIXED)
            break;
        if (stub.kind == STUB_SPECIFIC)
            return specific_kind(process, &stub)->detail == method_name
                       ? method_name(process, stub.argument)
                       : nullptr;
        *target = stub.target;
    }
    return nullptr;
}

static Trampoline describe_stub(const Process *process, uint64_t start, const Stub *stub)
{
    static const char *const jumping_kinds[] = {
        [STUB_UNBOX] = "unbox", [STUB_RGCTX] = "rgctx", [STUB_THUNK] = "thunk"};
    Trampoline trampoline = {.start = start, .end = start + stub->size};
    g_autofree char *detail = nullptr;
    if (stub->kind == STUB_FIXED) {
        trampoline.name = trampoline_spell_named(stub->name);
    } else if (stub->kind == STUB_SPECIFIC) {
        const SpecificKind *kind = specific_kind(process, stub);
        detail = kind->detail ? kind->detail(process, stub->argument) : g_strdup(kind->generic);
        trampoline.name = trampoline_spell(kind->kind, detail);
    } else {
        uint64_t target = stub->target;
        detail = destination_name(process, &target);
        trampoline.name = trampoline_spell(jumping_kinds[stub->kind], detail);
        trampoline.unnamed_target = detail ? 0 : target;
    }
    return trampoline;
}

bool trampoline_describe_stub(MonoRuntime *runtime, Memory *memory, uint64_t start,
                              const Stub *stub, Trampoline *trampoline)
{
    const Process process = {runtime, memory};
    if (stub->kind == STUB_SPECIFIC && !specific_kind(&process, stub))
        return false;
    *trampoline = describe_stub(&process, start, stub);
    return true;
}

static Trampoline describe_registered(const Process *process, const JitInfo *info)
{
    Trampoline trampoline = {};
    g_autofree char *name = read_own_name(process, info);
    Stub stub;
    if (name) {
        trampoline.name = trampoline_spell_named(name);
    } else if (read_stub(process, info->code_start, &stub)) {
        trampoline = describe_stub(process, info->code_start, &stub);
    } else {
        g_autofree char *methods = imt_thunk_describe(process->runtime, process->memory, info);
        trampoline.name = trampoline_spell(methods ? "imt" : "other", methods);
    }
    trampoline.start = info->code_start;
    trampoline.end = info->code_start + info->code_size;
    return trampoline;
}

/* Those that have no jit info, unlike unbox and rgctx stubs, whose bytes a method could contain. */
static bool match_unregistered(const Process *process, const uint8_t *bytes, size_t size,
                               uint64_t address, Stub *stub)
{
    return stub_match(bytes, size, address, stub) &&
           (stub->kind == STUB_THUNK || stub->kind == STUB_FIXED ||
            (stub->kind == STUB_SPECIFIC && specific_kind(process, stub)));
}

static bool describe_unregistered(const Process *process, uint64_t pc, Trampoline *trampoline)
{
    uint8_t bytes[2 * STUB_MOST_SIZE];
    uint64_t first = pc - (STUB_MOST_SIZE - 1);
    if (!memory_read(process->memory, first, bytes, 1)) /* the page before may not be there */
        first = pc - MIN(pc % MEMORY_PAGE_SIZE, STUB_MOST_SIZE - 1);
    size_t size = read_code(process->memory, first, bytes, pc - first + STUB_MOST_SIZE);
    for (size_t at = pc - first + 1; at-- > 0;) {
        Stub stub;
        if (at < size && match_unregistered(process, bytes + at, size - at, first + at, &stub) &&
            pc - (first + at) < stub.size) {
            *trampoline = describe_stub(process, first + at, &stub);
            return true;
        }
    }
    return false;
}

/* A compiled method has flags, if only to say where its epilog is. That must do once it has gone.
 */
static bool is_jump_trampoline(const Process *process, const JitInfo *info)
{
    Stub stub;
    return !info->flags && info->code_size <= STUB_MOST_SIZE &&
           (!memory_read_u8(process->memory, info->code_start) ||
            (read_stub(process, info->code_start, &stub) && stub.kind == STUB_SPECIFIC));
}

bool trampoline_describe(MonoRuntime *runtime, Memory *memory, uint64_t pc, const JitInfo *info,
                         Trampoline *trampoline)
{
    const Process process = {runtime, memory};
    if (!info)
        return describe_unregistered(&process, pc, trampoline);
    if (info->trampoline) {
        *trampoline = describe_registered(&process, info);
        return true;
    }
    if (!is_jump_trampoline(&process, info))
        return false;
    g_autofree char *method = method_name(&process, info->method);
    *trampoline = (Trampoline){.start = info->code_start,
                               .end = info->code_start + info->code_size,
                               .name = trampoline_spell("jump", method)};
    return true;
}

void trampoline_scan(MonoRuntime *runtime, Memory *memory, AddressRange code, GArray *stubs)
{
    const Process process = {runtime, memory};
    g_autofree uint8_t *bytes = g_malloc(SCAN_WINDOW + STUB_MOST_SIZE);
    while (code.start < code.end) {
        size_t size = MIN(code.end - code.start, SCAN_WINDOW + STUB_MOST_SIZE), at = 0;
        if (!memory_read(memory, code.start, bytes, size))
            return;
        while (at < MIN(size, SCAN_WINDOW)) {
            Stub stub;
            if (!bytes[at] ||
                !match_unregistered(&process, bytes + at, size - at, code.start + at, &stub)) {
                at++;
                continue;
            }
            AddressRange range = {code.start + at, code.start + at + stub.size};
            g_array_append_val(stubs, range);
            at += stub.size;
        }
        code.start += at;
    }
}
