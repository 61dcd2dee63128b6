/*
 * Everything hangs off three static variables: the root domain, the array of all domains, and
 * the cache of unwind information. The root domain is stored once its JIT table exists, and
 * cleared at shutdown (mono/metadata/domain.c).
 */
#include "symres/mono/runtime.h"

#include "symres/error.h"

enum {
    /* A table that changes under us spoils one look, but not several in a row. */
    VALIDATION_ATTEMPTS = 3,
    MOST_DOMAINS = 4096, /* alive at once */
};

struct MonoRuntime {
    MonoBinary *binary;
    uint64_t bias;
    MonoLayout layout;
    struct mono_globals globals;
    bool valid;
    GHashTable *memos[MONO_MEMOS];
};

MonoRuntime *mono_runtime_new(MonoBinary *binary, uint64_t bias)
{
    const struct mono_globals *in_file = mono_binary_globals(binary);
    MonoRuntime *runtime = g_new0(MonoRuntime, 1);
    runtime->binary = binary;
    runtime->bias = bias;
    runtime->layout = g_array_index(mono_binary_candidates(binary), MonoLayout, 0);
    runtime->globals = (struct mono_globals){
        .domains = in_file->domains + bias,
        .domain_capacity = in_file->domain_capacity + bias,
        .unwind_cache = in_file->unwind_cache ? in_file->unwind_cache + bias : 0,
    };
    return runtime;
}

void mono_runtime_free(MonoRuntime *runtime)
{
    if (runtime)
        mono_runtime_forget(runtime);
    g_free(runtime);
}

MonoBinary *mono_runtime_binary(const MonoRuntime *runtime)
{
    return runtime->binary;
}

uint64_t mono_runtime_bias(const MonoRuntime *runtime)
{
    return runtime->bias;
}

static AddressRange find_statics(const MonoRuntime *runtime)
{
    AddressRange bss;
    if (!elf_file_section(mono_binary_file(runtime->binary), ".bss", &bss))
        return (AddressRange){};
    return (AddressRange){bss.start + runtime->bias, bss.end + runtime->bias};
}

static MonoRuntimeState try_candidates(MonoRuntime *runtime, Memory *memory, const char **reason)
{
    uint64_t root =
        memory_read_u64(memory, mono_binary_root_domain(runtime->binary) + runtime->bias);
    if (!root)
        return MONO_RUNTIME_STARTING;
    if (memory_read_u64(memory, memory_read_u64(memory, runtime->globals.domains)) != root) {
        *reason = "its list of domains does not start with the root domain";
        return MONO_RUNTIME_INVALID;
    }
    const GArray *candidates = mono_binary_candidates(runtime->binary);
    for (guint i = 0; i < candidates->len; i++) {
        LayoutTrial trial = {
            .layout = g_array_index(candidates, MonoLayout, i),
            .root_domain = root,
            .unwind_cache = runtime->globals.unwind_cache,
            .statics = find_statics(runtime),
        };
        const char *fault = nullptr;
        MonoRuntimeState state = layout_trial_run(&trial, memory, &fault);
        if (state == MONO_RUNTIME_VALID) {
            runtime->layout = trial.layout;
            runtime->globals.unwind_cache = trial.unwind_cache;
        }
        if (state != MONO_RUNTIME_INVALID)
            return state;
        if (i == 0)
            *reason = fault;
    }
    return MONO_RUNTIME_INVALID;
}

MonoRuntimeState mono_runtime_validate(MonoRuntime *runtime, Memory *memory, GError **error)
{
    if (runtime->valid)
        return MONO_RUNTIME_VALID;
    const char *reason = nullptr;
    for (unsigned attempt = 0; attempt < VALIDATION_ATTEMPTS; attempt++) {
        MonoRuntimeState state = try_candidates(runtime, memory, &reason);
        runtime->valid = state == MONO_RUNTIME_VALID;
        if (state != MONO_RUNTIME_INVALID)
            return state;
    }
    /* A runtime that is freeing its root domain, or has gone, says nothing against the layout. */
    uint64_t flag = mono_binary_shutting_down(runtime->binary);
    gboolean ending;
    if (flag && (!memory_read(memory, flag + runtime->bias, &ending, sizeof ending) || ending))
        return MONO_RUNTIME_STARTING;
    g_set_error(error, SYMRES_ERROR, 0, "Mono %s in %s is laid out like no known build: %s",
                mono_binary_version(runtime->binary),
                elf_file_path(mono_binary_file(runtime->binary)), reason);
    return MONO_RUNTIME_INVALID;
}

const MonoLayout *mono_runtime_offsets(const MonoRuntime *runtime)
{
    return &runtime->layout;
}

const struct mono_layout *mono_runtime_layout(const MonoRuntime *runtime)
{
    return &runtime->layout.bpf;
}

const struct mono_globals *mono_runtime_globals(const MonoRuntime *runtime)
{
    return &runtime->globals;
}

GArray *mono_runtime_domains(const MonoRuntime *runtime, Memory *memory)
{
    GArray *domains = g_array_new(false, false, sizeof(uint64_t));
    uint16_t capacity = memory_read_u16(memory, runtime->globals.domain_capacity);
    uint64_t slots = memory_read_u64(memory, runtime->globals.domains);
    for (uint32_t id = 0; id < capacity && domains->len < MOST_DOMAINS; id++) {
        uint64_t domain = memory_read_u64(memory, slots + id * sizeof domain);
        if (domain && memory_read_u32(memory, domain + runtime->layout.domain_id) == id)
            g_array_append_val(domains, domain);
    }
    return domains;
}

bool mono_runtime_find_code(const MonoRuntime *runtime, Memory *memory, uint64_t pc, JitInfo *info)
{
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    for (guint i = 0; i < domains->len; i++)
        if (jit_table_find(mono_runtime_offsets(runtime), memory,
                           g_array_index(domains, uint64_t, i), pc, info))
            return true;
    return false;
}

GArray *mono_runtime_list_code(const MonoRuntime *runtime, Memory *memory)
{
    GArray *entries = g_array_new(false, false, sizeof(JitInfo));
    g_autoptr(GArray) domains = mono_runtime_domains(runtime, memory);
    for (guint i = 0; i < domains->len; i++)
        jit_table_list(mono_runtime_offsets(runtime), memory, g_array_index(domains, uint64_t, i),
                       entries);
    return entries;
}

GHashTable *mono_runtime_memo(MonoRuntime *runtime, MonoMemo memo, GDestroyNotify free_value)
{
    bool by_text = memo == MONO_MEMO_PARTIAL_NAMES;
    if (!runtime->memos[memo])
        runtime->memos[memo] = g_hash_table_new_full(
            by_text ? g_str_hash : nullptr, by_text ? g_str_equal : nullptr, nullptr, free_value);
    return runtime->memos[memo];
}

void mono_runtime_forget(MonoRuntime *runtime)
{
    for (size_t i = 0; i < MONO_MEMOS; i++)
        g_clear_pointer(&runtime->memos[i], g_hash_table_unref);
}
