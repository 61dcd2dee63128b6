/*
 * Mono stores several facts twice, and a layout is right if it reads the same from both places:
 * a JIT table points back to its domain; a trampoline's record repeats the bounds in its jit info,
 * and holds the unwind bytes that the jit info finds in the unwind cache; a class's type points
 * back to the class; a method's epilog, located from its jit info, ends in a return.
 * The first trampolines are registered before any managed code runs, so the answer comes early.
 */
#include "symres/mono/validation.h"

#include "symres/metadata/type_name.h"
#include "symres/mono/jit_table.h"
#include "symres/x86/mono_code.h"

#include <string.h>

enum {
    SAMPLES = 8,           /* of trampolines, and of methods */
    LEAST_TRAMPOLINES = 2, /* a runtime registers dozens at once as it starts */
    MOST_MISFITS = 2,      /* among the methods */
    ENOUGH_VISITS = 256,
    MOST_VISITS = 1 << 20, /* leaked dynamic methods can lie before all else */
    MOST_ASSEMBLIES = 8192,
    MOST_UNWIND_SIZE = 256,
    MOST_STATICS_SIZE = 8 << 20,
    TABLE_SEARCH_SIZE = 256, /* how far beyond a domain's name its JIT table may be */
    TYPE_SIZE = 16,          /* MonoType */
    MVID_LENGTH = 36,
    HOLES_HEADER_SIZE = 4,  /* MonoTryBlockHoleTableJitInfo */
    HOLE_SIZE = 8,          /* MonoTryBlockHoleJitInfo */
    EPILOG_SIZE_OFFSET = 4, /* in MonoArchEHJitInfo */
};

typedef struct {
    const MonoLayout *layout;
    Memory *memory;
    JitInfo trampolines[SAMPLES], methods[SAMPLES];
    unsigned trampoline_count, method_count, visits;
} Samples;

/* Dynamic methods are freed at any moment, so they prove nothing. */
static bool is_lasting_method(const Samples *samples, const JitInfo *info)
{
    const struct mono_layout *at = &samples->layout->bpf;
    return info->method && info->flags >> at->jit_arch_eh_bit & 1 &&
           !(memory_read_u32(samples->memory, info->method + at->method_flags) >>
                 at->method_dynamic_bit &
             1);
}

/* Under --full-aot, 4.8 registers two trampolines that have no unwind bytes to compare. */
static bool is_unwound_trampoline(const Samples *samples, const JitInfo *info)
{
    uint64_t size = info->trampoline + samples->layout->bpf.trampoline_unwind_size;
    return info->trampoline && memory_read_u32(samples->memory, size);
}

static bool take_sample(const JitInfo *info, void *data)
{
    Samples *samples = data;
    if (samples->trampoline_count < SAMPLES && is_unwound_trampoline(samples, info))
        samples->trampolines[samples->trampoline_count++] = *info;
    else if (samples->method_count < SAMPLES && is_lasting_method(samples, info))
        samples->methods[samples->method_count++] = *info;
    samples->visits++;
    bool enough_methods = samples->method_count == SAMPLES ||
                          (samples->layout->tested && samples->visits > ENOUGH_VISITS);
    return samples->visits < MOST_VISITS &&
           (samples->trampoline_count < SAMPLES || !enough_methods);
}

static bool is_jit_table(const LayoutTrial *trial, Memory *memory, unsigned offset)
{
    const MonoLayout *layout = &trial->layout;
    uint64_t table = memory_read_u64(memory, trial->root_domain + offset);
    return memory_read_u64(memory, table + layout->table_domain) == trial->root_domain &&
           memory_read_u32(memory, table + layout->bpf.table_chunk_count) > 0 &&
           memory_read_u64(memory, table + layout->bpf.table_chunks);
}

/* The table of AOT modules looks the same, but comes second. */
static bool find_jit_table(LayoutTrial *trial, Memory *memory)
{
    MonoLayout *layout = &trial->layout;
    unsigned expected = layout->bpf.domain_jit_table;
    if (is_jit_table(trial, memory, expected) &&
        !is_jit_table(trial, memory, expected - sizeof(uint64_t)))
        return true;
    for (unsigned step = 0; step < TABLE_SEARCH_SIZE; step += sizeof(uint64_t)) {
        unsigned offset = layout->domain_name + step;
        if (is_jit_table(trial, memory, offset)) {
            layout->bpf.domain_jit_table = offset;
            layout->domain_jit_data += offset - expected;
            return true;
        }
    }
    return false;
}

