/* Recognises the two functions that Mono's profiler API generates for each event. */
#pragma once

#include "symres/elf_file.h"

/* Of mono_profiler_set_EVENT_callback: the callback's offset in a profiler, and the counter. */
bool x86_read_callback_setter(const GArray *code, int64_t *slot, uint64_t *counter);

/* Of mono_profiler_raise_EVENT: the offset of the callback that it calls, and the address of
 * mono_profiler_state, whose first field it tests. */
bool x86_read_event_raiser(const GArray *code, int64_t *slot, uint64_t *state);
