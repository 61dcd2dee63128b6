/* From a position in compiled code back to the IL that it came from. */
#pragma once

#include "symres/mono/runtime.h"

typedef struct SequencePoints SequencePoints;

/* A copy of the method's table, which outlives the method; nullptr if it has none. */
SequencePoints *sequence_points_read(const MonoRuntime *runtime, Memory *memory,
                                     const JitInfo *info);

/* The same from the encoded points, which it copies. A debugger's have further fields. */
SequencePoints *sequence_points_new(const uint8_t *bytes, size_t size, bool has_debug_data);
void sequence_points_free(SequencePoints *points);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SequencePoints, sequence_points_free)

/* The IL offset that Mono's own StackFrame would give. False in a prologue or epilog. */
bool sequence_points_find(const SequencePoints *points, uint32_t native_offset,
                          uint32_t *il_offset);
