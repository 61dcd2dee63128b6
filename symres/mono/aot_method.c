/*
 * emit_exception_debug_info in Mono's AOT compiler writes what the runtime needs to rebuild a
 * MonoJitInfo: flags, then optional parts with no lengths, so each must be read to reach the next.
 */
#include "symres/mono/aot_method.h"

#include "symres/metadata/cursor.h"

enum {
    HAS_GENERIC_INFO = 1 << 0,
    HAS_UNWIND_OPS = 1 << 1,
    HAS_CLAUSES = 1 << 2,
    HAS_SEQUENCE_POINTS = 1 << 3,
    FROM_LLVM = 1 << 4,
    HAS_HOLES = 1 << 5,
    HAS_EPILOG_INFO = 1 << 7,
};

/* ECMA-335 II.25.4.6 */
enum {
    CLAUSE_CATCH,
    CLAUSE_FILTER,
    CLAUSE_FINALLY
};

enum {
    MAX_CLAUSES = 1 << 15, /* MonoJitInfo counts them in 15 bits */
    MAX_HOLES = 1 << 16,   /* and these in 16 */
    MAX_POINTS_HEADER = 6, /* bytes */
    MAX_LOCATIONS = 16,    /* of `this`; Mono writes two */
    VALUES_PER_HOLE = 3,   /* clause, length, offset */
    VALUES_PER_RANGE = 3,  /* try start, try end, handler */
    VALUES_FOR_THIS = 3,   /* present, register, offset */
};

static void skip_clauses(AotReader *reader)
{
    for (uint32_t left = aot_read_count(reader, MAX_CLAUSES); left && !reader->failed; left--) {
        uint32_t kind = aot_read_value(reader);
        if (kind != CLAUSE_CATCH)
            aot_read_value(reader); /* where the exception is kept */
        uint32_t filter_or_class_size = aot_read_value(reader);
        if (kind != CLAUSE_FILTER && kind != CLAUSE_FINALLY)
            reader->address += filter_or_class_size;
        aot_skip_values(reader, VALUES_PER_RANGE);
    }
}

/* Where the generic context is kept, which is skipped, and then which method this is. */
static AotReader read_generic_info(AotReader *reader)
{
    uint32_t locations = aot_read_count(reader, MAX_LOCATIONS);
    if (!locations)
        aot_skip_values(reader, VALUES_FOR_THIS);
    for (uint32_t i = 0; i < locations; i++) {
        bool in_register = aot_read_value(reader);
        /* register, [offset], [from], to */
        aot_skip_values(reader, 2 + !in_register + (i > 0));
    }
    uint32_t size = aot_read_value(reader);
    AotReader reference = *reader;
    reader->address += size;
    aot_read_value(reader); /* whether value types share it too */
    return reference;
}

bool aot_method_read(const AotFile *file, uint32_t index, AotMethod *method)
{
    *method = (AotMethod){.shared_method.failed = true, .sequence_points.failed = true};
    AotReader reader = aot_file_ex_info(file, index);
    uint32_t flags = aot_read_value(&reader);
    if (!(flags & HAS_UNWIND_OPS) || flags & FROM_LLVM)
        return false;

    method->unwind_offset = aot_read_value(&reader);
    uint32_t holes = flags & HAS_HOLES ? aot_read_count(&reader, MAX_HOLES) : 0;
    if (flags & HAS_EPILOG_INFO)
        method->code_size = aot_read_value(&reader);
    if (flags & HAS_CLAUSES)
        skip_clauses(&reader);
    aot_skip_values(&reader, holes * VALUES_PER_HOLE);
    if (flags & HAS_EPILOG_INFO) {
        aot_read_value(&reader); /* the size of arguments on the stack */
        method->epilog_size = aot_read_value(&reader);
    }
    if (flags & HAS_GENERIC_INFO)
        method->shared_method = read_generic_info(&reader);
    if (flags & HAS_SEQUENCE_POINTS)
        method->sequence_points = reader;
    return !reader.failed && method->epilog_size <= method->code_size;
}

/* As mono_seq_point_info_write: whether points have the debugger's fields, their size, and them. */
SequencePoints *aot_method_sequence_points(const AotMethod *method)
{
    AotReader reader = method->sequence_points;
    const uint8_t *start = aot_read_bytes(&reader, MAX_POINTS_HEADER);
    if (!start)
        return nullptr;
    Cursor header = {.at = start, .left = MAX_POINTS_HEADER};
    bool has_debug_data = cursor_leb128(&header);
    uint32_t size = cursor_leb128(&header);
    reader.address -= header.left;
    const uint8_t *bytes = header.failed ? nullptr : aot_read_bytes(&reader, size);
    return bytes ? sequence_points_new(bytes, size, has_debug_data) : nullptr;
}
