// Numbers as people read them, spelled as in the text report.

export const NS_PER_SECOND = 1e9;

const WHOLE_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SMALL_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const SCALES = {
    bytes: { step: 1024, names: ["B", "KB", "MB", "GB", "TB"] },
    nanoseconds: { step: 1000, names: ["ns", "us", "ms", "s"] },
};

/**
 * @param {number} value
 * @param {Unit} unit
 */
export function formatAmount(value, unit) {
    if (unit === "count") return (value < 10 ? SMALL_NUMBER : WHOLE_NUMBER).format(value);
    const { step, names } = SCALES[unit];
    let scale = 0;
    for (; value >= step && scale < names.length - 1; scale++) value /= step;
    const decimals = !scale || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return `${value.toFixed(decimals)} ${names[scale]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;
    return percent && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} change
 * @param {Unit} unit
 */
export function formatChange(change, unit) {
    return (change > 0 ? "+" : change < 0 ? "−" : "") + formatAmount(Math.abs(change), unit);
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
    if (before === after) return "unchanged";
    if (!before || !after) return before ? "gone" : "new";
    return (after > before ? "+" : "−") + formatShare(Math.abs(after - before), before);
}

/**
 * Seconds as `--from` takes them, with no more digits than they need.
 * @param {number} time
 */
export function formatSeconds(time) {
    return String(Number((time / NS_PER_SECOND).toFixed(6)));
}
