/* The name of each kind of code in an AOT image. */
#pragma once

#include "symres/mono/aot_decoder.h"

/* As aot_image_describe. */
AotName *aot_name_new(AotDecoder *decoder, const AotCode *code);
