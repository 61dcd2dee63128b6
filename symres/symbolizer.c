#include "symres/symbolizer.h"

#include "symres/mono/aot_stubs.h"

/* Lines cost some four times the size of the DWARF in memory, and Mono's own is 10 MB. */
#define SMALL_DWARF (2 << 20)

struct Symbolizer {
    AddressSpace *space;
    bool all_lines;
    AssemblySet *assemblies;
    PerfMap *perf_map;
    GHashTable *aot_names; /* AotName, by a hash of the image and the place in it */
    char *stub_name;       /* in the last answer */
};

Symbolizer *symbolizer_new(AddressSpace *space, bool all_lines)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->space = space;
    symbolizer->all_lines = all_lines;
    symbolizer->assemblies = assembly_set_new(space);
    symbolizer->aot_names =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)aot_name_free);
    symbolizer->perf_map = perf_map_new(address_space_proc(space));
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    g_free(symbolizer->stub_name);
    g_hash_table_unref(symbolizer->aot_names);
    perf_map_free(symbolizer->perf_map);
    assembly_set_free(symbolizer->assemblies);
    g_free(symbolizer);
}

AssemblySet *symbolizer_assemblies(const Symbolizer *symbolizer)
{
    return symbolizer->assemblies;
}

PerfMap *symbolizer_perf_map(const Symbolizer *symbolizer)
{
    return symbolizer->perf_map;
}

void compiled_code_free(CompiledCode *code)
{
    g_clear_pointer(&code->points, sequence_points_free);
    g_free(code->name);
    g_free(code->module);
    g_free(code->class_name);
    g_free(code->name_space);
    g_free(code);
}

/* Takes the trampoline's name, and adds that of the code in a file that it leads to. */
static char *name_trampoline(Symbolizer *symbolizer, const Trampoline *trampoline)
{
    const CodeRegion *region = address_space_find(symbolizer->space, trampoline->unnamed_target);
    Symbol target[SYMBOL_INLINE_LIMIT] = {};
    if (!region || !region->module)
        return trampoline->name;
    g_autofree char *name = trampoline->name;
    symbolizer_resolve(symbolizer, nullptr, trampoline->unnamed_target, nullptr, target);
    return g_strjoin(" ", name, target[0].name, nullptr);
}

CompiledCode *symbolizer_read_code(Symbolizer *symbolizer, Memory *memory, uint64_t jit_info)
{
    CompiledCode *code = g_new0(CompiledCode, 1);
    MonoRuntime *runtime = address_space_runtime(symbolizer->space, nullptr);
    if (!runtime || !jit_info_read(mono_runtime_offsets(runtime), memory, jit_info, &code->info))
        return code;

    Trampoline trampoline;
    if (trampoline_describe(runtime, memory, code->info.code_start, &code->info, &trampoline)) {
        code->kind = SYMBOL_TRAMPOLINE;
        code->name = name_trampoline(symbolizer, &trampoline);
        return code;
    }
    g_autoptr(MonoMethodInfo) method = mono_method_describe(runtime, memory, code->info.method);
    if (!method)
        return code;
    code->kind = method->wrapper && !method->dynamic ? SYMBOL_WRAPPER : SYMBOL_MANAGED;
    code->name = g_steal_pointer(&method->full_name);
    code->class_name = g_steal_pointer(&method->class_name);
    code->name_space = g_steal_pointer(&method->name_space);
    code->module = method->image ? g_strdup(method->image->assembly) : nullptr;
    code->assembly = assembly_set_add(symbolizer->assemblies, method->image);
    code->token = method->wrapper ? 0 : method->token;
    return code;
}

GPtrArray *symbolizer_list_code(Symbolizer *symbolizer, Memory *memory)
{
    g_autoptr(GArray) entries =
        mono_runtime_list_code(address_space_runtime(symbolizer->space, nullptr), memory);
    GPtrArray *codes = g_ptr_array_new_full(entries->len, (GDestroyNotify)compiled_code_free);
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(codes, symbolizer_read_code(symbolizer, memory,
                                                    g_array_index(entries, JitInfo, i).address));
    return codes;
}

