/*
 * A library to preload. It adds threads that block in the system calls which a stop would
 * interrupt, and counts a real-time signal. Both leave a byte in a file for each occurrence.
 * With STUCK in the environment, one thread cannot be stopped at all.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    COUNTED_SIGNAL = 60, /* real-time, so that each one is queued, and above those Mono takes */
    HOUR = 3600,
    STACK_SIZE = 1 << 16,
};

static int interruptions, signals;

static void note(int file)
{
    if (write(file, ".", 1) != 1)
        _exit(1);
}

static void on_signal([[maybe_unused]] int number)
{
    note(signals);
}

static void in_epoll(void)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
}

static void in_receive(void)
{
    int pair[2];
    char byte;
    struct timeval timeout = {.tv_sec = HOUR};
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    recv(pair[0], &byte, 1, 0);
}

static void in_signal_wait(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigtimedwait(&none, nullptr, &(struct timespec){.tv_sec = HOUR});
}

static void in_sleep(void)
{
    nanosleep(&(struct timespec){.tv_sec = HOUR}, nullptr);
}

/* Until the child ends, this thread sleeps in a way that nothing but SIGKILL interrupts. */
static int linger([[maybe_unused]] void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pause();
}

static void in_vfork(void)
{
    static char stack[STACK_SIZE];
    clone(linger, stack + sizeof stack, CLONE_VM | CLONE_VFORK, nullptr);
}

static void *stand_by(void *call)
{
    ((void (*)(void))call)();
    note(interruptions);
    return nullptr;
}

__attribute__((constructor)) static void start(void)
{
    interruptions = open("interruptions", O_WRONLY | O_CREAT | O_APPEND, 0600);
    signals = open("signals", O_WRONLY | O_CREAT | O_APPEND, 0600);
    sigaction(COUNTED_SIGNAL, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
              nullptr);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    void (*calls[])(void) = {in_epoll, in_receive, in_signal_wait,
                             getenv("STUCK") ? in_vfork : in_sleep};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, stand_by, calls[i]);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}
