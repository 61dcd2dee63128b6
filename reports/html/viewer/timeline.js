// The timeline, on which the user selects the time that everything else shows.
import {
    bindKeys,
    element,
    fill,
    hideTooltip,
    part,
    prepareCanvas,
    showTooltip,
    themeValue,
} from "./elements.js";
import { busiestThreads, cpuLanes, eventLanes } from "./lanes.js";
import { NS_PER_SECOND, formatAmount, formatSeconds } from "./units.js";

/** @typedef {import("./choices.js").Choices} Choices */
/** @typedef {import("./lanes.js").Lane} Lane */
/** @typedef {import("./lanes.js").TimeRange} TimeRange */

const LANE_HEIGHT = 20; // as --lane in style/theme.css
const BIN_PIXELS = 3;
const TICK_PIXELS = 70;
const FEW_THREADS = 4;
const MANY_THREADS = 48;
const LISTED_THREADS = 500;
const KEY_STEPS = 50;
const SHORTEST_DRAG = 3;
const FINEST_TIME = 1000;

/**
 * The least of 1, 2, 5, 10, 20... that is no less than `least`.
 * @param {number} least
 */
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export class Timeline {
    plot = part("lanes");
    fromBox = /** @type {HTMLInputElement} */ (part("from"));
    toBox = /** @type {HTMLInputElement} */ (part("to"));
    threadList = /** @type {HTMLSelectElement} */ (part("thread"));
    /** @type {Lane[]} */
    lanes = [];
    threadLimit = FEW_THREADS;
    /** @type {TimeRange} */
    selected = { from: 0, to: 0 };
    thread = -1;

    /**
     * @param {RecordingData} recording
     * @param {import("./event_model.js").EventModel[]} events
     * @param {import("./choices.js").Choose} choose
     */
    constructor(recording, events, choose) {
        this.recording = recording;
        this.events = events;
        this.choose = choose;
        this.cpu = events.find(({ data }) => data.name === "cpu");
        this.threads = this.cpu ? busiestThreads(this.cpu, recording.threads.length) : [];
        this.whole = { from: recording.from, to: recording.from + recording.duration };
        this.visible = this.whole;

        const { plot, fromBox, toBox } = this;
        plot.onpointerdown = (press) => this.#drag(press);
        plot.onmousemove = (move) => this.#hover(move);
        plot.onmouseleave = hideTooltip;
        bindKeys(plot, {
            ArrowLeft: (press) => this.#nudge(-1, press.shiftKey),
            ArrowRight: (press) => this.#nudge(1, press.shiftKey),
            Enter: () => this.#zoom(this.selected),
            Escape: () => this.#reset(),
        });
        fromBox.onchange = toBox.onchange = () =>
            this.#select(
                Math.round(Number(fromBox.value) * NS_PER_SECOND),
                Math.round(Number(toBox.value) * NS_PER_SECOND),
            );
        this.threadList.onchange = () => choose({ thread: Number(this.threadList.value) });
        part("time-zoom").onclick = () => this.#zoom(this.selected);
        part("time-reset").onclick = () => this.#reset();
    }

    /** Sums and draws the lanes, for the time that is visible and the width that there is. */
    draw() {
        const { cpu, threads, recording, visible } = this;
        const width = this.plot.clientWidth;
        const count = Math.max(1, Math.floor(width / BIN_PIXELS));
        // One more thread takes no more room than a lane for the others would.
        const fit = threads.length <= this.threadLimit + 1;
        const shown = fit ? threads : threads.slice(0, this.threadLimit);
        const split = { shown, others: threads.length - shown.length };
        this.lanes = [
            ...(cpu ? cpuLanes(cpu, recording, split, visible, count) : []),
            ...eventLanes(this.events, visible, count),
        ];
        fill(part("lane-titles"), ...this.lanes.map((lane) => this.#title(lane)));
        fill(part("lane-plots"), ...this.lanes.map((lane) => this.#plot(lane, width)));
        const scale = (/** @type {Lane} */ lane) => element("div", {}, lane.format(lane.full));
        fill(part("lane-scales"), ...this.lanes.map(scale));
        this.#drawAxis(width);
        this.show({ ...this.selected, thread: this.thread });
    }

    /** @param {Pick<Choices, "from" | "to" | "thread">} choices */
    show({ from, to, thread }) {
        this.selected = { from, to };
        this.thread = thread;
        this.#shade(this.selected);
        this.#listThreads();
        const range = to ? this.selected : this.whole;
        this.fromBox.value = formatSeconds(range.from);
        this.toBox.value = formatSeconds(to || Math.ceil(range.to / 1e6) * 1e6);
        part("time-hint").textContent = to
            ? `${formatAmount(to - from, "nanoseconds")} selected`
            : "Drag across the lanes to see only that time";
        part("time-zoom").hidden = !to;
        part("time-reset").hidden = !to && this.visible === this.whole;
        this.lanes.forEach((lane, index) => {
            const pressed = lane.thread === undefined ? null : String(lane.thread === thread);
            part("lane-titles").children[index].ariaPressed = pressed;
        });
    }

    /** The busiest come first. Any that do not fit can be chosen from an event's table of threads. */
    #listThreads() {
        const names = this.recording.threads;
        const known = new Set([...this.threads, ...names.keys()].filter(Boolean));
        const listed = new Set([-1, ...[...known].slice(0, LISTED_THREADS), this.thread]);
        const option = (/** @type {number} */ id) =>
            new Option(names[id] ?? "All threads", `${id}`);
        if (
            listed.size !== this.threadList.length ||
            !this.threadList.querySelector(`[value="${this.thread}"]`)
        )
            fill(this.threadList, ...[...listed].map(option));
        this.threadList.value = String(this.thread);
    }

    /** @param {Lane} lane */
    #title({ title, event, thread }) {
        const onclick = () => {
            if (thread !== undefined) this.choose({ thread: thread === this.thread ? -1 : thread });
            else if (event !== "cpu") this.choose({ view: event });
            else {
                this.threadLimit = this.threadLimit === FEW_THREADS ? MANY_THREADS : FEW_THREADS;
                this.draw();
            }
        };
        return element("button", { title, onclick }, title);
    }

    /**
     * @param {Lane} lane
     * @param {number} width
     */
    #plot({ bins, full, event }, width) {
        const canvas = element("canvas");
        const context = prepareCanvas(canvas, width, LANE_HEIGHT);
        context.fillStyle = themeValue(`lane-${event}`) || themeValue("accent");
        const edge = (/** @type {number} */ bin) => Math.round((bin * width) / bins.length);
        bins.forEach((value, bin) => {
            const height = value && Math.max(1, Math.min(value / full, 1) * (LANE_HEIGHT - 3));
            context.fillRect(edge(bin), LANE_HEIGHT - height, edge(bin + 1) - edge(bin), height);
        });
        return canvas;
    }

    /** @param {number} width */
    #drawAxis(width) {
        const { from, to } = this.visible;
        const step = roundStep(Math.max(FINEST_TIME, ((to - from) * TICK_PIXELS) / (width || 1)));
        const ticks = [];
        for (let time = Math.ceil(from / step) * step; time < to - step / 3; time += step) {
            const tick = element("span", {}, `${formatSeconds(time)} s`);
            tick.style.left = this.#position(time);
            ticks.push(tick);
        }
        fill(part("axis"), ...ticks);
    }

    /** @param {number} time */
    #position(time) {
        const { from, to } = this.visible;
        return `${100 * Math.max(0, Math.min((time - from) / (to - from), 1))}%`;
    }

    /** @param {TimeRange} range */
    #shade({ from, to }) {
        const { style } = part("selection");
        part("selection").hidden = !to;
        style.left = this.#position(from);
        style.right = `calc(100% - ${this.#position(to)})`;
    }

    /**
     * Rounded as finely as a pixel can tell.
     * @param {MouseEvent} pointer
     */
    #timeAt({ clientX }) {
        const { from, to } = this.visible;
        const { left, width } = this.plot.getBoundingClientRect();
        const step = Math.max(FINEST_TIME, 10 ** Math.floor(Math.log10((to - from) / width)));
        const share = Math.max(0, Math.min((clientX - left) / width, 1));
        return Math.round((from + share * (to - from)) / step) * step;
    }

    /** @param {PointerEvent} press */
    #drag(press) {
        const { plot } = this;
        if (press.button) return;
        const anchor = this.#timeAt(press);
        /** @param {PointerEvent} pointer */
        const swept = (pointer) => {
            const time = this.#timeAt(pointer);
            if (Math.abs(pointer.clientX - press.clientX) < SHORTEST_DRAG)
                return { from: 0, to: 0 };
            return { from: Math.min(anchor, time), to: Math.max(anchor, time) };
        };
        plot.setPointerCapture(press.pointerId);
        plot.onpointermove = (move) => this.#shade(swept(move));
        plot.onpointerup = plot.onpointercancel = (release) => {
            plot.onpointermove = plot.onpointerup = plot.onpointercancel = null;
            const { from, to } = release.type === "pointerup" ? swept(release) : this.selected;
            this.#select(from, to);
        };
    }

    /** @param {MouseEvent} move */
    #hover(move) {
        const { left, top, width } = this.plot.getBoundingClientRect();
        const lane = this.lanes[Math.floor((move.clientY - top) / LANE_HEIGHT)];
        const value = lane?.bins[Math.floor(((move.clientX - left) / width) * lane.bins.length)];
        if (value === undefined) return hideTooltip();
        const time = formatSeconds(this.#timeAt(move));
        showTooltip(move, lane.title, [`${lane.format(value)} at ${time} s`]);
    }

    /**
     * Moves the selection, or only its end.
     * @param {number} direction
     * @param {boolean} resize
     */
    #nudge(direction, resize) {
        const { visible, whole } = this;
        const step = roundStep(Math.max(FINEST_TIME, (visible.to - visible.from) / KEY_STEPS));
        const { from, to } = this.selected;
        const move = direction * step;
        if (!to) this.#select(visible.from, visible.from + step);
        else if (resize) this.#select(from, to + move > from ? to + move : to);
        else if (from + move >= whole.from && from + move < whole.to) {
            this.#select(from + move, to + move);
        }
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    #select(from, to) {
        this.choose(to > from && from >= 0 ? { from, to } : { from: 0, to: 0 });
    }

    /** @param {TimeRange} range */
    #zoom(range) {
        if (!range.to) return;
        this.visible = range;
        this.draw();
        this.plot.focus();
    }

    #reset() {
        this.#zoom(this.whole);
        this.#select(0, 0);
    }
}
