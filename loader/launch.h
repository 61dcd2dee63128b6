/* A program that we start, with its input, output, signals and exit status left alone. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct Launch Launch;

/*
 * Forks a child that waits for launch_release. It will run as `user`, a name or a number; if that
 * is nullptr, as the invoking user. It gets the signal mask and limit that we started with.
 */
Launch *launch_new(const char *const *command, char **environment, const char *user,
                   const sigset_t *signal_mask, const struct rlimit *descriptor_limit,
                   GError **error);
pid_t launch_pid(const Launch *launch);

/* Lets the child exec, and fails if it could not. */
bool launch_release(Launch *launch, GError **error);

/* Waits for the program to end, and gives its wait status. */
int launch_wait(Launch *launch);

/* Ends a child that has not been released. */
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

/* Gives the exit status in a wait status, or dies of the signal in it. */
int launch_imitate_end(int wait_status);
