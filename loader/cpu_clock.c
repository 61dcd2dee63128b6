#include "loader/cpu_clock.h"

#include "loader/clock.h"
#include "loader/error.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

bool cpu_event_attach(Programs *programs, const struct bpf_program *program,
                      struct perf_event_attr event, const char *what, GError **error)
{
    event.size = sizeof event;
    event.disabled = true;
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int fd = syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && errno == ENODEV)
            continue; /* it is offline */
        struct bpf_link *link = fd < 0 ? nullptr : bpf_program__attach_perf_event(program, fd);
        if (!programs_keep_link(programs, link, what, error)) {
            if (fd >= 0)
                close(fd);
            return false;
        }
    }
    return true;
}

bool cpu_clock_attach(Programs *programs, const struct bpf_program *program, unsigned frequency,
                      GError **error)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_SECOND / frequency,
        .exclude_idle = true,
    };
    return cpu_event_attach(programs, program, clock, "the CPU clock", error);
}
