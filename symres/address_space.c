#include "symres/address_space.h"

#include "symres/error.h"

#include <elf.h>
#include <string.h>

struct AddressSpace {
    Proc *proc;
    Memory *memory;
    ModuleCache *modules, *own_modules;
    GArray *regions; /* of CodeRegion, in order and apart */
    GStrv command_line;
    char *application;

    Module *runtime_module;
    MonoRuntime *runtime;
    MonoRuntimeState state;
    GError *invalid_because;
};

static bool is_assembly_path(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension &&
           (!g_ascii_strcasecmp(extension, ".exe") || !g_ascii_strcasecmp(extension, ".dll"));
}

/* Mono's own programs, which run an assembly whatever its extension. */
static bool is_mono(const char *path)
{
    static const char *const names[] = {"mono", "mono-sgen", "mono-boehm", "cli", nullptr};
    g_autofree char *name = g_path_get_basename(path);
    return g_strv_contains(names, name);
}

char *application_name(const char *const *command_line)
{
    /* The runtime's own options all start with a dash, and few take a separate value. */
    const char *program = command_line[0] ? command_line[0] : "program";
    for (size_t i = 0; command_line[i]; i++) {
        if (command_line[i][0] != '-' && is_assembly_path(command_line[i])) {
            program = command_line[i];
            break;
        }
        if (!i || command_line[i][0] == '-')
            continue;
        if (is_mono(program))
            program = command_line[i];
        if (!g_str_has_prefix(command_line[i - 1], "--"))
            break;
    }
    char *name = g_path_get_basename(program);
    if (is_assembly_path(name))
        *strrchr(name, '.') = '\0';
    return name;
}

static void clear_region(CodeRegion *region)
{
    g_clear_pointer(&region->module, module_unref);
}

static CodeRegion copy_region(const CodeRegion *region, uint64_t start, uint64_t end)
{
    return (CodeRegion){start, end, region->module ? module_ref(region->module) : nullptr,
                        region->bias};
}

