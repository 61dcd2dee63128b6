#include "loader/signal_watch.h"

#include <glib.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const struct {
    int number;
    bool stops;
} watched[] = {{SIGINT, true},   {SIGTERM, true},  {SIGHUP, true},
               {SIGQUIT, false}, {SIGUSR1, false}, {SIGUSR2, false}};

void signal_watch_begin(SignalWatch *watch, bool launching)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++) {
        /* A blocked signal is queued even if nohup has had it ignored. */
        struct sigaction action;
        sigaction(watched[i].number, nullptr, &action);
        if ((watched[i].stops || launching) &&
            !(watched[i].number == SIGHUP && action.sa_handler == SIG_IGN))
            sigaddset(&set, watched[i].number);
    }
    watch->stop_requests = 0;
    watch->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    /* A closed pipe or a size limit is an error to report, not a reason to die. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &watch->original_mask);
}

bool signal_watch_read(SignalWatch *watch, pid_t child)
{
    struct signalfd_siginfo signal;
    while (read(watch->fd, &signal, sizeof signal) == sizeof signal) {
        /* The terminal signals the whole foreground group, but a hang-up goes to the leader. */
        bool to_group =
            signal.ssi_code == SI_KERNEL && !(signal.ssi_signo == SIGHUP && getsid(0) == getpid());
        if (child && !to_group && signal.ssi_pid != (uint32_t)child)
            kill(child, signal.ssi_signo);
        for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
            watch->stop_requests += watched[i].stops && watched[i].number == (int)signal.ssi_signo;
    }
    if (watch->stop_requests && !child) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
    }
    return watch->stop_requests;
}
