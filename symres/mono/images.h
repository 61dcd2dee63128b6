/* The modules that a runtime has loaded. */
#pragma once

#include "symres/mono/runtime.h"

/* A loaded module. The runtime owns it, until mono_runtime_forget. */
typedef struct {
    uint64_t address;    /* MonoImage */
    char *assembly;      /* "mscorlib" */
    char *path;          /* nullptr if loaded from memory or emitted */
    char *mvid;          /* as Mono prints it, or nullptr */
    uint64_t data, size; /* its PE file in the process's memory; 0 if emitted */
} MonoImageInfo;

/* nullptr if it is unreadable. */
const MonoImageInfo *mono_image_describe(MonoRuntime *runtime, Memory *memory, uint64_t image);

/* The images of every domain's assemblies, as borrowed MonoImageInfo. */
GPtrArray *mono_list_images(MonoRuntime *runtime, Memory *memory);

/* The name of a type token in a module's metadata, until mono_runtime_forget; or nullptr. */
const char *mono_image_type_name(MonoRuntime *runtime, Memory *memory, uint64_t image,
                                 uint32_t token);
