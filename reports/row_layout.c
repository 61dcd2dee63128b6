#include "reports/row_layout.h"

#include <stddef.h>

#define FIELD(type, member, target, rising)                                                        \
    {offsetof(type, member), G_SIZEOF_MEMBER(type, member), REFERS_TO_##target, rising}
#define PLAIN(type, member, target) FIELD(type, member, target, false)
#define RISING(type, member, target) FIELD(type, member, target, true)
#define LAYOUT(type, ...)                                                                          \
    {                                                                                              \
        sizeof(type), sizeof((RowField[]){__VA_ARGS__}) / sizeof(RowField),                        \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

const RowLayout frame_layout = LAYOUT(
    Frame, PLAIN(Frame, kind, NOTHING), RISING(Frame, name, STRING), PLAIN(Frame, module, STRING),
    PLAIN(Frame, class_name, STRING), PLAIN(Frame, name_space, STRING), PLAIN(Frame, file, STRING),
    PLAIN(Frame, line, NOTHING), PLAIN(Frame, il_offset, NOTHING));

const RowLayout stack_layout =
    LAYOUT(StackRow, PLAIN(StackRow, caller_distance, NOTHING), RISING(StackRow, frame, FRAME));

const RowLayout process_layout =
    LAYOUT(ProcessRow, RISING(ProcessRow, id, NOTHING), PLAIN(ProcessRow, process.pid, NOTHING),
           PLAIN(ProcessRow, process.name, STRING), PLAIN(ProcessRow, process.command_line, STRING),
           PLAIN(ProcessRow, process.runtime_version, STRING),
           PLAIN(ProcessRow, process.collector, STRING));

const RowLayout thread_layout =
    LAYOUT(ThreadRow, RISING(ThreadRow, id, NOTHING), PLAIN(ThreadRow, thread.process, PROCESS),
           RISING(ThreadRow, thread.tid, NOTHING), PLAIN(ThreadRow, thread.name, STRING),
           RISING(ThreadRow, thread.start, NOTHING), RISING(ThreadRow, thread.end, NOTHING));

const RowLayout module_layout =
    LAYOUT(ProfileModule, RISING(ProfileModule, path, STRING), RISING(ProfileModule, id, STRING));

const RowLayout loss_layout =
    LAYOUT(ProfileLoss, PLAIN(ProfileLoss, event, NOTHING), PLAIN(ProfileLoss, reason, STRING),
           PLAIN(ProfileLoss, count, NOTHING));

const RowLayout figure_layout =
    LAYOUT(ProfileFigure, PLAIN(ProfileFigure, group, STRING), PLAIN(ProfileFigure, name, STRING),
           PLAIN(ProfileFigure, value, NOTHING));

const RowLayout notice_layout = LAYOUT(StringId, {0, sizeof(StringId), REFERS_TO_STRING, false});

const RowLayout sample_layout = LAYOUT(
    Sample, RISING(Sample, time, NOTHING), PLAIN(Sample, value, NOTHING),
    PLAIN(Sample, count, NOTHING), PLAIN(Sample, extra, NOTHING), PLAIN(Sample, thread, THREAD),
    PLAIN(Sample, peer_thread, THREAD), PLAIN(Sample, stack, STACK),
    PLAIN(Sample, peer_stack, STACK), PLAIN(Sample, label, STRING), PLAIN(Sample, detail, STRING),
    PLAIN(Sample, flags, NOTHING));
