#include "reports/grouping.h"

#include <string.h>

static const char *const grouping_names[GROUPINGS] = {
    "method", "line", "class", "namespace", "assembly", "thread", "process",
};

const char *grouping_name(Grouping by)
{
    return grouping_names[by];
}

bool grouping_from_name(const char *name, Grouping *by)
{
    for (Grouping grouping = 0; grouping < GROUPINGS; grouping++) {
        if (!strcmp(grouping_names[grouping], name)) {
            *by = grouping;
            return true;
        }
    }
    return false;
}

bool grouping_is_by_owner(Grouping by)
{
    return by == BY_THREAD || by == BY_PROCESS;
}

char *grouping_line_name(const Profile *source, FrameId id)
{
    const Frame *frame = profile_frame(source, id);
    const char *name = profile_string(source, frame->name);
    const char *file = profile_string(source, frame->file);
    if (!frame->line)
        return frame->il_offset ? g_strdup_printf("%s IL_%04x", name, frame->il_offset - 1)
                                : g_strdup(name);
    /* Assemblies built on Windows keep its separator. */
    const char *base = file + strlen(file);
    while (base > file && base[-1] != '/' && base[-1] != '\\')
        base--;
    return g_strdup_printf("%s %s:%u", name, base, frame->line);
}

static const char *container_name(Grouping by, const Profile *source, const Frame *frame)
{
    if (frame->kind == FRAME_KERNEL)
        return "[kernel]";
    if (frame->kind == FRAME_TRAMPOLINE)
        return "[trampolines]";
    if (frame->class_name && by == BY_CLASS)
        return profile_string(source, frame->class_name);
    if (frame->class_name && by == BY_NAMESPACE)
        return frame->name_space ? profile_string(source, frame->name_space) : "[no namespace]";
    if (frame->module)
        return profile_string(source, frame->module);
    return frame->kind == FRAME_WRAPPER ? "[wrappers]" : profile_string(source, frame->name);
}

FrameId grouping_frame(Grouping by, Profile *names, const Profile *source, FrameId frame)
{
    const Frame *from = profile_frame(source, frame);
    Frame group = {.kind = from->kind};
    if (by == BY_METHOD || by == BY_LINE) {
        g_autofree char *line = by == BY_LINE ? grouping_line_name(source, frame) : nullptr;
        group.name = profile_add_string(names, line ? line : profile_string(source, from->name));
        group.module = profile_import_string(names, source, from->module);
    } else {
        group.kind = from->kind == FRAME_WRAPPER ? FRAME_MANAGED : from->kind;
        group.name = profile_add_string(names, container_name(by, source, from));
    }
    return group.name ? profile_add_frame(names, &group) : grouping_marker(names, "[unknown]");
}

FrameId grouping_marker(Profile *names, const char *text)
{
    return profile_add_frame(names,
                             &(Frame){FRAME_MARKER, .name = profile_add_string(names, text)});
}

char *grouping_thread_name(const Profile *profile, ThreadId thread)
{
    const ProfileThread *known = profile_thread(profile, thread);
    if (!thread)
        return g_strdup("unknown thread");
    return g_strdup_printf("%s%stid=%u", profile_string(profile, known->name),
                           known->name ? " " : "", known->tid);
}

char *grouping_process_name(const Profile *profile, ProcessId process)
{
    const ProfileProcess *known = profile_process(profile, process);
    if (!process)
        return g_strdup("unknown process");
    bool elsewhere = known->host && known->host != profile_get_info(profile)->host;
    return g_strdup_printf("%s%s%s pid=%u", profile_string(profile, known->name),
                           elsewhere ? "@" : "",
                           elsewhere ? profile_string(profile, known->host) : "", known->pid);
}

FrameId grouping_owner(Grouping by, Profile *names, const Profile *source, ThreadId thread,
                       bool without_ids)
{
    ProcessId process = profile_thread(source, thread)->process;
    StringId bare = by == BY_PROCESS ? profile_process(source, process)->name
                                     : profile_thread(source, thread)->name;
    g_autofree char *name = without_ids ? g_strdup(bare ? profile_string(source, bare) : "unnamed")
                            : by == BY_PROCESS ? grouping_process_name(source, process)
                                               : grouping_thread_name(source, thread);
    g_autofree char *text = g_strconcat("[", name, "]", nullptr);
    return grouping_marker(names, text);
}

const char *grouping_frame_name(const Profile *names, FrameId frame)
{
    return profile_string(names, profile_frame(names, frame)->name);
}
