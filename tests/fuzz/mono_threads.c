/* A thread's and its locks' memory. The input is a list of words to overwrite in a valid one. */
#include "tests/unit/fake_thread.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(FakeThread) fake = fake_thread_new();
    uint64_t value;
    for (size_t at = 0; at + 1 + sizeof value <= size; at += 1 + sizeof value) {
        memcpy(&value, data + at + 1, sizeof value);
        fake_thread_damage(fake, data[at], value);
    }
    fake_thread_read_all(fake);
    return 0;
}
