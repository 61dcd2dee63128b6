/*
 * Names each hex address on standard input, one line for each, with `?` for no name.
 *   symbolize names FILE [PID]    the function
 *   symbolize lines FILE [PID]    NAME|FILE|LINE for it and each function inlined there, tab apart
 *   symbolize mapped PID          the function, given an address in that process
 *   symbolize perf-map PID        and at the end, any notice
 *   symbolize kernel
 */
#include "symres/kernel_symbols.h"
#include "symres/native_symbols.h"
#include "symres/perf_map.h"

#include <stdio.h>

enum {
    MAX_FRAMES = 64
};

static GError *failure;

static void *or_exit(void *result)
{
    if (!result) {
        fprintf(stderr, "%s\n", failure->message);
        exit(1);
    }
    return result;
}

/* Answers at once, so that a test can change things between questions. */
static bool next_address(uint64_t *address)
{
    char line[64];
    fflush(stdout);
    if (!fgets(line, sizeof line, stdin))
        return false;
    *address = g_ascii_strtoull(line, nullptr, 16);
    return true;
}

static const char *shown(const char *name)
{
    return name ? name : "?";
}

static Proc *open_process(const char *pid)
{
    return pid ? or_exit(proc_open(strtol(pid, nullptr, 10), &failure)) : nullptr;
}

static void name_in_file(const char *path, const char *pid, bool with_lines)
{
    g_autoptr(Proc) proc = open_process(pid);
    int fd = proc_open_path(proc, path, &failure);
    g_autoptr(ElfFile) file = or_exit(fd < 0 ? nullptr : elf_file_open(fd, path, &failure));
    g_autoptr(NativeSymbols) symbols = native_symbols_new(file, proc);
    for (uint64_t address; next_address(&address); putchar('\n')) {
        NativeFrame frames[MAX_FRAMES];
        size_t count =
            with_lines ? native_symbols_resolve(symbols, address, frames, MAX_FRAMES) : 0;
        for (size_t i = 0; i < count; i++)
            printf("%s%s|%s|%u", i ? "\t" : "", shown(frames[i].name), shown(frames[i].file),
                   frames[i].line);
        if (!with_lines)
            fputs(shown(native_symbols_name(symbols, address)), stdout);
    }
}

/* The maps are read once, at the start, as a profiler would have before the process ended. */
static void name_in_process(const char *pid)
{
    g_autoptr(Proc) proc = open_process(pid);
    g_autoptr(Maps) maps = proc_read_maps(proc);
    for (uint64_t address, bias; next_address(&address);) {
        g_autoptr(GError) error = nullptr;
        const Mapping *mapping = maps_find(maps, address);
        int fd = mapping ? proc_open_mapped(proc, mapping, &error) : -1;
        g_autoptr(ElfFile) file = fd < 0 ? nullptr : elf_file_open(fd, mapping->path, &error);
        if (!file || !elf_file_bias(file, mapping, &bias)) {
            puts(error ? error->message : "?");
            continue;
        }
        g_autoptr(NativeSymbols) symbols = native_symbols_new(file, proc);
        puts(shown(native_symbols_name(symbols, address - bias)));
    }
}

static void name_in_perf_map(const char *pid)
{
    g_autoptr(Proc) proc = open_process(pid);
    g_autoptr(PerfMap) map = perf_map_new(proc);
    for (uint64_t address; next_address(&address);)
        puts(shown(perf_map_name(map, address)));
    g_autofree char *notice = perf_map_notice(map);
    if (notice)
        puts(notice);
}

static void name_in_kernel(void)
{
    g_autoptr(KernelSymbols) symbols = kernel_symbols_new();
    for (uint64_t address; next_address(&address);)
        puts(shown(kernel_symbols_name(symbols, address)));
}

int main(int argc, char **argv)
{
    if (argc == 2 && g_str_equal(argv[1], "kernel"))
        name_in_kernel();
    else if (argc < 3)
        return 2;
    else if (g_str_equal(argv[1], "mapped"))
        name_in_process(argv[2]);
    else if (g_str_equal(argv[1], "perf-map"))
        name_in_perf_map(argv[2]);
    else
        name_in_file(argv[2], argv[3], g_str_equal(argv[1], "lines"));
    return 0;
}
