// What the timeline's lanes show: samples summed into bins of time.
import { NS_PER_SECOND, formatAmount, formatShare } from "./units.js";

/** @typedef {import("./event_model.js").EventModel} EventModel */
/** @typedef {{from: number, to: number}} TimeRange */

/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {string} event
 * @property {number} [thread]
 * @property {Float64Array} bins
 * @property {number} full the value that fills its height
 * @property {(value: number) => string} format
 */

/** @type {Record<string, string>} */
const LANE_TITLES = {
    gc: "GC pauses",
    jit: "JIT",
    lock: "Lock waits",
    alloc: "Allocation",
    exception: "Exceptions",
    wall: "Threads at work",
    file: "File opens",
    path: "Windows paths",
    calls: "Calls",
};

/** Bins over a range, as many rows of them as there are lanes. */
class Bins {
    /**
     * @param {TimeRange} range
     * @param {number} count
     */
    constructor({ from, to }, count) {
        this.from = from;
        this.count = count;
        this.width = (to - from) / count;
    }

    /**
     * Shares an amount among the bins that a span of time touches.
     * @param {Float64Array} bins
     * @param {number} time
     * @param {number} length
     * @param {number} amount
     */
    spread(bins, time, length, amount) {
        const start = (time - this.from) / this.width;
        const end = start + Math.max(length, 1) / this.width;
        const density = amount / (end - start);
        for (let bin = Math.max(0, Math.floor(start)); bin < end && bin < this.count; bin++) {
            bins[bin] += density * (Math.min(end, bin + 1) - Math.max(start, bin));
        }
    }

    /**
     * Raises the bins that a pause touches to its length.
     * @param {Float64Array} bins
     * @param {number} time
     * @param {number} length
     */
    raise(bins, time, length) {
        const start = Math.max(0, Math.floor((time - this.from) / this.width));
        const end = Math.min((time + length - this.from) / this.width, this.count);
        for (let bin = start; bin < end; bin++) bins[bin] = Math.max(bins[bin], length);
    }
}

/**
 * The threads that have CPU samples, busiest first.
 * @param {EventModel} cpu
 * @param {number} threadCount
 */
export function busiestThreads({ samples }, threadCount) {
    const sums = new Float64Array(threadCount);
    const threads = samples.column("thread");
    const values = samples.column("value");
    for (let row = 0; row < samples.length; row++) sums[threads[row]] += values[row];
    return [...sums.keys()].filter((thread) => sums[thread]).sort((a, b) => sums[b] - sums[a]);
}

/**
 * A lane for each of `shown`, and one for the other threads together.
 * @param {EventModel} cpu
 * @param {RecordingData} recording
 * @param {{shown: number[], others: number}} threads
 * @param {TimeRange} range
 * @param {number} count of bins
 * @returns {Lane[]}
 */
export function cpuLanes({ samples }, recording, { shown, others }, range, count) {
    const grid = new Bins(range, count);
    const rest = new Float64Array(count);
    const byThread = recording.threads.map(() => rest);
    for (const thread of shown) byThread[thread] = new Float64Array(count);
    const period = NS_PER_SECOND / (recording.frequency || 1);
    const times = samples.column("time");
    const threads = samples.column("thread");
    const values = samples.column("value");
    for (let row = 0; row < samples.length; row++) {
        // A sample stands for the running time that led up to it.
        const ran = values[row] * period;
        const start = samples.resolution ? times[row] : times[row] - ran;
        grid.spread(byThread[threads[row]], start, samples.resolution || ran, ran / grid.width);
    }
    const format = (/** @type {number} */ cores) =>
        cores === 1 ? "1 core" : `${cores.toFixed(2)} cores`;
    // One scale for all threads, so that they can be compared.
    const full = Math.min(1, Math.max(...shown.map((thread) => Math.max(...byThread[thread]))));
    /** @type {Lane[]} */
    const lanes = shown.map((thread) => {
        const title = recording.threads[thread];
        return { title, event: "cpu", thread, bins: byThread[thread], full, format };
    });
    if (others) {
        const title = `${others} other thread${others > 1 ? "s" : ""}`;
        lanes.push({ title, event: "cpu", bins: rest, full: Math.max(full, ...rest), format });
    }
    return lanes;
}

/**
 * @param {EventModel} event
 * @param {Bins} grid
 * @returns {Lane}
 */
function eventLane({ data, samples }, grid) {
    const { name, unit } = data;
    const bins = new Float64Array(grid.count);
    const times = samples.column("time");
    const values = samples.column("value");
    const idles = samples.column("idle");
    const lasts = unit === "nanoseconds";
    const pauses = name === "gc" && !samples.resolution;
    for (let row = 0; row < samples.length; row++) {
        const length = samples.resolution || (lasts ? values[row] : 0);
        const perTime = (values[row] / grid.width) * (lasts ? 1 : NS_PER_SECOND);
        if (pauses) grid.raise(bins, times[row], values[row]);
        else if (!idles[row]) grid.spread(bins, times[row], length, perTime);
    }
    const mark = samples.data.estimates ? "~" : "";
    /** @param {number} value */
    const format = (value) => {
        if (pauses) return formatAmount(value, unit);
        if (!lasts) return `${mark}${formatAmount(value, unit)}/s`;
        return name === "gc"
            ? `${formatShare(value, 1)} paused`
            : `${mark}${value.toFixed(2)} threads`;
    };
    return { title: LANE_TITLES[name], event: name, bins, full: Math.max(...bins), format };
}

/**
 * @param {EventModel[]} events
 * @param {TimeRange} range
 * @param {number} count of bins
 */
export function eventLanes(events, range, count) {
    const grid = new Bins(range, count);
    return Object.keys(LANE_TITLES).flatMap((name) =>
        events
            .filter(({ data, samples }) => data.name === name && samples.length)
            .map((event) => eventLane(event, grid)),
    );
}
