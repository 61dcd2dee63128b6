#include "loader/sources/held_sample.h"

HeldSample held_sample_new(Process *process, const struct record_header *header)
{
    return (HeldSample){process_sample(process, header), header->time,
                        process->journal->generation};
}

/* The thread may have ended long ago, and then only the last Profile knows of it. */
static ThreadId import_thread(Process *process, ThreadId id)
{
    Profile *profile = process->journal->profile;
    const Profile *previous = process->journal->previous;
    ProfileThread thread = *profile_thread(previous, id);
    thread.process = profile_thread(profile, process_thread(process, process->pid))->process;
    thread.name = profile_import_string(profile, previous, thread.name);
    return profile_set_thread(profile, 0, &thread);
}

Sample *held_sample_get(HeldSample *held, Process *process)
{
    Journal *journal = process->journal;
    Sample *sample = &held->sample;
    if (held->generation == journal->generation)
        return sample;
    held->generation = journal->generation;
    sample->time = journal_time(journal, held->time);
    sample->thread = import_thread(process, sample->thread);
    sample->label = profile_import_string(journal->profile, journal->previous, sample->label);
    sample->detail = profile_import_string(journal->profile, journal->previous, sample->detail);
    sample->stack = profile_import_stack(journal->profile, journal->previous, sample->stack);
    sample->peer_stack =
        profile_import_stack(journal->profile, journal->previous, sample->peer_stack);
    return sample;
}