/* The index of the first region that ends after `address`. */
static size_t first_region_after(const AddressSpace *space, uint64_t address)
{
    size_t low = 0, high = space->regions->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address_space_region(space, middle)->end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Takes the region's module. True if it covers different code. */
static bool insert_region(AddressSpace *space, CodeRegion region)
{
    bool replaced = false;
    size_t index = first_region_after(space, region.start);
    while (index < space->regions->len && address_space_region(space, index)->start < region.end) {
        const CodeRegion old = *address_space_region(space, index);
        replaced |= old.module != region.module || old.bias != region.bias;
        size_t old_index = index;
        if (old.end > region.end) {
            CodeRegion above = copy_region(&old, region.end, old.end);
            g_array_insert_val(space->regions, index + 1, above);
        }
        if (old.start < region.start) {
            CodeRegion below = copy_region(&old, old.start, region.start);
            g_array_insert_val(space->regions, ++index, below);
        }
        g_array_remove_index(space->regions, old_index);
    }
    g_array_insert_val(space->regions, index, region);
    return replaced;
}

static Module *open_module(AddressSpace *space, const Mapping *mapping)
{
    if (!strcmp(mapping->path, "[vdso]"))
        return module_cache_open_vdso(space->modules, mapping->end - mapping->start);
    int fd = mapping->inode ? proc_open_mapped(space->proc, mapping, nullptr) : -1;
    return fd < 0 ? nullptr : module_cache_open(space->modules, fd, mapping->path, space->proc);
}

static void adopt_runtime(AddressSpace *space, const CodeRegion *region)
{
    space->runtime_module = module_ref(region->module);
    MonoBinary *binary = module_binary(region->module, &space->invalid_because);
    if (binary)
        space->runtime = mono_runtime_new(binary, region->bias);
    else
        space->state = MONO_RUNTIME_INVALID;
}

bool address_space_map(AddressSpace *space, const Mapping *mapping)
{
    if (!mapping->executable || mapping->start >= mapping->end)
        return false;
    CodeRegion region = {mapping->start, mapping->end, open_module(space, mapping), 0};
    if (region.module && !elf_file_bias(module_file(region.module), mapping, &region.bias))
        clear_region(&region);
    if (region.module && !space->runtime_module && module_is_runtime(region.module))
        adopt_runtime(space, &region);
    return insert_region(space, region);
}

bool address_space_refresh(AddressSpace *space)
{
    g_autoptr(Maps) maps = proc_read_maps(space->proc);
    bool replaced = false;
    for (size_t i = 0; maps && i < maps_count(maps); i++)
        replaced |= address_space_map(space, maps_at(maps, i));
    return replaced;
}

static bool is_32_bit(const Proc *proc)
{
    /* A 32-bit process's auxiliary vector starts with a 32-bit type and a value that is not 0. */
    size_t size = 0;
    g_autofree char *vector = proc_read_file(proc, "auxv", &size);
    return size >= sizeof(Elf64_auxv_t) && ((Elf64_auxv_t *)vector)->a_type > UINT32_MAX;
}

/* /proc has an unlisted folder for each thread, which looks like that of its process. */
static pid_t thread_group(const Proc *proc)
{
    static const char label[] = "\nTgid:";
    g_autofree char *status = proc_read_file(proc, "status", nullptr);
    const char *line = status ? strstr(status, label) : nullptr;
    return line ? strtol(line + strlen(label), nullptr, 10) : proc_pid(proc);
}

static bool open_process(AddressSpace *space, pid_t pid, GError **error)
{
    if (!(space->proc = proc_open(pid, error)) ||
        !(space->memory = memory_open_process(pid, error)))
        return false;
    pid_t group = thread_group(space->proc);
    if (group != pid)
        return symres_fail(error, "%d is a thread of process %d; give that pid", pid, group);
    if (is_32_bit(space->proc))
        return symres_fail(error, "process %d is 32-bit; only a 64-bit Mono can be profiled", pid);
    space->command_line = proc_read_command_line(space->proc);
    address_space_refresh(space);
    if (!space->command_line || !space->regions->len)
        return symres_fail(error, "process %d has ended; give the pid of a running program", pid);
    space->application = application_name((const char *const *)space->command_line);
    return true;
}

AddressSpace *address_space_open_shared(pid_t pid, ModuleCache *cache, GError **error)
{
    g_autoptr(AddressSpace) space = g_new0(AddressSpace, 1);
    space->modules = cache ? cache : (space->own_modules = module_cache_new());
    space->regions = g_array_new(false, false, sizeof(CodeRegion));
    g_array_set_clear_func(space->regions, (GDestroyNotify)clear_region);
    space->state = MONO_RUNTIME_STARTING;
    return open_process(space, pid, error) ? g_steal_pointer(&space) : nullptr;
}

AddressSpace *address_space_open(pid_t pid, GError **error)
{
    return address_space_open_shared(pid, nullptr, error);
}

void address_space_free(AddressSpace *space)
{
    g_clear_pointer(&space->runtime, mono_runtime_free);
    g_clear_pointer(&space->runtime_module, module_unref);
    g_clear_error(&space->invalid_because);
    g_array_unref(space->regions);
    g_clear_pointer(&space->own_modules, module_cache_free);
    g_strfreev(space->command_line);
    g_free(space->application);
    memory_free(space->memory);
    g_clear_pointer(&space->proc, proc_free);
    g_free(space);
}

const Proc *address_space_proc(const AddressSpace *space)
{
    return space->proc;
}

Memory *address_space_memory(const AddressSpace *space)
{
    return space->memory;
}

size_t address_space_region_count(const AddressSpace *space)
{
    return space->regions->len;
}

const CodeRegion *address_space_region(const AddressSpace *space, size_t index)
{
    return &g_array_index(space->regions, CodeRegion, index);
}

const CodeRegion *address_space_find(const AddressSpace *space, uint64_t address)
{
    size_t index = first_region_after(space, address);
    const CodeRegion *region =
        index < space->regions->len ? address_space_region(space, index) : nullptr;
    return region && region->start <= address ? region : nullptr;
}

Module *address_space_runtime_module(const AddressSpace *space)
{
    return space->runtime_module;
}

MonoRuntimeState address_space_runtime_state(AddressSpace *space)
{
    if (space->runtime && space->state != MONO_RUNTIME_VALID) {
        g_clear_error(&space->invalid_because);
        space->state =
            mono_runtime_validate(space->runtime, space->memory, &space->invalid_because);
    }
    return space->state;
}

MonoRuntime *address_space_runtime(AddressSpace *space, GError **error)
{
    MonoRuntimeState state = address_space_runtime_state(space);
    if (state == MONO_RUNTIME_VALID)
        return space->runtime;
    pid_t pid = proc_pid(space->proc);
    if (state == MONO_RUNTIME_INVALID)
        g_set_error(error, SYMRES_ERROR, 0,
                    "the Mono in process %d is not a build that is known: %s", pid,
                    space->invalid_because->message);
    else if (space->runtime)
        g_set_error(error, SYMRES_ERROR, 0,
                    "the Mono in process %d has not started yet; try again in a moment", pid);
    else
        g_set_error(error, SYMRES_ERROR, 0,
                    "process %d (%s) is not running Mono; give the pid of the process that has "
                    "loaded the runtime",
                    pid, space->application);
    return nullptr;
}

const char *address_space_application(const AddressSpace *space)
{
    return space->application;
}

const char *const *address_space_command_line(const AddressSpace *space)
{
    return (const char *const *)space->command_line;
}
