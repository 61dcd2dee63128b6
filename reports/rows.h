/* The rows of the tables that a Profile holds. */
#pragma once

#include "reports/event.h"

#include <glib.h>
#include <stdint.h>

typedef uint32_t StringId, FrameId, StackId, ThreadId, ProcessId;

typedef enum {
    FRAME_MANAGED,
    FRAME_WRAPPER, /* managed code that the runtime made: "(wrapper KIND) ..." */
    FRAME_TRAMPOLINE,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_MARKER, /* "[unknown]", "[truncated]", "[broken: REASON]", a step in a heap path */
} FrameKind;

typedef struct {
    uint32_t kind;   /* FrameKind */
    StringId name;   /* without folded output's _[j] or _[k] */
    StringId module; /* the assembly, or the native file's base name */
    StringId class_name, name_space;
    StringId file;
    uint32_t line;      /* or 0 */
    uint32_t il_offset; /* plus one, or 0; kept only where there is no line */
} Frame;

typedef enum {
    SAMPLE_ESTIMATED = 1 << 0, /* value and count are scaled up from one observation */
    SAMPLE_IDLE = 1 << 1,      /* a pool or runtime thread waiting for work */
    SAMPLE_OPEN = 1 << 2,      /* the file was still open at the end */
    SAMPLE_REMAPPED = 1 << 3,  /* the runtime repaired the path, and the access succeeded */
    SAMPLE_FINALIZED = 1 << 4, /* the file was closed only by a finalizer */
} SampleFlags;

/* See EventKind for what each field holds. */
typedef struct {
    uint64_t time, value, count, extra;
    ThreadId thread, peer_thread;
    StackId stack, peer_stack;
    StringId label, detail;
    uint32_t flags; /* SampleFlags */
} Sample;

typedef struct {
    uint32_t pid;
    StringId name; /* the application */
    StringId command_line, runtime_version, collector;
    StringId host; /* filled in when a recording is read */
} ProfileProcess;

typedef struct {
    ProcessId process;
    uint32_t tid;
    StringId name;
    uint64_t start, end; /* 0: before the recording began, and after it ended */
} ProfileThread;

typedef struct {
    StringId path;
    StringId id; /* a build id or an MVID */
} ProfileModule;

typedef struct {
    uint32_t event; /* EventKind */
    StringId reason;
    uint64_t count;
} ProfileLoss;

/* A number that belongs to no sample: group "heap.capacity", name "nursery". */
typedef struct {
    StringId group, name;
    uint64_t value;
} ProfileFigure;
