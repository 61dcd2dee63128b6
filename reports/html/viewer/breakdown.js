// The table under the flame graph, and beside it the callers, callees and hot lines of one row.
import { searchMatcher } from "./choices.js";
import { element, fill, part, showChoices } from "./elements.js";
import { Table } from "./table.js";
import { Amounts, frameColumn, labelColumn, threadColumn } from "./table_columns.js";

/** @typedef {import("./choices.js").Choices} Choices */
/** @typedef {import("./table.js").TableColumn} TableColumn */
/** @typedef {import("./weights.js").Weights} Weights */

/** @type {Record<Grouping, string>} */
const GROUPING_TITLES = {
    method: "Method",
    line: "Line",
    class: "Class",
    namespace: "Namespace",
    assembly: "Assembly",
};

const BREAKDOWN_ROWS = 25;
const DETAIL_ROWS = 8;

/**
 * The groupings that the page can offer: a report that is already grouped has only its own.
 * @param {PageData} page
 * @param {EventData} event
 * @returns {[Grouping, string][]}
 */
export function groupingChoices({ by, before }, { name }) {
    if (name === "heap") return [["method", "Holder"]];
    if (by !== "method" && by !== "line") return [["method", by[0].toUpperCase() + by.slice(1)]];
    const all = /** @type {[Grouping, string][]} */ (Object.entries(GROUPING_TITLES));
    return all.filter(([grouping]) => grouping !== "line" || !before || by === "line");
}

export class Breakdown {
    table = new Table(part("breakdown-table"), BREAKDOWN_ROWS, (row) => this.pickRow(row));
    /** @type {(row: number) => void} */
    pickRow = () => {};
    /** @type {{weights: Weights, kind: string} | undefined} */
    shown;

    /**
     * @param {PageData} page
     * @param {import("./choices.js").Choose} choose
     */
    constructor(page, choose) {
        this.page = page;
        this.choose = choose;
    }

    /**
     * @param {Weights} weights
     * @param {Choices} choices
     */
    show(weights, { table, search }) {
        const labels = labelColumn(weights.event);
        /** @type {[string, string][]} */
        const kinds = groupingChoices(this.page, weights.event.data);
        if (labels) kinds.push(["label", labels.title]);
        if (!this.page.before && !weights.event.data.isSnapshot) kinds.push(["thread", "Thread"]);
        const [kind, title] = kinds.find(([name]) => name === table) ?? kinds[0];
        showChoices(part("breakdown-kind"), kinds, kind, (name) => this.choose({ table: name }));

        const alike = this.shown?.weights.event === weights.event && this.shown.kind === kind;
        this.shown = { weights, kind };
        const { columns, rows } =
            kind === "thread"
                ? this.#threads(weights)
                : kind === "label" && labels
                  ? this.#labels(weights, labels)
                  : this.#frames(weights, /** @type {Grouping} */ (kind), title);
        const matches = searchMatcher(search);
        const found = search ? rows.filter((row) => matches(columns[0].text(row))) : rows;
        this.table.show(columns, found);
        const first = alike && found.includes(this.table.picked) ? this.table.picked : found[0];
        if (first === undefined || kind === "thread") this.#showDetails("", []);
        else this.pickRow(first);
    }

    /**
     * Shows the details of a box of the flame graph, if the table lists such frames.
     * @param {number} frame
     */
    follow(frame) {
        const listed = this.shown?.kind !== "thread" && this.table.rows.includes(frame);
        if (frame && listed) this.pickRow(frame);
    }

    /** @param {Weights} weights */
    #threads(weights) {
        const amounts = new Amounts(weights, (measure) => measure.byThread);

