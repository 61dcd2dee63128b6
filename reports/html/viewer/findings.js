// Sections of the text report, as elements.
import { element } from "./elements.js";

/** Of what stands under a row of a brief table. */
const BRIEF_SHARES = 2;
const BRIEF_FRAMES = 6;

/** @param {Finding} finding */
export function describesRecording({ key }) {
    return ["recording", "old", "new"].includes(key);
}

/** @param {Finding} finding */
export function findingText({ facts, notes }) {
    return [
        element(
            "p",
            { className: "context facts" },
            ...facts.map((fact) => element("span", {}, fact)),
        ),
        ...notes.map((note) => element("p", { className: "note" }, note)),
    ];
}

/**
 * @param {FindingDetail} detail
 * @param {boolean} inDepth
 */
function detailLines({ title, isStack, items, omitted }, inDepth) {
    const shown = inDepth ? items : items.slice(0, isStack ? BRIEF_FRAMES : BRIEF_SHARES);
    const texts = shown.map(({ name, percent }) =>
        isStack ? name : `${name} (${percent.toFixed(0)}%)`,
    );
    const left = omitted + items.length - shown.length;
    if (isStack && left) texts.push(`${left} more`);
    const lines = inDepth || isStack ? texts : [texts.join(", ")];
    return lines.map((text, index) =>
        element("div", { title: text }, index ? text : `${title} ${text}`),
    );
}

/**
 * @param {FindingTable} table
 * @param {boolean} inDepth
 * @param {(name: string) => (() => void) | null} [opener] what a click on a name does
 */
export function findingTable({ title, columns, rows, omitted }, inDepth, opener) {
    const lengths = columns.map((_, i) => Math.max(...rows.map(({ cells }) => cells[i].length)));
    const longest = lengths.indexOf(Math.max(...lengths));
    const looks = columns.map(({ isText }, i) =>
        !isText ? "number" : i === longest ? "name longest" : "name",
    );
    /** @type {(text: string, index: number) => HTMLElement} */
    const cell = (text, index) => {
        const { isText } = columns[index];
        const onclick = isText && opener?.(text);
        const content = onclick ? element("button", { onclick }, text) : text;
        return element("td", { className: looks[index], title: isText ? text : "" }, content);
    };
    // What stands under a row starts where its names do.
    const indent = Math.max(
        0,
        columns.findIndex(({ isText }) => isText),
    );
    /** @param {FindingDetail} detail */
    const detailRow = (detail) =>
        element(
            "tr",
            { className: "detail" },
            indent > 0 && element("td", { colSpan: indent }),
            element(
                "td",
                { className: "name", colSpan: columns.length - indent },
                ...detailLines(detail, inDepth),
            ),
        );
    const lines = rows.flatMap(({ cells, details }) => [
        element("tr", {}, ...cells.map(cell)),
        ...details.map(detailRow),
    ]);
    const headings = columns.map((column, index) =>
        element("th", { scope: "col", className: looks[index] }, column.title),
    );
    return element(
        "div",
        { className: "finding" },
        element(
            "table",
            {},
            title && element("caption", {}, title),
            element("thead", {}, element("tr", {}, ...headings)),
            element("tbody", {}, ...lines),
        ),
        inDepth && omitted > 0 && element("p", { className: "muted" }, `${omitted} more`),
    );
}
