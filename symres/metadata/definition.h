/* From a reference in one assembly to the definition in another, and what that says. */
#pragma once

#include "symres/metadata/tables.h"

/* In the first byte of a method's signature. */
#define SIGNATURE_HAS_THIS 0x20

/* Borrowed: the assembly in which a TypeRef says that its class is; nullptr for other tokens. */
const char *definition_assembly(const Tables *from, uint32_t type_ref);

/* These give a token of `in`, or 0. */
uint32_t definition_of_class(const Tables *in, const Tables *from, uint32_t type_ref);
uint32_t definition_of_method(Tables *in, uint32_t type_def, const Tables *from,
                              uint32_t member_ref);

/* Whether a MethodDef is an instance method. */
bool definition_has_this(const Tables *tables, uint32_t method);

/* Whether the class that declares a MethodDef is a struct or an enum. */
bool definition_is_value_type(Tables *tables, uint32_t method);

/* The first method of a class that has this name. */
uint32_t definition_of_name(Tables *in, uint32_t type_def, const char *name);