Symbol compiled_code_symbol(const CompiledCode *code)
{
    return (Symbol){.kind = code->kind,
                    .name = code->name,
                    .module = code->module,
                    .class_name = code->class_name,
                    .name_space = code->name_space};
}

static void add_line(Symbolizer *symbolizer, const KnownAssembly *assembly, uint32_t token,
                     Symbol *symbol)
{
    if (!assembly || !token || !symbol->has_il_offset)
        return;
    SourceLines *lines = assembly_set_lines(symbolizer->assemblies, assembly);
    if (lines)
        source_lines_find(lines, token, symbol->il_offset, &symbol->file, &symbol->line);
}

static SequencePoints *read_points(Symbolizer *symbolizer, Memory *memory, const CompiledCode *code)
{
    MonoRuntime *runtime = address_space_runtime(symbolizer->space, nullptr);
    JitInfo now;
    if (!jit_info_read(mono_runtime_offsets(runtime), memory, code->info.address, &now) ||
        now.method != code->info.method || now.code_start != code->info.code_start)
        return nullptr;
    /* Mono rebuilds its table of them as it grows, so cached pages of it may not fit together. */
    SequencePoints *points = sequence_points_read(runtime, memory, &now);
    return points ? points
                  : sequence_points_read(runtime, address_space_memory(symbolizer->space), &now);
}

static Symbol resolve_compiled(Symbolizer *symbolizer, Memory *memory, uint64_t pc,
                               CompiledCode *code)
{
    Symbol symbol = compiled_code_symbol(code);
    if (code->token && !code->points_read) {
        code->points_read = true;
        code->points = read_points(symbolizer, memory, code);
    }
    symbol.has_il_offset =
        code->points &&
        sequence_points_find(code->points, pc - code->info.code_start, &symbol.il_offset);
    add_line(symbolizer, code->assembly, code->token, &symbol);
    return symbol;
}

/* `mono --aot` puts NAME.so beside the assembly NAME. */
static void add_assembly_beside(Symbolizer *symbolizer, const Module *module)
{
    const char *image = elf_file_path(module_file(module));
    if (!g_str_has_suffix(image, ".so"))
        return;
    g_autofree char *path = g_strndup(image, strlen(image) - strlen(".so"));
    assembly_set_add_file(symbolizer->assemblies, path,
                          aot_image_assembly_mvid(module_aot_image(module)));
}

static const AotName *find_aot_name(Symbolizer *symbolizer, Module *module, const AotCode *code)
{
    AotImage *image = module_aot_image(module);
    void *key = GSIZE_TO_POINTER(hash_mix(
        hash_mix((uintptr_t)image, g_str_hash(aot_image_assembly_mvid(image))), code->start));
    AotName *name = g_hash_table_lookup(symbolizer->aot_names, key);
    if (name)
        return name;
    add_assembly_beside(symbolizer, module);
    name = aot_image_describe(image, code, assembly_set_find_metadata, symbolizer->assemblies);
    if (name)
        g_hash_table_insert(symbolizer->aot_names, key, name);
    return name;
}

