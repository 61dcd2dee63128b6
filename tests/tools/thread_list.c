/* Prints the thread layout and the threads of the Mono process given by its pid. */
#include "symres/address_space.h"
#include "symres/mono/threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(AddressSpace) space =
        address_space_open(argc == 2 ? strtol(argv[1], nullptr, 10) : 0, &error);
    MonoRuntime *runtime = space ? address_space_runtime(space, &error) : nullptr;
    if (!runtime) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    g_autoptr(MonoThreads) threads = mono_threads_new(mono_runtime_binary(runtime));
    g_autoptr(GArray) list =
        mono_threads_list(threads, address_space_memory(space), address_space_proc(space));
    const MonoThreadLayout *layout = mono_threads_layout(threads);
    if (!layout)
        return 1;
    printf("%d %d %d %d %d %d %d %d %d %d\n", layout->name, layout->name_length, layout->pthread,
           layout->info, layout->pool, layout->managed_id, MONO_THREAD_INFO_KEY,
           MONO_THREAD_INFO_SMALL_ID, MONO_THREAD_INFO_STACK_LOW, MONO_THREAD_INFO_STACK_HIGH);
    for (guint i = 0; i < list->len; i++) {
        const MonoThread *thread = &g_array_index(list, MonoThread, i);
        printf("%d %" PRIu32 " %" PRIu64 " %" PRIu64 "\n", thread->tid, thread->small_id,
               thread->stack_low, thread->stack_high);
    }
    return 0;
}
