// Sums the samples that the user has selected, by node, thread and label.
import { formatAmount } from "./units.js";

/** @typedef {import("./choices.js").Choices} Choices */
/** @typedef {import("./event_model.js").EventModel} EventModel */
/** @typedef {import("./event_model.js").Samples} Samples */

/** A change within this many standard deviations is noise, as in summary/comparison.c. */
const NOISE_DEVIATIONS = 3;

/** One number for each sample, summed in every way that a view needs. */
export class Measure {
    /** @type {Float64Array | undefined} */
    #total;
    /** @type {Float64Array | undefined} */
    #codeTotal;

    /**
     * @param {EventModel} event
     * @param {number} threads
     */
    constructor(event, threads) {
        this.event = event;
        /** By the node where a sample ends, which may be its label. */
        this.end = new Float64Array(event.tree.length);
        /** By the node of the code that it is charged to. */
        this.self = event.data.labelIsLeaf ? new Float64Array(event.tree.length) : this.end;
        this.byLabel = new Float64Array(event.frameCount);
        this.byThread = new Float64Array(threads);
        this.sum = 0;
    }

    /**
     * @param {Samples} samples
     * @param {Float64Array} amounts one for each
     */
    add(samples, amounts) {
        const { end, self, byLabel, byThread } = this;
        const { parent } = this.event.tree;
        const nodes = samples.column("node");
        const labels = samples.column("label");
        const threads = samples.column("thread");
        let sum = 0;
        for (let row = 0; row < amounts.length; row++) {
            const amount = amounts[row];
            if (!amount) continue;
            const node = nodes[row];
            end[node] += amount;
            if (self !== end) self[labels[row] ? parent[node] : node] += amount;
            byLabel[labels[row]] += amount;
            byThread[threads[row]] += amount;
            sum += amount;
        }
        this.sum += sum;
        return this;
    }

    /** `end`, with all that each node calls. */
    get total() {
        return (this.#total ??= this.event.tree.accumulate(this.end));
    }

    /** The same for `self`: labels have none. */
    get codeTotal() {
        if (this.self === this.end) return this.total;
        return (this.#codeTotal ??= this.event.tree.accumulate(this.self));
    }

    /** @param {Grouping} by */
    selfBy(by) {
        const { self } = this;
        const { frame } = this.event.tree;
        const groups = this.event.groups(by);
        const sums = new Float64Array(this.event.frameCount);
        for (let node = 0; node < self.length; node++) sums[groups[frame[node]]] += self[node];
        return sums;
    }

    /** `self`, with the native and kernel code on top of a stack charged to the method beneath. */
    ownByMethod() {
        const { self, event } = this;
        const { parent, frame } = event.tree;
        const methods = event.groups("method");
        const owners = new Int32Array(self.length);
        const sums = new Float64Array(event.frameCount);
        for (let node = 1; node < self.length; node++) {
            const method = methods[frame[node]];
            // What lies behind a marker such as [unknown] may not be to blame.
            const kind = event.kind(method);
            owners[node] = kind === "managed" || kind === "marker" ? method : owners[parent[node]];
            const owned = owners[node] && event.kind(owners[node]) === "managed";
            sums[owned ? owners[node] : method] += self[node];
        }
        return sums;
    }

    /** @param {(node: number) => number} frameOf to charge a stack to, or 0 */
    totalBy(frameOf) {
        return this.event.tree.sumOnce(this.codeTotal, this.event.frameCount, frameOf);
    }
}

/**
 * Each sample's amount, or 0 if it is not selected. As with `--from` and `--to`, wall time is cut
 * at the edges of the range, and anything else counts where it began.
 * @param {EventData} type
 * @param {Samples} samples
 * @param {Choices} choices
 */
function selectAmounts(type, samples, { from, to, thread, idle, counts }) {
    let amounts = samples.column(counts && type.countNoun ? "count" : "value");
    if (to && !type.isSnapshot) {
        const times = samples.column("time");
        const cut = type.name === "wall" && !samples.resolution;
        amounts = amounts.map((amount, row) => {
            const time = times[row];
            if (cut) return Math.max(0, Math.min(time + amount, to) - Math.max(time, from));
            return time >= from && time < to ? amount : 0;
        });
    }
    if (thread >= 0) {
        const threads = samples.column("thread");
        amounts = amounts.map((amount, row) => (threads[row] === thread ? amount : 0));
    }
    if (!idle && samples.data.idle) {
        const idles = samples.column("idle");
        amounts = amounts.map((amount, row) => (idles[row] ? 0 : amount));
    }
    return amounts;
}

/**
 * @param {Samples} samples
 * @param {Float64Array} amounts
 */
function samplingVariances(samples, amounts) {
    const independent = samples.column("independent");
    return amounts.map((amount, row) => amount ** 2 / independent[row]);
}

/**
 * How much of the range is taken by pauses and waits that began before it, and so do not count.
 * @param {EventData} type
 * @param {Samples} samples
 * @param {Choices} choices
 */
function timeCarriedIn(type, samples, choices) {
    const { from, to } = choices;
    if (!to || type.unit !== "nanoseconds" || type.name === "wall" || samples.resolution) return 0;
    const times = samples.column("time");
    const earlier = selectAmounts(type, samples, { ...choices, from: 0, counts: false });
    return earlier.reduce((sum, length, row) => {
        const overlap = Math.min(times[row] + length, to) - from;
        return times[row] < from && overlap > 0 ? sum + overlap : sum;
    }, 0);
}

export class Weights {
    /**
     * @param {EventModel} event
     * @param {Choices} choices
     * @param {number} threads
     */
    constructor(event, choices, threads) {
        const { data, samples, before } = event;
        const counting = choices.counts && data.countNoun;
        this.event = event;
        /** @type {Unit} */
        this.unit = counting ? "count" : data.unit;
        this.noun = counting || data.valueNoun;

        const amounts = selectAmounts(data, samples, choices);
        this.now = new Measure(event, threads).add(samples, amounts);
        /** How many of the selected samples were scaled up. */
        this.estimates = samples.data.estimates
            ? samples.column("estimates").reduce((sum, n, row) => sum + (amounts[row] && n), 0)
            : 0;
        this.carriedIn = timeCarriedIn(data, samples, choices);
        if (!before) return;

        const scale = data.scale ?? 1;
        const old = selectAmounts(data, before, choices).map((amount) => amount * scale);
        this.before = new Measure(event, threads).add(before, old);
        this.variance = new Measure(event, threads);
        if (data.isSnapshot) return;
        this.variance.add(samples, samplingVariances(samples, amounts));
        this.variance.add(before, samplingVariances(before, old));
    }

    /**
     * With "~" if it is an estimate.
     * @param {number} amount
     */
    format(amount) {
        return (this.estimates && amount ? "~" : "") + formatAmount(amount, this.unit);
    }

    /**
     * "120 samples", "3.00 MB", "1.20 s waited".
     * @param {number} amount
     */
    describe(amount) {
        return this.format(amount) + (this.unit === "bytes" ? "" : ` ${this.noun}`);
    }
}

/**
 * @param {number} change
 * @param {number} variance
 */
export function isNoise(change, variance) {
    return Math.abs(change) <= NOISE_DEVIATIONS * Math.sqrt(variance);
}
