/* Finds the parts of a managed PE file that name its methods and lead to its symbols. */
#pragma once

#include "symres/metadata/extent.h"

/* A GUID and a time stamp. A Portable PDB starts with the same bytes. */
#define PDB_ID_SIZE 20

typedef struct {
    Extent metadata;
    Extent embedded_pdb; /* empty if there is none */
    uint8_t pdb_id[PDB_ID_SIZE];
    bool has_pdb_id;
} PeFile;

bool pe_file_parse(const Extent *file, PeFile *pe, GError **error);
