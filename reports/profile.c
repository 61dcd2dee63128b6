#include "reports/profile.h"

#include "reports/intern_table.h"
#include "reports/sample_table.h"

#include <string.h>

enum {
    STRING_BLOCK_SIZE = 64 * 1024
};

typedef struct {
    StackId caller;
    FrameId frame;
} StackNode;

struct Profile {
    ProfileInfo info;
    GStringChunk *text;
    GPtrArray *strings;
    GHashTable *string_ids;
    InternTable *frames, *stacks, *modules, *notices;
    GArray *processes, *threads, *losses, *figures;
    SampleTable samples[EVENT_KINDS];
};

Profile *profile_new(void)
{
    Profile *profile = g_new0(Profile, 1);
    profile->text = g_string_chunk_new(STRING_BLOCK_SIZE);
    profile->strings = g_ptr_array_new();
    g_ptr_array_add(profile->strings, "");
    profile->string_ids = g_hash_table_new(intern_hash_string, g_str_equal);
    profile->frames = intern_table_new(sizeof(Frame), sizeof(Frame));
    profile->stacks = intern_table_new(sizeof(StackNode), sizeof(StackNode));
    profile->modules = intern_table_new(sizeof(ProfileModule), sizeof(ProfileModule));
    profile->notices = intern_table_new(sizeof(StringId), sizeof(StringId));
    profile->processes = g_array_set_size(g_array_new(false, true, sizeof(ProfileProcess)), 1);
    profile->threads = g_array_set_size(g_array_new(false, true, sizeof(ProfileThread)), 1);
    profile->losses = g_array_new(false, false, sizeof(ProfileLoss));
    profile->figures = g_array_new(false, false, sizeof(ProfileFigure));
    return profile;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    g_string_chunk_free(profile->text);
    g_ptr_array_unref(profile->strings);
    g_hash_table_unref(profile->string_ids);
    intern_table_free(profile->frames);
    intern_table_free(profile->stacks);
    intern_table_free(profile->modules);
    intern_table_free(profile->notices);
    g_array_unref(profile->processes);
    g_array_unref(profile->threads);
    g_array_unref(profile->losses);
    g_array_unref(profile->figures);
    for (EventKind event = 0; event < EVENT_KINDS; event++)
        sample_table_clear(&profile->samples[event]);
    g_free(profile);
}

ProfileInfo *profile_info(Profile *profile)
{
    return &profile->info;
}

const ProfileInfo *profile_get_info(const Profile *profile)
{
    return &profile->info;
}

static StringId add_repaired_string(Profile *profile, const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, MIN(length, PROFILE_LONGEST_STRING));
    if (strlen(valid) > PROFILE_LONGEST_STRING)
        *g_utf8_prev_char(valid + PROFILE_LONGEST_STRING + 1) = '\0';
    return profile_add_string(profile, valid);
}

StringId profile_add_string(Profile *profile, const char *text)
{
    if (!text || !*text)
        return 0;
    StringId id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->string_ids, text));
    if (id)
        return id;
    size_t length = strlen(text);
    if (length > PROFILE_LONGEST_STRING || !g_utf8_validate_len(text, length, nullptr))
        return add_repaired_string(profile, text, length);
    char *copy = g_string_chunk_insert_len(profile->text, text, length);
    id = profile->strings->len;
    g_ptr_array_add(profile->strings, copy);
    g_hash_table_insert(profile->string_ids, copy, GUINT_TO_POINTER(id));
    return id;
}

FrameId profile_add_frame(Profile *profile, const Frame *frame)
{
    return intern_table_add(profile->frames, frame);
}

StackId profile_add_stack(Profile *profile, StackId caller, FrameId frame)
{
    return intern_table_add(profile->stacks, &(StackNode){caller, frame});
}

static uint32_t set_row(GArray *rows, uint32_t id, const void *row)
{
    if (!id)
        return g_array_append_vals(rows, row, 1)->len - 1;
    size_t size = g_array_get_element_size(rows);
    memmove(rows->data + id * size, row, size);
    return id;
}

ProcessId profile_set_process(Profile *profile, ProcessId id, const ProfileProcess *process)
{
    return set_row(profile->processes, id, process);
}

ThreadId profile_set_thread(Profile *profile, ThreadId id, const ProfileThread *thread)
{
    return set_row(profile->threads, id, thread);
}

void profile_add_module(Profile *profile, const ProfileModule *module)
{
    intern_table_add(profile->modules, module);
}

void profile_add_sample(Profile *profile, EventKind event, const Sample *sample)
{
    profile->info.events |= 1U << event;
    sample_table_set(&profile->samples[event], profile->samples[event].count, sample);
}

