/* Names of methods and classes, rebuilt from the runtime's structures and spelled as Mono does. */
#pragma once

#include "symres/mono/images.h"

typedef struct {
    char *full_name;            /* "(wrapper KIND) Namespace.Class:Method (args)", as --jitmap */
    char *class_name;           /* "Namespace.Class" */
    char *name_space;           /* of the outermost class; "" for the global one */
    const MonoImageInfo *image; /* or nullptr */
    uint32_t token;             /* its MethodDef, or its generic definition's; 0 if it has none */
    bool wrapper, dynamic;
} MonoMethodInfo;

void mono_method_info_free(MonoMethodInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MonoMethodInfo, mono_method_info_free)

/*
 * nullptr if the method or its class is unreadable. If only parts of the signature are, as when the
 * process has just gone, each is spelled `?`.
 */
MonoMethodInfo *mono_method_describe(MonoRuntime *runtime, Memory *memory, uint64_t method);

/* For reports, or nullptr: "System.Byte[]", "Ns.List`1<System.Int32>". */
const char *mono_class_name(MonoRuntime *runtime, Memory *memory, uint64_t klass);
