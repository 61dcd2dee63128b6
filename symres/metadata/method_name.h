/* A method from metadata, in the parts of which Mono makes its name. */
#pragma once

#include "symres/metadata/type_name.h"

/* Owns every part, so a caller may replace one before spelling the whole. */
typedef struct {
    char *class_name;     /* "Ns.Outer/Inner`1<int>" */
    char *name_space;     /* of the outermost class; "" for the global one */
    char *name;           /* "Map" */
    GStrv type_arguments; /* of a generic method, or else its type parameters; nullptr for others */
    GStrv signature;      /* the return type, then each parameter */
} MethodName;

/*
 * For a MethodDef, `arguments` instantiate it. For a MemberRef or MethodSpec they are those of the
 * method that makes the call, and the class is the one referred to, which may only inherit the
 * method. `arguments` may be nullptr. Gives nullptr if the metadata is malformed, and for a bare
 * MemberRef to a generic method, since only the definition names its type parameters.
 */
MethodName *method_name_read(Tables *tables, uint32_t token, const TypeArguments *arguments);
void method_name_free(MethodName *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MethodName, method_name_free)

/* "Ns.Outer/Inner`1<int>:Map<string> (int,string[])", as --jitmap has it. */
char *method_name_spell(const MethodName *name);
