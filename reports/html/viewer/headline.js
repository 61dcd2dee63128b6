// An event's total in words, and what a reader must know to trust it.
import { element } from "./elements.js";
import { NS_PER_SECOND, formatAmount, formatGrowth, formatShare } from "./units.js";
import { isNoise } from "./weights.js";

/** @typedef {import("./choices.js").Choices} Choices */
/** @typedef {import("./weights.js").Weights} Weights */

/**
 * The total, and what it comes to over the time shown.
 * @param {Weights} weights
 * @param {RecordingData} recording
 * @param {Choices} choices
 * @returns {[string, string]}
 */
export function headline(weights, recording, { from, to }) {
    const { now, before, variance, unit } = weights;
    const { name, isSnapshot } = weights.event.data;
    const total = weights.describe(now.sum);
    if (before && variance) {
        const noise = now.sum !== before.sum && isNoise(now.sum - before.sum, variance.sum);
        return [
            `${weights.format(before.sum)} → ${total}`,
            formatGrowth(before.sum, now.sum) + (noise ? ", within noise" : ""),
        ];
    }
    const duration = to ? to - from : recording.duration;
    if (isSnapshot || !duration || !now.sum) return [total, ""];
    const rate = (now.sum * NS_PER_SECOND) / duration;
    if (name === "cpu" && recording.frequency) {
        const time = formatAmount((now.sum * NS_PER_SECOND) / recording.frequency, "nanoseconds");
        return [total, `about ${time}, ${formatShare(rate, recording.frequency)} of one core`];
    }
    if (name === "gc" && unit !== "count") {
        return [total, `${formatShare(now.sum, duration)} of the time`];
    }
    return [total, `${weights.format(rate)} a second`];
}

/**
 * @param {Weights} weights
 * @param {Choices} choices
 */
export function caveats({ event, estimates, carriedIn }, choices) {
    const { lost, scale = 1, isSnapshot } = event.data;
    const { resolution } = event.samples;
    const count = (/** @type {number} */ number) => formatAmount(number, "count");
    const ranged = choices.to > 0;
    const texts = [
        estimates && `estimated from ${count(estimates)} samples`,
        lost &&
            `${count(lost)} lost${event.before ? " from the new recording" : " in the whole recording"}`,
        Math.abs(scale - 1) > 0.005 && `old scaled by ${scale.toFixed(2)} to match`,
        ranged && resolution && `times rounded to ${formatAmount(resolution, "nanoseconds")}`,
        event.data.samples.idle && !choices.idle && "idle time left out",
        carriedIn && `${formatAmount(carriedIn, "nanoseconds")} more began before the range`,
        ranged && isSnapshot && "not limited to the selected time",
    ];
    return texts.map((text) => (text ? element("span", { className: "caveat" }, text) : null));
}
