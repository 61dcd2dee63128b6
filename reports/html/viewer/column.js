const VARINT_MORE = 128;

/**
 * Fills `values` from a column that column.c packed.
 * @template {Float64Array | Int32Array} T
 * @param {PackedColumn} packed
 * @param {T} values
 * @returns {T}
 */
export function unpackColumn(packed, values) {
    if (typeof packed === "number") {
        if (packed) values.fill(packed);
        return values;
    }
    const bytes = atob(packed);
    for (let row = 0, at = 0, value = 0; row < values.length; row++) {
        // Arithmetic, since the bit operators would cut a step to 32 bits.
        let byte = bytes.charCodeAt(at++);
        const falls = byte & 1;
        let step = (byte & ~VARINT_MORE) >> 1;
        for (let place = VARINT_MORE / 2; byte >= VARINT_MORE; place *= VARINT_MORE) {
            byte = bytes.charCodeAt(at++);
            step += (byte - (byte & VARINT_MORE)) * place;
        }
        value += falls ? -step - 1 : step;
        values[row] = value;
    }
    return values;
}
