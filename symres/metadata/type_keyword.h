/* The types that Mono spells with a keyword, and the classes that they stand for. */
#pragma once

/* "int" for ELEMENT_TYPE_I4 and so on; nullptr if the element type is not a whole type. */
const char *type_name_keyword(unsigned element);

/* The class behind that keyword: "System.Int32". */
const char *type_name_keyword_class(unsigned element);

/* "int" for "Int32", a name within System; nullptr for a class that has no keyword. */
const char *type_name_keyword_of_class(const char *name);

/* "List`1<System.Int32[]>" for "List`1<int[]>". */
char *type_name_without_keywords(const char *spelled);
