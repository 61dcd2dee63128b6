/* `mprof-bpf doctor`: tries each thing that recording needs, and says what to do about a lack. */
#include "loader/command.h"
#include "loader/session.h"
#include "loader/source_set.h"
#include "reports/terminal_text.h"
#include "symres/mono/alloc/sites.h"

#include <stdio.h>
#include <sys/utsname.h>

typedef enum {
    FINE,
    LIMITED, /* something is missing or slower */
    BLOCKED, /* nothing can be recorded */
} Verdict;

typedef struct {
    Verdict worst;
} Checkup;

static void G_GNUC_PRINTF(4, 5)
    say(Checkup *checkup, Verdict verdict, const char *subject, const char *format, ...)
{
    static const char *const labels[] = {"ok", "limited", "FAILED"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = terminal_text_safe(text);
    printf("  %-8s %-20s %s\n", labels[verdict], subject, safe);
    checkup->worst = MAX(checkup->worst, verdict);
}

/* Loads and starts the event's programs, with no process to watch. */
static void check_event(Checkup *checkup, const Source *source)
{
    g_autoptr(GError) error = nullptr;
    SessionOptions options = {.events = 1U << source->event, .frequency = DEFAULT_FREQUENCY};
    g_autoptr(Session) session = session_new(&options, &error);
    const char *name = event_name(source->event);
    if (session)
        say(checkup, FINE, name, "its programs load");
    else if (error->domain != G_OPTION_ERROR) /* which says that it needs options to be tried */
        say(checkup, source->event == EVENT_CPU ? BLOCKED : LIMITED, name, "%s", error->message);
}

static void check_kernel(Checkup *checkup)
{
    struct utsname machine;
    uname(&machine);
    printf("Kernel %s, %s\n", machine.release, machine.machine);
    g_autoptr(GError) error = nullptr;
    if (!programs_check_kernel(&error)) {
        say(checkup, BLOCKED, "BPF", "%s", error->message);
        return;
    }
    say(checkup, FINE, "privileges", "BPF tracing programs may be loaded");
    say(checkup, FINE, "BTF, bpf_loop", "present");
    if (programs_have_uprobe_multi())
        say(checkup, FINE, "uprobe_multi", "present");
    else
        say(checkup, LIMITED, "uprobe_multi",
            "absent, so stopping takes seconds and allocations are sampled less often; use Linux "
            "6.10 or later");
    FOR_EACH_SOURCE (source)
        check_event(checkup, *source);
}

static void say_sites(Checkup *checkup, const char *event, const GArray *sites, const GError *error)
{
    if (!sites) {
        say(checkup, LIMITED, event, "%s", error->message);
        return;
    }
    g_autoptr(GString) addresses = g_string_new("at");
    guint size = g_array_get_element_size((GArray *)sites);
    for (guint i = 0; i < sites->len; i++) /* each kind of site starts with a ProbeSite */
        g_string_append_printf(addresses, " 0x%lx",
                               ((const ProbeSite *)(sites->data + i * size))->address);
    say(checkup, FINE, event, "%s", addresses->str);
}

static void check_runtime_file(Checkup *checkup, Module *module)
{
    g_autoptr(GError) error = nullptr;
    const MonoBinary *binary = module_binary(module, &error);
    if (!binary) {
        say(checkup, LIMITED, "runtime", "%s; start it with --jitmap to get names", error->message);
        return;
    }
    say(checkup, FINE, "runtime", "Mono %s, %s, in %s", mono_binary_version(binary),
        mono_binary_collector(binary) == MONO_COLLECTOR_SGEN ? "SGen" : "Boehm",
        elf_file_path(module_file(module)));
    for (ProbeEvent event = 0; event < PROBE_EVENTS; event++) {
        const GArray *sites = probe_sites_find(module_probe_sites(module), event, &error);
        say_sites(checkup, probe_event_name(event), sites, error);
        g_clear_error(&error);
    }
    g_autoptr(AllocSites) allocator = alloc_sites_find(binary, module_probe_sites(module), &error);
    say_sites(checkup, "allocator", allocator ? allocator->sites : nullptr, error);
}

static void check_files(Checkup *checkup, const AddressSpace *space)
{
    for (size_t i = 0; i < address_space_region_count(space); i++) {
        const Module *module = address_space_region(space, i)->module;
        if (module && module_problem(module))
            say(checkup, LIMITED, "AOT image", "%s", module_problem(module));
        else if (module && module_aot_image(module))
            say(checkup, FINE, "AOT image", "%s", elf_file_path(module_file(module)));
    }
}

static void check_process(Checkup *checkup, pid_t pid)
{
    printf("Process %d\n", pid);
    g_autoptr(GError) error = nullptr;
    g_autoptr(AddressSpace) space = address_space_open(pid, &error);
    if (!space) {
        say(checkup, BLOCKED, "access", "%s", error->message);
        return;
    }
    say(checkup, FINE, "application", "%s", address_space_application(space));
    Module *module = address_space_runtime_module(space);
    if (address_space_runtime(space, &error))
        say(checkup, FINE, "layout", "matches the live process");
    else
        say(checkup, module ? LIMITED : BLOCKED, "layout", "%s", error->message);
    if (module)
        check_runtime_file(checkup, module);
    check_files(checkup, space);
}

static void check_default_runtime(Checkup *checkup)
{
    puts("The mono on the PATH");
    g_autoptr(ModuleCache) modules = module_cache_new();
    g_autoptr(Module) module = module_cache_open_runtime(modules, "mono");
    if (module)
        check_runtime_file(checkup, module);
    else
        say(checkup, LIMITED, "runtime", "none found; give --pid to check a running process");
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    int pid = 0;
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &pid, "Check this process and its runtime", "PID"},
        {},
    };
    if (!command_parse(command, options, 0, &argc, &argv, error))
        return STATUS_USAGE;
    Checkup checkup = {FINE};
    check_kernel(&checkup);
    if (pid)
        check_process(&checkup, pid);
    else
        check_default_runtime(&checkup);
    return checkup.worst == BLOCKED ? STATUS_FAILURE : STATUS_OK;
}

COMMAND(doctor, .name = "doctor", .arguments = "[--pid PID]",
        .summary = "Say what works here, what does not, and the remedy",
        .examples = "  sudo mprof-bpf doctor\n"
                    "  sudo mprof-bpf doctor --pid 1234\n",
        .run = run);