static bool resolve_aot(Symbolizer *symbolizer, Memory *memory, const CodeRegion *region,
                        uint64_t pc, Symbol *symbol)
{
    AotImage *image = region && region->module ? module_aot_image(region->module) : nullptr;
    AotCode code;
    if (!image || !aot_image_find(image, pc - region->bias, &code))
        return false;
    uint64_t address = pc - region->bias;
    MonoRuntime *runtime = address_space_runtime(symbolizer->space, nullptr);
    Trampoline stub;
    if (runtime && memory &&
        aot_stub_describe(runtime, memory, image, &code, region->bias, &stub)) {
        symbolizer->stub_name = name_trampoline(symbolizer, &stub);
        *symbol = (Symbol){.kind = SYMBOL_TRAMPOLINE, .name = symbolizer->stub_name};
        return true;
    }
    const AotName *name = find_aot_name(symbolizer, region->module, &code);
    if (!name)
        return false;
    *symbol = (Symbol){
        .kind = name->trampoline ? SYMBOL_TRAMPOLINE
                : name->wrapper  ? SYMBOL_WRAPPER
                                 : SYMBOL_MANAGED,
        .name = name->full_name,
        .module = name->assembly ? assembly_name(name->assembly) : aot_image_assembly_name(image),
        .class_name = name->class_name,
        .name_space = name->name_space,
    };
    if (symbol->kind == SYMBOL_MANAGED && name->assembly) {
        symbol->has_il_offset = aot_image_il_offset(image, &code, address, &symbol->il_offset);
        add_line(symbolizer,
                 assembly_set_find(symbolizer->assemblies, nullptr, assembly_mvid(name->assembly)),
                 name->token, symbol);
    }
    return true;
}

static bool has_small_dwarf(const Module *module)
{
    AddressRange dwarf;
    return elf_file_section(module_file(module), ".debug_info", &dwarf) &&
           dwarf.end - dwarf.start <= SMALL_DWARF;
}

static size_t resolve_native(const Symbolizer *symbolizer, Module *module, uint64_t address,
                             Symbol *symbols)
{
    NativeFrame frames[SYMBOL_INLINE_LIMIT] = {};
    size_t count = 1;
    if (symbolizer->all_lines || has_small_dwarf(module))
        count =
            native_symbols_resolve(module_symbols(module), address, frames, SYMBOL_INLINE_LIMIT);
    else
        frames[0].name = native_symbols_name(module_symbols(module), address);
    for (size_t i = 0; i < count; i++)
        symbols[i] = (Symbol){.kind = frames[i].name ? SYMBOL_NATIVE : SYMBOL_UNKNOWN,
                              .name = frames[i].name,
                              .module = module_name(module),
                              .file = frames[i].file,
                              .line = frames[i].line};
    return count;
}

/* Code that is in no file and in no table: one of Mono's stubs, or another runtime's work. */
static Symbol resolve_anonymous(Symbolizer *symbolizer, Memory *memory, uint64_t pc)
{
    MonoRuntime *runtime = address_space_runtime(symbolizer->space, nullptr);
    Trampoline trampoline;
    if (runtime && trampoline_describe(runtime, memory, pc, nullptr, &trampoline)) {
        symbolizer->stub_name = name_trampoline(symbolizer, &trampoline);
        return (Symbol){.kind = SYMBOL_TRAMPOLINE, .name = symbolizer->stub_name};
    }
    const char *name = perf_map_name(symbolizer->perf_map, pc);
    return (Symbol){.kind = name ? SYMBOL_MANAGED : SYMBOL_UNKNOWN, .name = name};
}

size_t symbolizer_resolve(Symbolizer *symbolizer, Memory *memory, uint64_t pc, CompiledCode *code,
                          Symbol symbols[SYMBOL_INLINE_LIMIT])
{
    g_clear_pointer(&symbolizer->stub_name, g_free);
    const CodeRegion *region = address_space_find(symbolizer->space, pc);
    /* The JIT table lists some of an AOT image's trampolines, but only the image names them all. */
    if ((!code || code->kind == SYMBOL_TRAMPOLINE) &&
        resolve_aot(symbolizer, memory, region, pc, symbols))
        return 1;
    if (code) {
        symbols[0] = resolve_compiled(symbolizer, memory, pc, code);
        return 1;
    }
    if (!region || !region->module) {
        symbols[0] = resolve_anonymous(symbolizer, memory, pc);
        return 1;
    }
    return resolve_native(symbolizer, region->module, pc - region->bias, symbols);
}
