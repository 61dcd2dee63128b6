// One event's tab: its total, the controls, the flame graph and the tables.
import { Breakdown, groupingChoices } from "./breakdown.js";
import { searchMatcher } from "./choices.js";
import { element, fill, part, showChoices } from "./elements.js";
import { FRAME_KINDS } from "./event_model.js";
import { findingTable, findingText } from "./findings.js";
import { FlameBoxes } from "./flame_boxes.js";
import { FlameGraph } from "./flame_graph.js";
import { caveats, headline } from "./headline.js";
import { labelColumn } from "./table_columns.js";
import { formatShare } from "./units.js";

/** @typedef {import("./choices.js").Choices} Choices */
/** @typedef {import("./weights.js").Weights} Weights */

export class EventView {
    searchBox = /** @type {HTMLInputElement} */ (part("search"));
    framesList = /** @type {HTMLSelectElement} */ (part("frames"));

    /**
     * @param {PageData} page
     * @param {import("./choices.js").Choose} choose
     */
    constructor(page, choose) {
        this.page = page;
        this.choose = choose;
        this.breakdown = new Breakdown(page, choose);
        this.flameGraph = new FlameGraph((frame) => this.breakdown.follow(frame));
        const { searchBox, framesList } = this;
        framesList.onchange = () => choose({ frames: framesList.value });
        searchBox.oninput = () => choose({ search: searchBox.value });
    }

    /**
     * @param {Weights} weights
     * @param {Choices} choices
     */
    show(weights, choices) {
        const groupings = groupingChoices(this.page, weights.event.data);
        const [by] = groupings.find(([name]) => name === choices.frames) ?? groupings[0];
        const boxes = new FlameBoxes(weights, by, choices.inverted, choices.widths);
        const [figure, context] = headline(weights, this.page.recording, choices);
        part("event-total").textContent = figure;
        fill(part("event-context"), context, ...caveats(weights, choices));
        this.#showGroupings(groupings, by);
        this.#showControls(weights.event.data, choices);
        this.#showSearch(boxes, choices.search);
        this.#showLegend(weights);
        this.flameGraph.show(boxes, choices.search);
        this.breakdown.show(weights, choices);
        this.#showFinding(weights.event.data.name);
    }

    /**
     * @param {[Grouping, string][]} groupings
     * @param {Grouping} chosen
     */
    #showGroupings(groupings, chosen) {
        const { framesList } = this;
        if (framesList.length !== groupings.length) {
            fill(
                framesList,
                ...groupings.map(([by, title]) => new Option(`By ${title.toLowerCase()}`, by)),
            );
        }
        framesList.hidden = groupings.length < 2;
        framesList.value = chosen;
    }

    /** @param {string} name of the event */
    #showFinding(name) {
        const finding = this.page.inDepth.find(({ key }) => key === name);
        const body = part("in-depth");
        if (!finding || body.dataset.event === name) return;
        body.dataset.event = name;
        fill(
            body,
            ...findingText(finding),
            element(
                "div",
                { className: "columns" },
                ...finding.tables.map((table) => findingTable(table, true)),
            ),
        );
    }

    /**
     * @param {EventData} type
     * @param {Choices} choices
     */
    #showControls(type, choices) {
        /** @type {(name: "inverted" | "counts" | "idle", off: string, on: string) => void} */
        const showSwitch = (name, off, on) => {
            /** @type {[string, string][]} */
            const states = [
                ["false", off],
                ["true", on],
            ];
            showChoices(part(name), on ? states : [], String(choices[name]), (value) =>
                this.choose({ [name]: value === "true" }),
            );
        };
        const counted = type.countNoun ?? "";
        const measure = type.unit === "bytes" ? "Bytes" : "Time";
        const hasIdle = type.samples.idle || type.before?.idle;
        showSwitch("inverted", "Top down", "Inverted");
        showSwitch("counts", measure, counted.charAt(0).toUpperCase() + counted.slice(1));
        showSwitch("idle", "Without idle", hasIdle ? "With idle" : "");
        /** @type {[string, string][]} */
        const sides = [
            ["both", "Old + new"],
            ["old", "Old"],
            ["new", "New"],
        ];
        showChoices(part("widths"), type.before ? sides : [], choices.widths, (widths) =>
            this.choose({ widths }),
        );
    }

    /**
     * @param {FlameBoxes} boxes
     * @param {string} search
     */
    #showSearch(boxes, search) {
        const { event, weights } = boxes;
        if (this.searchBox.value !== search) this.searchBox.value = search;
        part("search-total").textContent = "";
        if (!search) return;
        const matches = searchMatcher(search);
        const found = Uint8Array.from(event.kinds, (_, frame) =>
            Number(matches(event.name(frame))),
        );
        const [, sum] = event.tree.sumOnce(weights.now.total, 2, (n) => found[boxes.frameOf(n)]);
        const share = formatShare(sum, weights.now.sum);
        part("search-total").textContent = `${weights.describe(sum)} (${share}) in matches`;
    }

    /** @param {Weights} weights */
    #showLegend({ event, before }) {
        const labels = event.data.labelIsLeaf && labelColumn(event);
        const present = new Set(event.kinds.subarray(1));
        const kinds = FRAME_KINDS.filter((kind, index) => present.has(index) && kind !== "marker");
        const keys = before
            ? [
                  ["more", "more"],
                  ["less", "less"],
                  ["marker", "unchanged or noise"],
              ]
            : kinds.map((kind) => [kind, kind]);
        if (labels && !before) keys.push(["label", labels.title.toLowerCase()]);
        const key = (/** @type {string[]} */ [look, text]) =>
            element("span", { className: `kind ${look}` }, text);
        fill(part("legend"), ...keys.map(key));
    }
}
