/*
 * Nearly every file method of corlib first passes its argument to Path.InsecureGetFullPath. That
 * puts the working folder before a relative path with String.Concat, and then has
 * CanonicalizePath split and join the result. The kernel sees only the last of these copies.
 */
#include "loader/sources/path_calls.h"

#define PATH_CLASS "System.IO.Path"

struct PathCalls {
    Journal *journal;
    unsigned generation;
    GArray *calls; /* by StackId; each follows from its caller's */
};

PathCalls *path_calls_new(Journal *journal)
{
    PathCalls *calls = g_new(PathCalls, 1);
    *calls = (PathCalls){journal, 0, g_array_new(false, true, sizeof(PathCall))};
    return calls;
}

void path_calls_free(PathCalls *calls)
{
    g_array_unref(calls->calls);
    g_free(calls);
}

static CorlibWork work_after(const Profile *profile, PathCall call, const char *name)
{
    if (call.work == CORLIB_TESTING_CASE ||
        g_str_has_prefix(name, PATH_CLASS "Internal:GetIsCaseSensitive "))
        return CORLIB_TESTING_CASE;
    if (call.work == CORLIB_GETTING_FULL_PATH)
        return g_str_has_prefix(name, "string:Concat ") ? CORLIB_PREFIXING_FOLDER
                                                        : CORLIB_REWRITING_PATH;
    if (call.work == CORLIB_PREFIXING_FOLDER || !g_str_has_prefix(name, PATH_CLASS))
        return call.work;
    if (g_str_has_prefix(name, PATH_CLASS ":InsecureGetFullPath "))
        return CORLIB_GETTING_FULL_PATH;
    /* When the program itself calls Path.Combine, it is building a path. */
    return g_str_has_prefix(profile_string(profile, call.callee), PATH_CLASS)
               ? call.work
               : CORLIB_REWRITING_PATH;
}

static PathCall extend(const Profile *profile, PathCall call, StackId stack)
{
    const Frame *frame = profile_frame(profile, profile_stack_frame(profile, stack));
    if (!profile_stack_caller(profile, stack))
        call.whole = frame->kind != FRAME_MARKER;
    bool managed = frame->kind == FRAME_MANAGED;
    if (managed && !g_str_has_prefix(profile_string(profile, frame->module), "mscorlib"))
        return (PathCall){.site = stack, .whole = call.whole};
    if (!call.callee)
        call.callee = frame->name;
    if (managed)
        call.work = work_after(profile, call, profile_string(profile, frame->name));
    return call;
}

PathCall path_calls_find(PathCalls *calls, StackId stack)
{
    const Profile *profile = calls->journal->profile;
    GArray *known = calls->calls;
    if (calls->generation != calls->journal->generation) {
        calls->generation = calls->journal->generation;
        g_array_set_size(known, 1);
    }
    for (StackId next = known->len; next <= stack; next++) {
        PathCall call = extend(
            profile, g_array_index(known, PathCall, profile_stack_caller(profile, next)), next);
        g_array_append_val(known, call);
    }
    return g_array_index(known, PathCall, stack);
}