static bool trampolines_fit(const Samples *samples, Memory *memory)
{
    const MonoLayout *layout = samples->layout;
    for (unsigned i = 0; i < samples->trampoline_count; i++) {
        const JitInfo *info = &samples->trampolines[i];
        if (memory_read_u64(memory, info->trampoline + layout->trampoline_code) !=
                info->code_start ||
            memory_read_u32(memory, info->trampoline + layout->trampoline_size) != info->code_size)
            return false;
    }
    return true;
}

static bool cache_holds(const MonoLayout *layout, Memory *memory, uint64_t cache,
                        const JitInfo *trampoline)
{
    const struct mono_layout *at = &layout->bpf;
    uint64_t slot = cache + (uint64_t)trampoline->unwind * at->unwind_cache_stride;
    uint64_t entry = at->unwind_cache_inline ? slot : memory_read_u64(memory, slot);
    uint32_t size = memory_read_u32(memory, entry);
    if (!size || size > MOST_UNWIND_SIZE ||
        size != memory_read_u32(memory, trampoline->trampoline + at->trampoline_unwind_size))
        return false;
    uint64_t ops = at->unwind_cache_inline ? memory_read_u64(memory, entry + sizeof(uint64_t))
                                           : entry + sizeof size;
    uint64_t own_ops = memory_read_u64(memory, trampoline->trampoline + at->trampoline_unwind);
    uint8_t cached[MOST_UNWIND_SIZE], own[MOST_UNWIND_SIZE];
    return memory_read(memory, ops, cached, size) && memory_read(memory, own_ops, own, size) &&
           memcmp(cached, own, size) == 0;
}

static bool is_unwind_cache(const Samples *samples, Memory *memory, uint64_t cache)
{
    for (unsigned i = 0; i < samples->trampoline_count; i++)
        if (!cache_holds(samples->layout, memory, cache, &samples->trampolines[i]))
            return false;
    return true;
}

/* The one static variable that points to the cache, or 0. */
static uint64_t search_unwind_cache(const Samples *samples, Memory *memory, AddressRange statics)
{
    uint64_t start = statics.start & -sizeof(uint64_t), found = 0;
    size_t count = MIN(statics.end - start, MOST_STATICS_SIZE) / sizeof(uint64_t);
    g_autofree uint64_t *words = g_new(uint64_t, count);
    if (!count || !memory_read(memory, start, words, count * sizeof *words))
        return 0;
    for (size_t i = 0; i < count; i++) {
        bool from_malloc = words[i] % (2 * sizeof(uint64_t)) == 0 &&
                           (words[i] < statics.start || words[i] >= statics.end);
        if (!from_malloc || !is_unwind_cache(samples, memory, words[i]))
            continue;
        if (found)
            return 0;
        found = start + i * sizeof *words;
    }
    return found;
}

static bool find_unwind_cache(LayoutTrial *trial, const Samples *samples, Memory *memory)
{
    if (!is_unwind_cache(samples, memory, memory_read_u64(memory, trial->unwind_cache)))
        trial->unwind_cache = search_unwind_cache(samples, memory, trial->statics);
    return trial->unwind_cache;
}

static bool epilog_fits(const MonoLayout *layout, Memory *memory, const JitInfo *info)
{
    const struct mono_layout *at = &layout->bpf;
    uint64_t part = info->address + at->jit_info_size +
                    (info->flags & MONO_JIT_CLAUSE_MASK) * at->jit_clause_size;
    if (info->flags >> at->jit_generic_bit & 1)
        part += at->jit_generic_size;
    if (info->flags >> at->jit_holes_bit & 1)
        part += HOLES_HEADER_SIZE + memory_read_u16(memory, part) * HOLE_SIZE;
    uint32_t size = memory_read_u32(memory, part + EPILOG_SIZE_OFFSET);
    return size && size <= info->code_size &&
           mono_code_is_epilog(memory, info->code_start + info->code_size - size, size);
}

