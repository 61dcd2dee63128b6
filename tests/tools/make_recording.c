/* make_recording < JSON > FILE: a recording with just what a test asks for. See synthetic.py. */
#include "reports/recording.h"

#include <jansson.h>
#include <unistd.h>

static Profile *profile;

static uint64_t number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static StringId string(const json_t *object, const char *key)
{
    return profile_add_string(profile, text(object, key));
}

static EventKind event_named(const char *name)
{
    EventKind event;
    if (!event_from_name(name, &event))
        g_error("no event is called %s", name);
    return event;
}

static StackId stack(const json_t *object, const char *key)
{
    StackId id = 0;
    size_t i;
    json_t *from;
    json_array_foreach(json_object_get(object, key), i, from)
    {
        Frame frame = {number(from, "kind"),  string(from, "name"),      string(from, "module"),
                       string(from, "class"), string(from, "namespace"), string(from, "file"),
                       number(from, "line"),  number(from, "il_offset")};
        id = profile_add_stack(profile, id, profile_add_frame(profile, &frame));
    }
    return id;
}

static void add_process(const json_t *from)
{
    ProfileProcess process = {number(from, "pid"), string(from, "name"), string(from, "command"),
                              string(from, "runtime"), .collector = string(from, "collector")};
    profile_set_process(profile, 0, &process);
}

static void add_thread(const json_t *from)
{
    ProfileThread thread = {number(from, "process"), number(from, "tid"), string(from, "name"),
                            number(from, "start"), number(from, "end")};
    profile_set_thread(profile, 0, &thread);
}

static void add_sample(const json_t *from)
{
    Sample sample = {number(from, "time"),   number(from, "value"),     number(from, "count"),
                     number(from, "extra"),  number(from, "thread"),    number(from, "peer_thread"),
                     stack(from, "stack"),   stack(from, "peer_stack"), string(from, "label"),
                     string(from, "detail"), number(from, "flags")};
    EventKind event = event_named(text(from, "event"));
    profile_add_sample(profile, event, &sample);
    profile_info(profile)->taken[event]++;
}

static void add_loss(const json_t *from)
{
    EventKind event = event_named(text(from, "event"));
    profile_add_loss(profile, event, text(from, "reason"), number(from, "count"));
    profile_info(profile)->taken[event] += number(from, "count");
}

static void add_figure(const json_t *from)
{
    profile_add_figure(profile, text(from, "group"), text(from, "name"), number(from, "value"));
}

static void add_notice(const json_t *from)
{
    profile_add_notice(profile, json_string_value(from));
}

static void add_event(const json_t *from)
{
    profile_info(profile)->events |= 1U << event_named(json_string_value(from));
}

static void add_each(const json_t *object, const char *key, void (*add)(const json_t *))
{
    for (size_t i = 0; i < json_array_size(json_object_get(object, key)); i++)
        add(json_array_get(json_object_get(object, key), i));
}

int main(void)
{
    json_error_t problem;
    json_t *root = json_loadf(stdin, 0, &problem);
    if (!root)
        g_error("%s", problem.text);
    profile = profile_new();
    *profile_info(profile) = (ProfileInfo){
        .host = string(root, "host"),
        .start_unix_ns = number(root, "start"),
        .duration = number(root, "duration"),
        .frequency = number(root, "frequency"),
        .profiler_cpu_ns = number(root, "profiler_cpu_ns"),
    };
    add_each(root, "events", add_event);
    add_each(root, "processes", add_process);
    add_each(root, "threads", add_thread);
    add_each(root, "samples", add_sample);
    add_each(root, "losses", add_loss);
    add_each(root, "figures", add_figure);
    add_each(root, "notices", add_notice);
    g_autoptr(RecordingWriter) writer = recording_writer_new(STDOUT_FILENO, "standard output");
    return !recording_writer_finish(writer, profile, nullptr);
}
