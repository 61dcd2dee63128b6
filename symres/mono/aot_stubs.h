/* What the trampolines of a full AOT image stand for in a running process. */
#pragma once

#include "symres/mono/aot_image.h"
#include "symres/mono/trampoline.h"

/*
 * As trampoline_describe, for `code` of an image that the process has loaded at `bias`. False
 * where the process has nothing to add to aot_image_describe.
 */
bool aot_stub_describe(MonoRuntime *runtime, Memory *memory, const AotImage *image,
                       const AotCode *code, uint64_t bias, Trampoline *trampoline);
