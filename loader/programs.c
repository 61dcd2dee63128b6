#include "loader/programs.h"

#include "loader/error.h"
#include "loader/uprobe_multi.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

enum {
    ANNOUNCED_SLOTS = 1 << 17,
    SPARE_WALKS = 6, /* beyond two for each CPU, for uprobes that were preempted */
};

static const size_t rule_blocks_size = sizeof(struct rule_block) * RULE_BLOCK_SLOTS;

/* libbpf's own messages are for whoever works on this program. */
static int G_GNUC_PRINTF(2, 0)
    print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_WARN && g_getenv("MPROF_DEBUG") ? vfprintf(stderr, format, arguments)
                                                           : 0;
}

/* Loads a program that does nothing. Gives its descriptor, or a negative errno. */
static int load_empty_program(enum bpf_prog_type type, int attach_type)
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                    {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);
    return bpf_prog_load(type, nullptr, "GPL", code, G_N_ELEMENTS(code), &options);
}

bool programs_check_kernel(GError **error)
{
    libbpf_set_print(print_libbpf);
    struct utsname kernel;
    uname(&kernel);
    int fd = load_empty_program(BPF_PROG_TYPE_PERF_EVENT, 0);
    if (fd == -EPERM || fd == -EACCES)
        return loader_fail(error, geteuid()
                                      ? "no permission to load BPF programs; run it with sudo"
                                      : "no permission to load BPF programs, even as root; in "
                                        "a container, run it on the host or with --privileged");
    if (fd < 0)
        return loader_fail(error,
                           "kernel %s cannot run BPF tracing programs (%s); use one built "
                           "with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS",
                           kernel.release, g_strerror(-fd));
    close(fd);
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_loop, nullptr) != 1)
        return loader_fail(error, "kernel %s is too old: it lacks bpf_loop; use Linux 6.1 or later",
                           kernel.release);
    if (access(KERNEL_BTF, R_OK) != 0)
        return loader_fail(error, "the kernel has no BTF at " KERNEL_BTF
                                  "; mount /sys, or use a kernel built with CONFIG_DEBUG_INFO_BTF");
    return true;
}

bool programs_have_uprobe_multi(void)
{
    int program = load_empty_program(BPF_PROG_TYPE_KPROBE, UPROBE_MULTI_ATTACH_TYPE);
    bool have = program >= 0 && uprobe_multi_works(program);
    if (program >= 0)
        close(program);
    return have;
}

static bool in_group(const char *name, const char *group)
{
    return g_str_has_prefix(name, group) && name[strlen(group)] == '_';
}

/* Whether a map belongs to some group of programs, rather than to all. */
static bool is_grouped(const struct bpf_object *object, const struct bpf_map *map)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, object) {
        const char *name = bpf_program__name(program);
        if (!strncmp(bpf_map__name(map), name, strcspn(name, "_") + 1))
            return true;
    }
    return false;
}

Programs *programs_open(const ProgramOptions *options, GError **error)
{
    if (!programs_check_kernel(error))
        return nullptr;
    struct mprof_bpf *bpf = mprof_bpf__open();
    if (!bpf) {
        g_set_error(error, LOADER_ERROR, 0, "cannot open the BPF programs: %s", g_strerror(errno));
        return nullptr;
    }
    Programs *programs = g_new0(Programs, 1);
    programs->bpf = bpf;
    programs->links =
        g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))bpf_link__destroy);
    programs->uprobe_multi = !options->perf_uprobes && programs_have_uprobe_multi();

    struct bpf_program *program;
    bpf_object__for_each_program (program, bpf->obj) {
        bpf_program__set_autoload(program, false);
        if (programs->uprobe_multi && bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
            bpf_program__set_expected_attach_type(program, (int)UPROBE_MULTI_ATTACH_TYPE);
    }
    struct bpf_map *map;
    bpf_object__for_each_map (map, bpf->obj)
        bpf_map__set_autocreate(map, !is_grouped(bpf->obj, map));

    /* Not g_get_num_processors, which from GLib 2.80 counts only those that we may run on. */
    bpf->rodata->walk_slots = 2 * sysconf(_SC_NPROCESSORS_ONLN) + SPARE_WALKS;
    bpf->rodata->announced_mask =
        (options->announced_slots ? options->announced_slots : ANNOUNCED_SLOTS) - 1;
    bpf_map__set_max_entries(bpf->maps.walks, bpf->rodata->walk_slots);
    bpf_map__set_max_entries(bpf->maps.announced, bpf->rodata->announced_mask + 1);
    if (options->ring_size)
        bpf_map__set_max_entries(bpf->maps.ring, options->ring_size);
    return programs;
}