void profile_add_loss(Profile *profile, EventKind event, const char *reason, uint64_t count)
{
    if (count)
        set_row(profile->losses, 0,
                &(ProfileLoss){event, profile_add_string(profile, reason), count});
}

void profile_add_figure(Profile *profile, const char *group, const char *name, uint64_t value)
{
    StringId group_id = profile_add_string(profile, group);
    set_row(profile->figures, 0,
            &(ProfileFigure){group_id, profile_add_string(profile, name), value});
}

void profile_add_notice(Profile *profile, const char *text)
{
    intern_table_add(profile->notices, &(StringId){profile_add_string(profile, text)});
}

StringId profile_import_string(Profile *profile, const Profile *source, StringId string)
{
    return profile_add_string(profile, profile_string(source, string));
}

FrameId profile_import_frame(Profile *profile, const Profile *source, FrameId frame)
{
    Frame copy = *profile_frame(source, frame);
    for (size_t i = 0; i < frame_layout.count; i++) {
        const RowField *field = &frame_layout.fields[i];
        if (field->reference == REFERS_TO_STRING)
            row_set(&copy, field, profile_import_string(profile, source, row_get(&copy, field)));
    }
    return profile_add_frame(profile, &copy);
}

StackId profile_import_stack(Profile *profile, const Profile *source, StackId stack)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(FrameId));
    for (; stack; stack = profile_stack_caller(source, stack)) {
        FrameId frame = profile_import_frame(profile, source, profile_stack_frame(source, stack));
        g_array_append_val(frames, frame);
    }
    for (size_t i = frames->len; i--;)
        stack = profile_add_stack(profile, stack, g_array_index(frames, FrameId, i));
    return stack;
}

const char *profile_string(const Profile *profile, StringId id)
{
    return profile->strings->pdata[id];
}

const Frame *profile_frame(const Profile *profile, FrameId id)
{
    return intern_table_row(profile->frames, id);
}

StackId profile_stack_caller(const Profile *profile, StackId id)
{
    return ((StackNode *)intern_table_row(profile->stacks, id))->caller;
}

FrameId profile_stack_frame(const Profile *profile, StackId id)
{
    return ((StackNode *)intern_table_row(profile->stacks, id))->frame;
}

const ProfileProcess *profile_process(const Profile *profile, ProcessId id)
{
    return &g_array_index(profile->processes, ProfileProcess, id);
}

const ProfileThread *profile_thread(const Profile *profile, ThreadId id)
{
    return &g_array_index(profile->threads, ProfileThread, id);
}

uint32_t profile_string_count(const Profile *profile)
{
    return profile->strings->len - 1;
}

uint32_t profile_frame_count(const Profile *profile)
{
    return intern_table_count(profile->frames);
}

uint32_t profile_stack_count(const Profile *profile)
{
    return intern_table_count(profile->stacks);
}

uint32_t profile_process_count(const Profile *profile)
{
    return profile->processes->len - 1;
}

uint32_t profile_thread_count(const Profile *profile)
{
    return profile->threads->len - 1;
}

size_t profile_sample_count(const Profile *profile, EventKind event)
{
    return profile->samples[event].count;
}

Sample profile_sample(const Profile *profile, EventKind event, size_t index)
{
    return sample_table_get(&profile->samples[event], index);
}

void profile_edit_samples(Profile *profile, EventKind event, bool (*edit)(Sample *, void *),
                          void *context)
{
    SampleTable *table = &profile->samples[event];
    size_t kept = 0;
    for (size_t i = 0; edit && i < table->count; i++) {
        Sample sample = sample_table_get(table, i);
        if (edit(&sample, context))
            sample_table_set(table, kept++, &sample);
    }
    table->count = kept;
    if (!kept)
        sample_table_clear(table);
}

const ProfileModule *profile_modules(const Profile *profile, size_t *count)
{
    *count = intern_table_count(profile->modules);
    return intern_table_row(profile->modules, 1);
}

const ProfileLoss *profile_losses(const Profile *profile, size_t *count)
{
    *count = profile->losses->len;
    return (ProfileLoss *)profile->losses->data;
}

const ProfileFigure *profile_figures(const Profile *profile, size_t *count)
{
    *count = profile->figures->len;
    return (ProfileFigure *)profile->figures->data;
}

const StringId *profile_notices(const Profile *profile, size_t *count)
{
    *count = intern_table_count(profile->notices);
    return intern_table_row(profile->notices, 1);
}

uint64_t profile_figure(const Profile *profile, const char *group, const char *name)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->figures->len; i++) {
        const ProfileFigure *figure = &g_array_index(profile->figures, ProfileFigure, i);
        if (!strcmp(profile_string(profile, figure->group), group) &&
            !strcmp(profile_string(profile, figure->name), name))
            sum += figure->value;
    }
    return sum;
}
