#include "loader/cpu_clock.h"

#include "loader/clock.h"
#include "loader/error.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

bool cpu_clock_attach(Programs *programs, const struct bpf_program *program, unsigned frequency,
                      GError **error)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof clock,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_SECOND / frequency,
        .exclude_idle = true,
        .disabled = true,
    };
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int fd = syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && errno == ENODEV)
            continue; /* it is offline */
        if (fd < 0)
            return loader_fail(error, "cannot sample CPU %d: %s; see `mprof-bpf doctor`", cpu,
                               g_strerror(errno));
        if (!programs_keep_link(programs, bpf_program__attach_perf_event(program, fd),
                                "the CPU clock", error)) {
            close(fd);
            return false;
        }
    }
    return true;
}
