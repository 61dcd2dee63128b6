// The first tab. It shows the findings of the text report, or, while the user has selected a time
// or a thread, each event's total and leaders within that.
import { element, fill, part } from "./elements.js";
import { describesRecording, findingTable, findingText } from "./findings.js";
import { caveats, headline } from "./headline.js";
import { Table } from "./table.js";
import { Amounts, frameColumn, labelColumn, threadColumn } from "./table_columns.js";

/** @typedef {import("./choices.js").Choices} Choices */
/** @typedef {import("./choices.js").Choose} Choose */
/** @typedef {import("./elements.js").Child} Child */
/** @typedef {import("./event_model.js").EventModel} EventModel */
/** @typedef {import("./weights.js").Weights} Weights */

const CARD_ROWS = 6;
const CARD_THREADS = 3;

/**
 * @param {string} title
 * @param {(() => void) | null} onclick
 * @param {string} figure
 * @param {Child[]} body
 */
function card(title, onclick, figure, body) {
    const heading = element(
        "h2",
        {},
        onclick ? element("button", { onclick }, title) : title,
        element("span", { className: "figure" }, figure),
    );
    return element("section", { className: "panel card", ariaLabel: title }, heading, ...body);
}

/**
 * @param {Finding} finding
 * @param {EventModel | undefined} event
 * @param {boolean} inDepth
 * @param {Choose} choose
 */
function findingCard(finding, event, inDepth, choose) {
    const { key: view, title, facts, tables } = finding;
    const frames = new Set(event?.data.frames.names);
    const opener = (/** @type {string} */ search) =>
        frames.has(search) ? () => choose({ view, search }) : null;
    const leads = event && !event.before ? 1 : 0;
    const text = findingText({ ...finding, facts: facts.slice(leads) });
    return card(
        title,
        event?.samples.length ? () => choose({ view }) : null,
        leads ? facts[0] : "",
        [
            ...(describesRecording(finding) ? [] : text),
            element(
                "div",
                { className: "columns" },
                ...tables.map((table) => findingTable(table, inDepth, opener)),
            ),
        ],
    );
}

/**
 * @param {PageData} page
 * @param {EventModel[]} events
 * @param {Choose} choose
 */
export function showFindings(page, events, choose) {
    const cards = page.brief.flatMap((brief, index) => {
        if (describesRecording(brief) && !brief.tables.length) return [];
        const event = events.find(({ data }) => data.name === brief.key);
        // What has no tab of its own is shown here in full.
        const inDepth = !event && !describesRecording(brief) && brief.key !== "profiler";
        return [findingCard(inDepth ? page.inDepth[index] : brief, event, inDepth, choose)];
    });
    // An event with nothing to list does not lead.
    const isEmpty = (/** @type {HTMLElement} */ each) => Number(!each.querySelector("table"));
    cards.sort((a, b) => isEmpty(a) - isEmpty(b));
    if (events.length < 2) cards.forEach((each) => each.classList.add("wide"));
    fill(part("summary"), ...cards);
}

/**
 * @param {Weights} weights
 * @param {RecordingData} recording
 * @param {Choices} choices
 * @param {Choose} choose
 */
function selectionCard(weights, recording, choices, choose) {
    const { event } = weights;
    const { name: view, title, labelIsLeaf } = event.data;
    const labels = labelIsLeaf && labelColumn(event);
    const amounts = new Amounts(weights, (measure) =>
        labels ? measure.byLabel : measure.ownByMethod(),
    );
    const leaders = element("div");
    const open = (/** @type {number} */ frame) => choose({ view, search: event.name(frame) });
    new Table(leaders, CARD_ROWS, open).show(
        [
            labels ||
                frameColumn(view === "cpu" ? "Method, with its native code" : "Method", event),
            ...amounts.columns("Total"),
        ],
        amounts.rows(),
    );
    const threads = element("div");
    const byThread = new Amounts(weights, (measure) => measure.byThread);
    new Table(threads, CARD_THREADS, (thread) => choose({ view, thread })).show(
        [threadColumn(recording), ...byThread.columns("Total")],
        byThread.rows(),
    );
    const [figure, context] = headline(weights, recording, choices);
    return card(title, () => choose({ view }), figure, [
        element("p", { className: "context" }, context, ...caveats(weights, choices)),
        weights.now.sum > 0 && leaders,
        byThread.rows().length > 1 && threads,
    ]);
}

/**
 * @param {Weights[]} events
 * @param {RecordingData} recording
 * @param {Choices} choices
 * @param {Choose} choose
 */
export function showSelection(events, recording, choices, choose) {
    fill(part("summary"), ...events.map((each) => selectionCard(each, recording, choices, choose)));
}
