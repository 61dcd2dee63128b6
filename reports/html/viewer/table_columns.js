// The columns that every table of amounts has, for one recording or for a diff.
import { formatChange, formatGrowth, formatShare } from "./units.js";
import { isNoise } from "./weights.js";

/** @typedef {import("./table.js").TableColumn} TableColumn */
/** @typedef {import("./weights.js").Measure} Measure */
/** @typedef {import("./weights.js").Weights} Weights */

/** One way of summing, applied to each measure. */
export class Amounts {
    /**
     * @param {Weights} weights
     * @param {(measure: Measure) => Float64Array} sum gives an amount for each row
     */
    constructor(weights, sum) {
        this.weights = weights;
        this.now = sum(weights.now);
        this.before = weights.before && sum(weights.before);
        this.variance = weights.variance && sum(weights.variance);
    }

    /** @param {number} row */
    has(row) {
        return Boolean(this.now[row] || this.before?.[row]);
    }

    /** Those that have an amount. */
    rows() {
        return [...this.now.keys()].filter((row) => this.has(row));
    }

    /**
     * @param {string} title
     * @param {boolean} [brief] in a diff, leave out the old and new amounts
     * @returns {TableColumn[]}
     */
    columns(title, brief) {
        const { weights, now, before, variance } = this;
        /** @type {(heading: string, amounts: Float64Array) => TableColumn} */
        const plain = (heading, amounts) => ({
            title: heading,
            value: (row) => amounts[row],
            text: (row) => weights.format(amounts[row]),
        });
        if (!before || !variance) {
            const { sum } = weights.now;
            const share = {
                ...plain(`${title} %`, now),
                text: (/** @type {number} */ row) => formatShare(now[row], sum),
                bar: (/** @type {number} */ row) => now[row] / sum,
            };
            return [share, plain(title, now)];
        }
        const change = (/** @type {number} */ row) => now[row] - before[row];
        const noisy = (/** @type {number} */ row) => isNoise(change(row), variance[row]);
        /** @type {TableColumn} */
        const changed = {
            title: `${title} change`,
            // Noise sorts after every real change.
            value: (row) =>
                noisy(row) ? -1 / Math.abs(change(row) || 1e-9) : Math.abs(change(row)),
            text: (row) =>
                `${formatChange(change(row), weights.unit)} (${formatGrowth(before[row], now[row])})`,
            look: (row) => `change ${noisy(row) ? "muted" : change(row) > 0 ? "more" : "less"}`,
        };
        return brief ? [changed] : [changed, plain("Old", before), plain("New", now)];
    }
}

/**
 * @param {string} title
 * @param {import("./event_model.js").EventModel} event
 * @returns {TableColumn}
 */
export function frameColumn(title, event) {
    return {
        title,
        text: (frame) => event.name(frame),
        look: (frame) => `kind ${frame ? event.kind(frame) : "marker"}`,
    };
}

/**
 * What an event's labels are, or undefined if it has none.
 * @param {import("./event_model.js").EventModel} event
 * @returns {TableColumn | undefined}
 */
export function labelColumn(event) {
    // "Class" alone is that of a method.
    const title = event.data.labelNoun?.replace(/^Class$/, "Object class");
    return title ? { ...frameColumn(title, event), look: () => "kind label" } : undefined;
}

/**
 * @param {RecordingData} recording
 * @returns {TableColumn}
 */
export function threadColumn({ threads }) {
    return { title: "Thread", text: (thread) => threads[thread] };
}