        this.pickRow = (thread) => this.choose({ thread, table: "method", search: "" });
        this.table.picked = -1;
        const names = threadColumn(this.page.recording);
        return { columns: [names, ...amounts.columns("Total")], rows: amounts.rows() };
    }

    /**
     * @param {Weights} weights
     * @param {TableColumn} names
     */
    #labels(weights, names) {
        const { event } = weights;
        const amounts = new Amounts(weights, (measure) => measure.byLabel);
        this.pickRow = (label) => {
            this.table.mark(label);
            const { parent, frame } = event.tree;
            const lines = event.groups("line");
            const sources = new Amounts(weights, ({ end }) => {
                const sums = new Float64Array(event.frameCount);
                end.forEach((amount, node) => {
                    if (frame[node] === label) sums[lines[frame[parent[node]]]] += amount;
                });
                return sums;
            });
            const title = event.data.name === "heap" ? "Held by" : "Comes from";
            const sections = [this.#detail(frameColumn(title, event), sources)];
            this.#showDetails(event.name(label), event.data.labelIsLeaf ? sections : []);
        };
        return { columns: [names, ...amounts.columns("Total")], rows: amounts.rows() };
    }

    /**
     * @param {Weights} weights
     * @param {Grouping} by
     * @param {string} title
     */
    #frames(weights, by, title) {
        const { event } = weights;
        const groups = event.groups(by);
        const { frame } = event.tree;
        const self = new Amounts(weights, (measure) => measure.selfBy(by));
        const total = new Amounts(weights, (measure) => measure.totalBy((n) => groups[frame[n]]));
        this.pickRow = (group) => this.#pickFrame(weights, by, group);
        return {
            columns: [
                frameColumn(title, event),
                ...self.columns("Self"),
                ...total.columns("Total", true),
            ],
            rows: [...groups.keys()].filter((row) => self.has(row) || total.has(row)),
        };
    }

    /**
     * @param {Weights} weights
     * @param {Grouping} by
     * @param {number} group
     */
    #pickFrame(weights, by, group) {
        const { event } = weights;
        const { parent, frame } = event.tree;
        const groups = event.groups(by);
        const groupOf = (/** @type {number} */ node) => groups[frame[node]];
        const sum = (/** @type {(node: number) => number} */ frameOf) =>
            new Amounts(weights, (measure) => measure.totalBy(frameOf));
        const crosses = (/** @type {number} */ node) => groupOf(node) !== groupOf(parent[node]);
        const callers = sum((n) => (groupOf(n) === group && crosses(n) ? groupOf(parent[n]) : 0));
        const callees = sum((n) => (groupOf(parent[n]) === group && crosses(n) ? groupOf(n) : 0));
        const visit = (/** @type {number} */ other) => {
            this.#pickFrame(weights, by, other);
            part("details").focus({ preventScroll: true });
        };
        const heap = event.data.name === "heap";
        const sections = [
            this.#detail(frameColumn(heap ? "Held by" : "Callers", event), callers, visit),
            this.#detail(frameColumn(heap ? "Holds" : "Callees", event), callees, visit),
        ];
        if (by === "method") {
            const lines = sum((n) => (groupOf(n) === group && frame[n] !== group ? frame[n] : 0));
            const names = { title: "Hot lines", text: (/** @type {number} */ f) => event.line(f) };
            if (lines.rows().length) sections.unshift(this.#detail(names, lines));
        } else if (by !== "line") {
            const methods = event.groups("method");
            const members = sum((node) => (groupOf(node) === group ? methods[frame[node]] : 0));
            sections.unshift(this.#detail(frameColumn("Methods", event), members));
        }
        this.table.mark(group);
        this.#showDetails(event.name(group), sections);
    }

    /**
     * @param {TableColumn} names
     * @param {Amounts} amounts
     * @param {(row: number) => void} [onPick]
     */
    #detail(names, amounts, onPick) {
        const section = element("div", { ariaLabel: names.title, role: "group" });
        const table = new Table(section, DETAIL_ROWS, onPick);
        table.show([names, ...amounts.columns("Total", true)], amounts.rows());
        return section;
    }

    /**
     * @param {string} name
     * @param {HTMLElement[]} sections
     */
    #showDetails(name, sections) {
        fill(part("details"), element("h3", {}, name), ...sections);
        part("details").hidden = !sections.length;
    }
}