static bool class_fits(const MonoLayout *layout, Memory *memory, uint64_t klass)
{
    uint64_t type = klass + layout->class_type;
    uint8_t kind = memory_read_u8(memory, type + layout->type_kind);
    if ((kind == ELEMENT_CLASS || kind == ELEMENT_VALUETYPE) &&
        memory_read_u64(memory, type + layout->type_data) != klass)
        return false;
    /* Just before its own type, a class holds the type of a reference to it. */
    if (memory_read_u8(memory, type - TYPE_SIZE + layout->type_flags) !=
        1 << layout->type_by_ref_bit)
        return false;
    g_autofree char *name = memory_read_name(memory, klass + layout->bpf.class_name);
    g_autofree char *name_space = memory_read_name(memory, klass + layout->bpf.class_namespace);
    return kind && kind <= ELEMENT_MVAR && name && name_space;
}

static bool method_fits(const MonoLayout *layout, Memory *memory, const JitInfo *info)
{
    g_autofree char *name = memory_read_name(memory, info->method + layout->bpf.method_name);
    uint64_t klass = memory_read_u64(memory, info->method + layout->bpf.method_class);
    return name && class_fits(layout, memory, klass) && epilog_fits(layout, memory, info);
}

/* A method that ends in a tail call or a throw may have no return, so not every one need fit. */
static bool methods_fit(const Samples *samples, Memory *memory)
{
    unsigned misfits = 0;
    for (unsigned i = 0; i < samples->method_count; i++)
        misfits += !method_fits(samples->layout, memory, &samples->methods[i]);
    return misfits <= MOST_MISFITS;
}

/* The domain's list may start with any assembly, but one of them was read from a file. */
static bool images_fit(const LayoutTrial *trial, Memory *memory)
{
    const MonoLayout *layout = &trial->layout;
    uint64_t link = memory_read_u64(memory, trial->root_domain + layout->domain_assemblies);
    for (unsigned i = 0; link && i < MOST_ASSEMBLIES; i++) {
        uint64_t assembly = memory_read_u64(memory, link);
        uint64_t image = memory_read_u64(memory, assembly + layout->assembly_image);
        g_autofree char *mvid = memory_read_name(memory, image + layout->image_mvid);
        g_autofree char *name = memory_read_name(memory, image + layout->image_assembly_name);
        uint16_t magic =
            memory_read_u16(memory, memory_read_u64(memory, image + layout->image_data));
        if (name && mvid && strlen(mvid) == MVID_LENGTH && memcmp(&magic, "MZ", sizeof magic) == 0)
            return true;
        link = memory_read_u64(memory, link + sizeof(uint64_t));
    }
    return false;
}

static MonoRuntimeState invalid(const char **reason, const char *text)
{
    *reason = text;
    return MONO_RUNTIME_INVALID;
}

MonoRuntimeState layout_trial_run(LayoutTrial *trial, Memory *memory, const char **reason)
{
    if (!find_jit_table(trial, memory))
        return invalid(reason, "its root domain has no JIT table where expected");
    Samples samples = {.layout = &trial->layout, .memory = memory};
    jit_table_visit(samples.layout, memory, trial->root_domain, take_sample, &samples);
    if (samples.trampoline_count < LEAST_TRAMPOLINES)
        return samples.visits < 2 * SAMPLES ? MONO_RUNTIME_STARTING
                                            : invalid(reason, "its JIT table has no trampolines");
    if (!trampolines_fit(&samples, memory))
        return invalid(reason, "its trampolines disagree with its JIT table");
    /* Corlib joins the domain's list only after some of its methods have run. */
    bool before_corlib =
        trial->layout.tested &&
        !memory_read_u64(memory, trial->root_domain + trial->layout.domain_assemblies);
    if (!before_corlib && !images_fit(trial, memory))
        return invalid(reason, "its assemblies cannot be read");
    if (!methods_fit(&samples, memory))
        return invalid(reason, "its compiled methods cannot be read");
    if (!trial->layout.tested && samples.method_count < SAMPLES)
        return MONO_RUNTIME_STARTING;
    if (!find_unwind_cache(trial, &samples, memory))
        return invalid(reason, "its unwind information cannot be found");
    return MONO_RUNTIME_VALID;
}
