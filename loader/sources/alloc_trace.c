/*
 * Every allocation from a thread's own buffer or free list writes its cursor, in managed code or
 * native. A hardware watchpoint on the cursor therefore sees each object, without a change to the
 * target. A hit costs ten times a uprobe's, and an armed watchpoint slows the clearing of buffers,
 * so it is armed for a few dozen hits and the kernel then disarms it.
 */
#include "loader/sources/alloc_trace.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A trace holds its thread up for most of a millisecond. */
static const uint64_t longest_pauses[] = {[ALLOC_TRACE_USEFUL] = 100 * NS_PER_MS,
                                          [ALLOC_TRACE_UNLUCKY] = 250 * NS_PER_MS,
                                          [ALLOC_TRACE_ELSEWHERE] = NS_PER_SECOND};

#define LONGEST_TRACE (100 * NS_PER_MS)

struct AllocTracer {
    Recorder *recorder;
    int watchpoint;
    uint64_t cursor, started, pause;
    unsigned generation; /* of the stacks */
    unsigned hits;
    StackId last_stack;
    uint64_t values[2]; /* of the cursor at the hit before last, and at the last */
    GArray *steps;
};

AllocTracer *alloc_tracer_new(Recorder *recorder)
{
    AllocTracer *tracer = g_new(AllocTracer, 1);
    *tracer = (AllocTracer){.recorder = recorder,
                            .watchpoint = -1,
                            .pause = longest_pauses[ALLOC_TRACE_USEFUL],
                            .steps = g_array_new(false, false, sizeof(AllocStep))};
    return tracer;
}

static void end_trace(AllocTracer *tracer)
{
    if (tracer->watchpoint >= 0)
        close(tracer->watchpoint);
    tracer->watchpoint = -1;
}

void alloc_tracer_free(AllocTracer *tracer)
{
    end_trace(tracer);
    g_array_unref(tracer->steps);
    g_free(tracer);
}

static bool arm(AllocTracer *tracer, pid_t tid)
{
    struct perf_event_attr watch = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof watch,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = tracer->cursor,
                                    .bp_len = HW_BREAKPOINT_LEN_8,
                                    .sample_period = 1,
                                    .disabled = true,
                                    .exclude_kernel = true};
    int program = bpf_program__fd(tracer->recorder->bpf->progs.alloc_trace_hit);
    tracer->watchpoint = syscall(SYS_perf_event_open, &watch, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return tracer->watchpoint >= 0 && !ioctl(tracer->watchpoint, PERF_EVENT_IOC_SET_BPF, program) &&
           !ioctl(tracer->watchpoint, PERF_EVENT_IOC_REFRESH, ALLOC_TRACE_HITS);
}

bool alloc_tracer_start(AllocTracer *tracer, pid_t tid, uint64_t cursor, uint64_t now)
{
    if (tracer->watchpoint >= 0 || now < tracer->started + tracer->pause)
        return false;
    Recorder *recorder = tracer->recorder;
    const struct alloc_trace trace = {.cursor = cursor};
    bpf_map__update_elem(recorder->bpf->maps.alloc_traced, &(uint32_t){0}, sizeof(uint32_t), &trace,
                         sizeof trace, BPF_ANY);
    tracer->cursor = cursor;
    tracer->started = now;
    tracer->generation = recorder->journal.generation;
    tracer->hits = 0;
    g_array_set_size(tracer->steps, 0);
    if (arm(tracer, tid))
        return true;
    /* ENOSPC: the thread's debug registers are all taken just now. */
    if (errno != ESRCH && errno != ENOSPC)
        journal_notice(&recorder->journal,
                       "no hardware watchpoints (%s): in loops that allocate in a fixed cycle, "
                       "callers are less sure",
                       g_strerror(errno));
    end_trace(tracer);
    return false;
}

/* The object that the last hit was for. It began where the cursor was, or else a new buffer. */
static bool read_last_object(const AllocTracer *tracer, const struct alloc_trace_record *hit,
                             AllocObjects *objects, MonoCollector collector, AllocObject *object)
{
    bool read = alloc_objects_read(objects, (const uint64_t *)hit->previous, object);
    if (collector == MONO_COLLECTOR_BOEHM)
        return read && object->size <= ALLOC_BLOCK;
    return (read && tracer->values[0] + object->size == tracer->values[1]) ||
           (alloc_objects_read(objects, (const uint64_t *)hit->first, object) &&
            hit->tlab_start + object->size == tracer->values[1]);
}

const GArray *alloc_tracer_add(AllocTracer *tracer, const struct alloc_trace_record *hit,
                               StackId stack, AllocObjects *objects, MonoCollector collector)
{
    if (tracer->watchpoint < 0 || hit->cursor != tracer->cursor ||
        hit->header.time < tracer->started)
        return nullptr;
    AllocStep step = {.stack = tracer->last_stack};
    if (tracer->hits++ >= G_N_ELEMENTS(tracer->values) &&
        read_last_object(tracer, hit, objects, collector, &step.object))
        g_array_append_val(tracer->steps, step);
    tracer->last_stack = stack;
    tracer->values[0] = tracer->values[1];
    tracer->values[1] = hit->value;
    if (tracer->hits < ALLOC_TRACE_HITS)
        return nullptr;
    end_trace(tracer);
    return tracer->generation == tracer->recorder->journal.generation ? tracer->steps : nullptr;
}

void alloc_tracer_judge(AllocTracer *tracer, AllocTraceWorth worth)
{
    tracer->pause = MIN(tracer->pause * 2, longest_pauses[worth]);
}

void alloc_tracer_expire(AllocTracer *tracer, uint64_t now)
{
    if (now > tracer->started + LONGEST_TRACE)
        end_trace(tracer);
}
