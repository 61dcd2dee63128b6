/* Types from metadata, spelled as in Mono's method names: "int", "Ns.Outer/Inner`1<string>[]&". */
#pragma once

#include "symres/metadata/tables.h"
#include "symres/metadata/type_keyword.h"

/* The element types of ECMA-335 II.23.1.16 that are more than a keyword. */
typedef enum {
    ELEMENT_PTR = 0x0f,
    ELEMENT_BYREF = 0x10,
    ELEMENT_VALUETYPE = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_VAR = 0x13,
    ELEMENT_ARRAY = 0x14,
    ELEMENT_GENERICINST = 0x15,
    ELEMENT_FNPTR = 0x1b,
    ELEMENT_SZARRAY = 0x1d,
    ELEMENT_MVAR = 0x1e,
    ELEMENT_CMOD_REQD = 0x1f,
    ELEMENT_CMOD_OPT = 0x20,
    ELEMENT_SENTINEL = 0x41,
    ELEMENT_PINNED = 0x45,
} ElementType;

/* In the first byte of a method signature. */
#define SIGNATURE_GENERIC 0x10

/* What stands for a class's and a method's type parameters. Without a list they are !0 and !!0. */
typedef struct {
    GStrv of_class, of_method;
} TypeArguments;

/* These give nullptr for what is malformed. `arguments` may be nullptr. */

/* A TypeDef, TypeRef or TypeSpec. A generic definition has no brackets: "Ns.List`1". */
char *type_name_of_token(const Tables *tables, uint32_t token, const TypeArguments *arguments);

/* Borrowed: the namespace of the outermost class, or of an array's element; "" if it has none. */
const char *type_name_namespace(const Tables *tables, uint32_t token);

/* The names that a TypeDef or MethodDef gives its type parameters; nullptr if it has none. */
GStrv type_name_parameters(const Tables *tables, uint32_t token);

/* The arguments in a MethodSpec, or in a TypeSpec of a generic instance; else nullptr. */
GStrv type_name_arguments(const Tables *tables, uint32_t token, const TypeArguments *arguments);

/* The return type and then each parameter of a method signature. */
GStrv type_name_signature(const Tables *tables, Cursor signature, const TypeArguments *arguments);
