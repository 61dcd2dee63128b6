/* What an AOT image records of one compiled method. */
#pragma once

#include "symres/mono/aot_file.h"
#include "symres/mono/sequence_points.h"

typedef struct {
    uint32_t unwind_offset;
    uint32_t code_size, epilog_size; /* both 0 for a method with no rules for its epilog */
    AotReader shared_method;         /* its reference, if it is shared generic code; else failed */
    AotReader sequence_points;       /* failed if it has none */
} AotMethod;

bool aot_method_read(const AotFile *file, uint32_t index, AotMethod *method);

/* nullptr if it has none. */
SequencePoints *aot_method_sequence_points(const AotMethod *method);
