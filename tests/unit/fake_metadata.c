#include "tests/unit/fake_metadata.h"

#include "symres/metadata/pe_file.h"

struct FakeMetadata {
    SchemaSizes sizes;
    GArray *cells[TABLE_KNOWN_COUNT]; /* COLUMN_LIMIT to a row */
    GByteArray *strings, *blobs;
};

static void append_integer(GByteArray *bytes, uint64_t value, unsigned size)
{
    g_byte_array_append(bytes, (uint8_t *)&value, size);
}

FakeMetadata *fake_metadata_new(bool wide_heaps)
{
    FakeMetadata *fake = g_new0(FakeMetadata, 1);
    fake->sizes.wide_heaps = wide_heaps ? 7 : 0;
    for (Table table = 0; table < TABLE_KNOWN_COUNT; table++)
        fake->cells[table] = g_array_new(false, false, sizeof(uint32_t));
    fake->strings = g_byte_array_new();
    fake->blobs = g_byte_array_new();
    append_integer(fake->strings, 0, 1);
    append_integer(fake->blobs, 0, 1);
    return fake;
}

void fake_metadata_free(FakeMetadata *fake)
{
    for (Table table = 0; table < TABLE_KNOWN_COUNT; table++)
        g_array_unref(fake->cells[table]);
    g_byte_array_unref(fake->strings);
    g_byte_array_unref(fake->blobs);
    g_free(fake);
}

uint32_t fake_string(FakeMetadata *fake, const char *text)
{
    uint32_t offset = fake->strings->len;
    g_byte_array_append(fake->strings, (const uint8_t *)text, strlen(text) + 1);
    return offset;
}

uint32_t fake_blob(FakeMetadata *fake, const uint8_t *bytes, size_t size)
{
    uint32_t offset = fake->blobs->len;
    append_integer(fake->blobs, GUINT16_TO_BE(0x8000 | size), 2);
    g_byte_array_append(fake->blobs, bytes, size);
    return offset;
}

uint32_t fake_row(FakeMetadata *fake, Table table, const uint32_t *cells)
{
    g_array_append_vals(fake->cells[table], cells, COLUMN_LIMIT);
    return TOKEN(table, ++fake->sizes.rows[table]);
}

static GByteArray *table_stream(const FakeMetadata *fake)
{
    GByteArray *stream = g_byte_array_new();
    append_integer(stream, 0, 6);
    append_integer(stream, fake->sizes.wide_heaps, 2);
    append_integer(stream, (UINT64_C(1) << TABLE_KNOWN_COUNT) - 1, 8);
    append_integer(stream, 0, 8);
    for (Table table = 0; table < TABLE_KNOWN_COUNT; table++)
        append_integer(stream, fake->sizes.rows[table], 4);
    for (Table table = 0; table < TABLE_KNOWN_COUNT; table++)
        for (guint i = 0; i < fake->cells[table]->len; i++)
            append_integer(stream, g_array_index(fake->cells[table], uint32_t, i),
                           schema_column_width(COLUMN(table, i % COLUMN_LIMIT), &fake->sizes));
    return stream;
}

GByteArray *fake_metadata_bytes(const FakeMetadata *fake)
{
    enum {
        HEADER_SIZE = 160
    };
    g_autoptr(GByteArray) rows = table_stream(fake);
    /* Obfuscators add the first two: a stream that nothing knows, and one that a later replaces. */
    const struct {
        char name[12];
        const uint8_t *bytes;
        size_t size;
    } streams[] = {
        {"#Unknown", FAKE_ID, 4},
        {"#Blob", FAKE_ID, 4},
        {"#-", rows->data, rows->len},
        {"#Strings", fake->strings->data, fake->strings->len},
        {"#Blob", fake->blobs->data, fake->blobs->len},
        {"#GUID", FAKE_ID, GUID_SIZE},
        {"#Pdb", FAKE_ID, PDB_ID_SIZE},
    };
    GByteArray *root = g_byte_array_new();
    g_autoptr(GByteArray) contents = g_byte_array_new();
    g_byte_array_append(root, (const uint8_t *)"BSJB\1\0\1\0\0\0\0\0\4\0\0\0v4\0\0\0\0", 22);
    append_integer(root, G_N_ELEMENTS(streams), 2);
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        append_integer(root, HEADER_SIZE + contents->len, 4);
        append_integer(root, streams[i].size, 4);
        g_byte_array_append(root, (const uint8_t *)streams[i].name,
                            (strlen(streams[i].name) + 4) / 4 * 4);
        g_byte_array_append(contents, streams[i].bytes, streams[i].size);
    }
    while (root->len < HEADER_SIZE)
        append_integer(root, 0, 1);
    return g_byte_array_append(root, contents->data, contents->len);
}

Tables *fake_metadata_tables(const FakeMetadata *fake)
{
    g_autoptr(GByteArray) bytes = fake_metadata_bytes(fake);
    return tables_read(&(Extent){.bytes = bytes->data, .size = bytes->len}, nullptr);
}

void damage_bytes(GByteArray *bytes, GRand *random)
{
    for (int changes = g_rand_int_range(random, 1, 5); changes; changes--)
        bytes->data[g_rand_int_range(random, 0, bytes->len)] = g_rand_int(random);
    if (g_rand_int_range(random, 0, 8) == 0)
        g_byte_array_set_size(bytes, g_rand_int_range(random, 1, bytes->len));
}