void programs_select(Programs *programs, const char *group)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, programs->bpf->obj)
        if (in_group(bpf_program__name(program), group))
            bpf_program__set_autoload(program, true);
    struct bpf_map *map;
    bpf_object__for_each_map (map, programs->bpf->obj)
        if (in_group(bpf_map__name(map), group))
            bpf_map__set_autocreate(map, true);
}

/* The number after `field` in a file of /proc, or 0. */
static guint64 read_figure(const char *path, const char *field)
{
    g_autofree char *text = nullptr;
    const char *line =
        g_file_get_contents(path, &text, nullptr, nullptr) ? strstr(text, field) : nullptr;
    return line ? g_ascii_strtoull(line + strlen(field), nullptr, 10) : 0;
}

static guint64 map_memory(const Programs *programs)
{
    guint64 total = 0;
    struct bpf_map *map;
    bpf_object__for_each_map (map, programs->bpf->obj) {
        g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", bpf_map__fd(map));
        total += read_figure(path, "memlock:");
    }
    return total;
}

guint64 programs_peak_memory(const Programs *programs)
{
    /* getrusage would count the peak of whatever ran exec to start us. */
    guint64 resident = read_figure("/proc/self/status", "VmHWM:") * 1024;
    /* That includes two of the maps. The ring is mapped twice over, end to end. */
    guint64 mapped = rule_blocks_size + 2 * (guint64)bpf_map__max_entries(programs->bpf->maps.ring);
    return resident - MIN(resident, mapped) + programs->map_memory;
}

bool programs_load(Programs *programs, GError **error)
{
    struct mprof_bpf *bpf = programs->bpf;
    int failure = mprof_bpf__load(bpf);
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (!failure)
        failure = bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.core_calibrate), &run);
    if (failure)
        return loader_fail(error,
                           "the kernel refused the BPF programs: %s; run again with "
                           "MPROF_DEBUG=1 to see its reasons",
                           g_strerror(-failure));
    void *blocks = mmap(nullptr, rule_blocks_size, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_POPULATE, bpf_map__fd(bpf->maps.rule_blocks), 0);
    if (blocks == MAP_FAILED)
        return loader_fail(error, "cannot map the unwind rules: %s", g_strerror(errno));
    programs->rule_blocks = blocks;
    programs->map_memory = map_memory(programs);
    return true;
}

bool programs_keep_link(Programs *programs, struct bpf_link *link, const char *what, GError **error)
{
    if (!link)
        return loader_fail(error, "cannot attach to %s: %s; see `mprof-bpf doctor`", what,
                           g_strerror(errno));
    g_ptr_array_add(programs->links, link);
    return true;
}

bool programs_attach_tracepoints(Programs *programs, GError **error)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, programs->bpf->obj) {
        const char *section = bpf_program__section_name(program);
        if (bpf_program__autoload(program) && bpf_program__autoattach(program) &&
            (g_str_has_prefix(section, "tp_btf/") || g_str_has_prefix(section, "raw_tp/")) &&
            !programs_keep_link(programs, bpf_program__attach(program), section, error))
            return false;
    }
    return true;
}

void programs_advance_epoch(Programs *programs)
{
    g_atomic_int_inc((int *)&programs->bpf->bss->epoch);
}

void programs_free(Programs *programs)
{
    g_ptr_array_unref(programs->links);
    if (programs->rule_blocks)
        munmap(programs->rule_blocks, rule_blocks_size);
    mprof_bpf__destroy(programs->bpf);
    g_free(programs);
}
