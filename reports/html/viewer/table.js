// A table that sorts by any column and shows its rows a page at a time. A row is just a number.
import { bindKeys, element, fill } from "./elements.js";

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(row: number) => string} text
 * @property {(row: number) => number} [value] to sort by, largest first; without it, by `text`
 * @property {(row: number) => number} [bar] from 0 to 1
 * @property {(row: number) => string} [look] a class in style/
 */

export class Table {
    /**
     * @param {HTMLElement} container
     * @param {number} pageSize
     * @param {(row: number) => void} [onPick]
     */
    constructor(container, pageSize, onPick) {
        this.container = container;
        this.pageSize = pageSize;
        this.onPick = onPick;
        /** @type {TableColumn[]} */
        this.columns = [];
        /** @type {number[]} */
        this.rows = [];
        this.order = { title: "", reversed: false };
        this.picked = -1;
        bindKeys(container, {
            ArrowDown: () => this.#step(1),
            ArrowUp: () => this.#step(-1),
        });
    }

    /**
     * It is sorted by the first column with a `value`, until the user chooses another.
     * @param {TableColumn[]} columns
     * @param {number[]} rows
     */
    show(columns, rows) {
        this.columns = columns;
        this.rows = rows;
        this.#sort();
    }

    /** @param {number} row */
    mark(row) {
        this.picked = row;
        const lines = this.container.querySelectorAll("tbody tr");
        lines.forEach((line, index) => line.classList.toggle("picked", this.rows[index] === row));
    }

    get #sortedColumn() {
        const { columns, order } = this;
        return columns.find(({ title }) => title === order.title) ?? columns.find((c) => c.value);
    }

    #sort() {
        const column = this.#sortedColumn;
        if (!column) return;
        const sign = this.order.reversed && this.order.title === column.title ? -1 : 1;
        const { value, text } = column;
        const { compare } = new Intl.Collator("en", { numeric: true });
        // The last column breaks ties: among methods with no time of their own, that is the total.
        const last = this.columns.at(-1)?.value ?? (() => 0);
        this.rows.sort(
            (a, b) =>
                sign *
                (value ? value(b) - value(a) || last(b) - last(a) : compare(text(a), text(b))),
        );
        this.#render(column, sign > 0 === Boolean(value) ? "descending" : "ascending");
    }

    /**
     * @param {TableColumn} sorted
     * @param {string} direction
     */
    #render(sorted, direction) {
        const headings = this.columns.map((column, index) => {
            const onclick = () => {
                const reversed = this.order.title === column.title && this.order.reversed;
                this.order = { title: column.title, reversed: column === sorted && !reversed };
                this.#sort();
                this.container.querySelectorAll("button")[index].focus();
            };
            const ariaSort = column === sorted ? direction : null;
            const className = column.value ? "number" : "";
            const button = element("button", { onclick }, column.title);
            return element("th", { scope: "col", className, ariaSort }, button);
        });
        const body = element("tbody");
        const more = element("button", { className: "more-rows", onclick: () => addPage() });
        const addPage = () => {
            const next = this.rows.slice(body.rows.length, body.rows.length + this.pageSize);
            body.append(...next.map((row) => this.#line(row)));
            const left = this.rows.length - body.rows.length;
            more.textContent = `Show more (${left.toLocaleString("en-US")} left)`;
            more.hidden = !left;
            // One stop for Tab; the arrow keys reach the others.
            if (this.onPick && body.rows.length) body.rows[0].tabIndex = 0;
        };
        addPage();
        const head = element("thead", {}, element("tr", {}, ...headings));
        const empty = !this.rows.length && element("p", { className: "muted" }, "None");
        fill(this.container, element("table", {}, head, body), empty, more);
    }

    /** @param {number} row */
    #line(row) {
        const cells = this.columns.map(({ text, value, bar, look }) => {
            const className = `${value ? "number" : "name"} ${look?.(row) ?? ""}`;
            const cell = element("td", { className, title: value ? "" : text(row) }, text(row));
            if (bar) cell.style.setProperty("--bar", `${100 * bar(row)}%`);
            return cell;
        });
        const line = element("tr", { className: row === this.picked ? "picked" : "" }, ...cells);
        const { onPick } = this;
        if (onPick) {
            line.tabIndex = -1;
            line.onclick = () => onPick(row);
            bindKeys(line, { Enter: () => onPick(row) });
        }
        return line;
    }

    /** @param {number} by */
    #step(by) {
        const lines = [...this.container.querySelectorAll("tr")].slice(1);
        lines[lines.findIndex((line) => line === document.activeElement) + by]?.focus();
    }
}
