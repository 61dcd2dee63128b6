// A library with one of each kind of native code that has to be named or unwound.
#include <alloca.h>
#include <unistd.h>

namespace game
{
static inline __attribute__((always_inline)) int innermost(volatile int *value)
{
    return *value * 31 + getppid();
}

static inline __attribute__((always_inline)) int middle(volatile int *value)
{
    return innermost(value) ^ *value;
}

struct World {
    int tick(volatile int *value);
};

int World::tick(volatile int *value)
{
    return middle(value) + *value;
}
} // namespace game

extern "C" {
static __attribute__((noinline)) int hidden(volatile char *bytes)
{
    return bytes[0] + getuid();
}

// An over-aligned local beside alloca makes GCC keep the CFA in a stack slot.
int realigning(int size)
{
    alignas(64) char aligned[64];
    return hidden(aligned) + hidden(static_cast<char *>(alloca(size)));
}

// NAME lets a test build a different library with the same layout.
#ifndef NAME
#define NAME original_spin
#endif
void NAME(long rounds)
{
    for (volatile long i = 0; i < rounds; i = i + 1) {
    }
}
void (*spin)(long) = NAME;
}
