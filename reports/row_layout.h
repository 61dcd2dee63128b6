/* The model's structs seen as rows of integers, so that one piece of code can store any of them. */
#pragma once

#include "reports/rows.h"

typedef enum {
    REFERS_TO_NOTHING,
    REFERS_TO_STRING,
    REFERS_TO_FRAME,
    REFERS_TO_STACK,
    REFERS_TO_PROCESS,
    REFERS_TO_THREAD,
    REFERENCE_KINDS,
} Reference;

typedef struct {
    uint8_t offset, size;
    uint8_t reference; /* Reference */
    bool rises;        /* mostly a little above the row before, so best stored as a difference */
} RowField;

enum {
    ROW_MOST_FIELDS = 11
};

typedef struct {
    size_t size, count;
    RowField fields[ROW_MOST_FIELDS];
} RowLayout;

typedef struct {
    uint32_t caller_distance; /* this stack's id less its caller's; 0 at the root */
    FrameId frame;
} StackRow;

typedef struct {
    ProcessId id;
    ProfileProcess process;
} ProcessRow;

typedef struct {
    ThreadId id;
    ProfileThread thread;
} ThreadRow;

/* The order of the fields is that of a recording's columns. */
extern const RowLayout frame_layout, stack_layout, process_layout, thread_layout, module_layout,
    loss_layout, figure_layout, notice_layout, sample_layout;

static inline uint64_t row_get(const void *row, const RowField *field)
{
    const void *place = (const char *)row + field->offset;
    return field->size == sizeof(uint64_t) ? *(const uint64_t *)place : *(const uint32_t *)place;
}

static inline void row_set(void *row, const RowField *field, uint64_t value)
{
    void *place = (char *)row + field->offset;
    if (field->size == sizeof(uint64_t))
        *(uint64_t *)place = value;
    else
        *(uint32_t *)place = value;
}
