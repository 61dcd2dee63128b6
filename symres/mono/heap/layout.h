/*
 * The structures of SGen, and those of the runtime that only a heap snapshot reads, as byte
 * offsets named STRUCTURE_MEMBER. The constants hold from 5.14 to 6.12; HeapLayout has the rest.
 */
#pragma once

#include "symres/mono/binary.h"

enum {
    WORD = 8, /* a reference, and the alignment of objects */

    ADDRESS_BITS = 47, /* the kernel maps nothing higher unless it is asked to */

    /* MonoObject, MonoString and MonoArray */
    OBJECT_LOCK = 8,
    OBJECT_HEADER = 16,
    OBJECT_TAG_MASK = 7, /* bits of the vtable pointer, set only during a collection */
    STRING_LENGTH = 16,
    STRING_CHARACTERS = 20,
    ARRAY_BOUNDS = 16,
    ARRAY_LENGTH = 24,
    ARRAY_ELEMENTS = 32,
    ARRAY_BOUND_SIZE = 8, /* MonoArrayBounds, one for each dimension, after the elements */
    EPHEMERON_SIZE = 16,  /* a key and a value */

    /* MonoClass, MonoClassDef and MonoGenericClass */
    CLASS_VTABLE_SIZE = 84,
    CLASS_ELEMENT_SIZE = 136,
    CLASS_FIELD_COUNT = 240,
    GENERIC_CLASS_INSTANCE = 32, /* cached_class */

    /* MonoVTable */
    VTABLE_HAS_STATICS = 1 << 2, /* in its flags */

    /* MonoDomain */
    DOMAIN_STATE = 184,
    DOMAIN_STATE_UNLOADED = 3, /* set just before its memory is freed */
    DOMAIN_SERIAL = 192,       /* shadow_serial, which is never reused */
    DOMAIN_VTABLES = 224,
    DOMAIN_SPECIAL_STATICS = 392,

    /* SgenArrayList */
    LIST_BUCKETS = 32,
    LIST_FIRST_BUCKET = 32, /* slots; each later bucket has twice as many */
    LIST_CAPACITY = 256,
    LIST_LENGTH = 264,
    LIST_CALLBACKS = 272, /* three */
    LIST_TAG_MASK = 3,    /* of a slot */

    /* gc_handles: a HandleData for each GCHandleType */
    HANDLES_SIZE = 312,
    HANDLES_TYPE = 304,
    HANDLE_TYPE_NORMAL = 2,
    HANDLE_TYPE_PINNED = 3,
    HANDLE_HAS_OBJECT = 3, /* the slot's tag: occupied and valid */

    /* sgen_roots_hash: an SgenHashTable of RootRecord for each root type */
    ROOT_TABLES = 3,
    ROOT_TABLE_SIZE = 48,
    ROOT_TABLE_RECORD_SIZE = 8,
    ROOT_TABLE_BUCKETS = 32,
    ROOT_TABLE_BUCKET_COUNT = 40,
    ROOT_RECORD_SIZE = 32,

    /* SgenPointerQueue */
    QUEUE_LENGTH = 16,

    /* SgenMajorCollector, relative to its get_used_size */
    COLLECTOR_HAVE_SWEPT = -40,
    COLLECTOR_FREE_SWEPT_BLOCKS = -24,

    /* sweep_state: SWEEP_STATE_NEED_SWEEPING, which lasts from the start of marking to its end */
    SWEEP_STATE_MARKING = 1,

    /* MSBlockInfo */
    BLOCK_SIZE = 16384,
    BLOCK_STATE = 4,
    BLOCK_MARKS = 40, /* a bit for each word of the block */
    BLOCK_OBJECTS = 304,

    /* LOSSection: large objects that fit share aligned sections, the others have their own pages */
    SECTION_SIZE = 1 << 20,
    SECTION_HEADER = 4096,

    /* SgenFragmentAllocator and SgenFragment */
    FRAGMENTS_HEAD = 0,
    FRAGMENT_FREE = 16, /* start, then end */

    /* MonoThreadInfo and HandleStack */
    THREAD_HANDLE_STACK = 1152,
    HANDLE_STACK_BOTTOM = 8,
    HANDLE_CHUNK_NEXT = 16,
    HANDLE_CHUNK_HANDLES = 24,
    HANDLE_CHUNK_CAPACITY = 125,

    /* From 6.12: MonoThreadInfo, the interpreter's ThreadContext, and its StackFragment */
    THREAD_JIT_DATA = 1096,
    INTERPRETER_FIRST_FRAGMENT = 72,
    INTERPRETER_CURRENT_FRAGMENT = 88,
    STACK_FRAGMENT_NEXT = 16, /* it starts with the end of the part in use */
    STACK_FRAGMENT_DATA = 24,

    /* Thread and context statics, and the MonoBitSet that says which are references */
    SPECIAL_CHUNKS = 8,
    BIT_SET_WORDS = 16,
};

typedef struct {
    uint8_t major, minor; /* the first version with this layout */
    uint8_t vtable_flags;
    uint8_t vtable_slots;          /* after a class's methods, the address of its static fields */
    uint16_t thread_critical;      /* in_critical_region */
    uint16_t jit_data_interpreter; /* interp_context; 0 where it uses the thread's own stack */
} HeapLayout;

/* nullptr for a version that is too old. */
const HeapLayout *heap_layout_for(const MonoBinary *binary);
