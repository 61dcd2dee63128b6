/* Spells the runtime's types and classes. A part that cannot be read is spelled `?`. */
#pragma once

#include "symres/metadata/type_name.h"
#include "symres/mono/runtime.h"

typedef enum {
    TYPE_STYLE_MONO,   /* as in Mono's method names: "int[]" */
    TYPE_STYLE_REPORT, /* "System.Int32[]" */
} TypeStyle;

/* One name under construction. Set the first four members and leave the rest zero. */
typedef struct {
    MonoRuntime *runtime;
    Memory *memory;
    GString *text;
    TypeStyle style;
    unsigned gaps; /* how many parts were unreadable */
    unsigned depth, steps;
    uint64_t inflated; /* if not 0, the method whose type arguments replace generic parameters */
} TypeSpeller;

void spell_type(TypeSpeller *speller, uint64_t type);                /* MonoType */
void spell_class(TypeSpeller *speller, uint64_t klass);              /* MonoClass */
void spell_type_arguments(TypeSpeller *speller, uint64_t arguments); /* MonoGenericInst: "<A, B>" */
void spell_parameters(TypeSpeller *speller, uint64_t signature);     /* "(A,B)" */
void spell_gap(TypeSpeller *speller);
