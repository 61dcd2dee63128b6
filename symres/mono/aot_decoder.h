/*
 * Turns the references to classes and methods in an AOT image's blob into names. They nest in one
 * another, so aot_types.c, aot_references.c and aot_wrappers.c share this header. Each call
 * advances its reader, and gives nullptr or false if the reference is malformed or needs an
 * assembly that cannot be found.
 */
#pragma once

#include "symres/metadata/method_name.h"
#include "symres/mono/aot_piece.h"
#include "symres/mono/aot_plt.h"

/* Stands for a part of a wrapper's name that the image does not record. */
#define AOT_UNKNOWN_PART "..."

/* Lasts for one name. */
typedef struct {
    const AotFile *file;
    AotIcalls *icalls;
    AotAssemblyFinder find;
    void *find_data;
    uint32_t twins; /* see aot_file_count_twins; AOT_TWINS_UNKNOWN for the target of a call */
    unsigned depth;
    size_t spent;
} AotDecoder;

#define AOT_TWINS_UNKNOWN UINT32_MAX

/* Bound the work, since references may share parts or form a cycle. Leave only after entering. */
bool aot_decoder_enter(AotDecoder *decoder, const AotReader *reader);
bool aot_decoder_leave(AotDecoder *decoder, const AotReader *reader, const char *result);

/* Borrowed: the assembly that has this number in the image; the one that it was compiled from. */
Assembly *aot_decoder_assembly(AotDecoder *decoder, uint32_t number);
Assembly *aot_decoder_own_assembly(AotDecoder *decoder);

/* A row of some assembly's metadata. */
typedef struct {
    Assembly *assembly;
    uint32_t token;
} AotToken;

/* The TypeDef behind a TypeDef, a TypeRef or a generic TypeSpec; all zero if it is not found. */
AotToken aot_decoder_class_definition(AotDecoder *decoder, AotToken class);

typedef struct {
    char *name;
    AotToken row;    /* a TypeDef or TypeSpec; of the element, for an array; or all zero */
    GStrv arguments; /* of a generic instance */
    char *element;   /* of an array */
    uint32_t rank;
} AotClass;

void aot_class_clear(AotClass *class);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AotClass, aot_class_clear)

/* Fills in a zeroed `class`, which must be cleared even on failure. */
bool aot_decode_class(AotDecoder *decoder, AotReader *reader, AotClass *class);

/* The class's and the method's type arguments, which the caller frees even on failure. */
bool aot_decode_context(AotDecoder *decoder, AotReader *reader, TypeArguments *arguments);

/* The return type, then each parameter. */
GStrv aot_decode_signature(AotDecoder *decoder, AotReader *reader, bool *has_this);

typedef struct {
    MethodName *name;
    AotToken row;        /* a MethodDef, MemberRef or MethodSpec; or all zero */
    const char *wrapper; /* its kind as Mono spells it, or nullptr */
} AotMethodRef;

void aot_method_ref_clear(AotMethodRef *method);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AotMethodRef, aot_method_ref_clear)

/* These fill in a zeroed `method`, which must be cleared even on failure. */
bool aot_decode_method(AotDecoder *decoder, AotReader *reader, AotMethodRef *method);
bool aot_decode_wrapper(AotDecoder *decoder, AotReader *reader, AotMethodRef *method);
bool aot_method_ref_read(AotToken row, const TypeArguments *arguments, AotMethodRef *method);

/* A method that has no row. `class` may be nullptr for `object`. Takes `name` and `signature`. */
bool aot_method_ref_make(const AotClass *class, char *name, GStrv signature, AotMethodRef *method);

/* The MethodDef behind a row; all zero if it is not found. */
AotToken aot_decoder_method_definition(AotDecoder *decoder, AotToken method);
