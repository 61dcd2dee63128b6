#include "loader/description.h"

#include <sys/utsname.h>

void describe_machine(Profile *profile)
{
    struct utsname machine;
    uname(&machine);
    ProfileInfo *info = profile_info(profile);
    info->host = profile_add_string(profile, machine.nodename);
    info->kernel = profile_add_string(profile, machine.release);
    info->profiler_version = profile_add_string(profile, MPROF_VERSION);
}

ProfileProcess describe_process(Profile *profile, pid_t pid, const char *name,
                                const AddressSpace *space, const MonoRuntime *runtime)
{
    ProfileProcess process = {.pid = pid, .name = profile_add_string(profile, name)};
    if (space) {
        g_autofree char *line = g_strjoinv(" ", (char **)address_space_command_line(space));
        process.command_line = profile_add_string(profile, line);
    }
    if (runtime) {
        const MonoBinary *binary = mono_runtime_binary(runtime);
        process.runtime_version = profile_add_string(profile, mono_binary_version(binary));
        process.collector = profile_add_string(
            profile, mono_binary_collector(binary) == MONO_COLLECTOR_SGEN ? "SGen" : "Boehm");
    }
    return process;
}
