/* What the user has asked of `record`. */
#pragma once

#include "loader/command.h"
#include "loader/rotation.h"
#include "loader/session_options.h"

/* The target is one of `arguments.pid`, `name` and `options.command`. */
typedef struct {
    SessionArguments arguments;
    SessionOptions options;
    char *name, *output, *user; /* or nullptr */
    guint64 duration;           /* or 0 */
    Rotation rotation;
    gboolean quiet;
} RecordRequest;

/* `request` starts zeroed, and borrows `argv`. */
bool record_request_parse(RecordRequest *request, const Command *command, int argc, char **argv,
                          GError **error);
void record_request_clear(RecordRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordRequest, record_request_clear)
