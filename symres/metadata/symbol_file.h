/* What source_lines.c needs of a format of symbol files, and the formats that there are. */
#pragma once

#include "symres/metadata/assembly.h"

/* Where the code of a line starts. A hidden point is left out, so its code joins the line before.
 */
typedef struct {
    uint32_t il_offset, line, document;
} LinePoint;

#define DOCUMENT_PATH_LIMIT 4096
#define METHOD_POINT_LIMIT (1U << 20)

typedef struct SymbolFile SymbolFile;

/* An implementation starts with this struct. */
struct SymbolFile {
    /* Appends a MethodDef's LinePoints, in the file's order. False if they are malformed. */
    bool (*read_points)(SymbolFile *file, uint32_t token, GArray *points);
    char *(*read_document)(SymbolFile *file, uint32_t document); /* its path, or nullptr */
    void (*free)(SymbolFile *file);
};

/* These give nullptr unless the symbols are whole and carry the assembly's MVID or PDB id. */
SymbolFile *mdb_open(const uint8_t *mvid, const Extent *file);
SymbolFile *portable_pdb_open(const uint8_t *pdb_id, const Extent *file);
SymbolFile *portable_pdb_open_embedded(const Assembly *assembly); /* borrows the assembly */
