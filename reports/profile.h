/*
 * The profile model. The recorder fills one in, a recording stores one, every format shows one.
 * Strings, frames and stacks are interned and named by ids; id 0 is "none". Times are
 * nanoseconds since the recording began.
 */
#pragma once

#include "reports/rows.h"

/* What is known of the recording as a whole. */
typedef struct {
    StringId host, kernel, profiler_version;
    int64_t start_unix_ns;
    uint64_t duration;
    uint32_t frequency;          /* CPU samples a second */
    uint32_t events;             /* bit set of the EventKinds recorded, even with no sample */
    uint64_t taken[EVENT_KINDS]; /* observations made: those reported plus those lost */
    uint64_t profiler_cpu_ns, profiler_bpf_ns, profiler_memory_bytes;
} ProfileInfo;

enum {
    PROFILE_LONGEST_STRING = 16384, /* bytes; a longer one is cut */
    PROFILE_DEEPEST_STACK = 16384,  /* frames; a recording with a deeper one is refused */
};

typedef struct Profile Profile;

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

ProfileInfo *profile_info(Profile *profile);
const ProfileInfo *profile_get_info(const Profile *profile);

/* Any bytes will do: what is not UTF-8 is replaced. nullptr and "" are id 0. */
StringId profile_add_string(Profile *profile, const char *text);
FrameId profile_add_frame(Profile *profile, const Frame *frame);

/* The stack in which `caller` (0 at the root) calls `frame`. */
StackId profile_add_stack(Profile *profile, StackId caller, FrameId frame);

/* An id of 0 adds one; any other replaces what is known of it. Gives the id. */
ProcessId profile_set_process(Profile *profile, ProcessId id, const ProfileProcess *process);
ThreadId profile_set_thread(Profile *profile, ThreadId id, const ProfileThread *thread);

void profile_add_module(Profile *profile, const ProfileModule *module);
void profile_add_sample(Profile *profile, EventKind event, const Sample *sample);
void profile_add_loss(Profile *profile, EventKind event, const char *reason, uint64_t count);

/* Adds to the figure of that group and name, which starts at 0. */
void profile_add_figure(Profile *profile, const char *group, const char *name, uint64_t value);

/* Something that every reader of the report should know. A repeat is dropped. */
void profile_add_notice(Profile *profile, const char *text);

/* The id in `profile` of a string, frame or stack of `source`. */
StringId profile_import_string(Profile *profile, const Profile *source, StringId string);
FrameId profile_import_frame(Profile *profile, const Profile *source, FrameId frame);
StackId profile_import_stack(Profile *profile, const Profile *source, StackId stack);

const char *profile_string(const Profile *profile, StringId id); /* "" for 0 */
const Frame *profile_frame(const Profile *profile, FrameId id);
StackId profile_stack_caller(const Profile *profile, StackId id);
FrameId profile_stack_frame(const Profile *profile, StackId id);
const ProfileProcess *profile_process(const Profile *profile, ProcessId id);
const ProfileThread *profile_thread(const Profile *profile, ThreadId id);

/* Ids run from 1 to these. A stack's id is greater than its caller's. */
uint32_t profile_string_count(const Profile *profile);
uint32_t profile_frame_count(const Profile *profile);
uint32_t profile_stack_count(const Profile *profile);
uint32_t profile_process_count(const Profile *profile);
uint32_t profile_thread_count(const Profile *profile);

/* In the order added, which is close to that of time, but not equal to it. */
size_t profile_sample_count(const Profile *profile, EventKind event);
Sample profile_sample(const Profile *profile, EventKind event, size_t index);

/* Calls `edit` on each sample, and keeps it, as changed, if that gives true. nullptr drops all. */
void profile_edit_samples(Profile *profile, EventKind event, bool (*edit)(Sample *, void *),
                          void *context);

/* Each in the order added. Losses and figures are as given: those of one name are not yet summed.
 */
const ProfileModule *profile_modules(const Profile *profile, size_t *count);
const ProfileLoss *profile_losses(const Profile *profile, size_t *count);
const ProfileFigure *profile_figures(const Profile *profile, size_t *count);
const StringId *profile_notices(const Profile *profile, size_t *count);

/* The sum of the figures of that group and name. It looks at them all. */
uint64_t profile_figure(const Profile *profile, const char *group, const char *name);
