// The flame graph on the page: scrolling, zoom, pointer and keys. The root is at the top.
import { searchMatcher } from "./choices.js";
import { bindKeys, hideTooltip, part, prepareCanvas, showTooltip } from "./elements.js";
import { FlamePainter, ROW_HEIGHT } from "./flame_painter.js";
import { formatChange, formatGrowth, formatShare } from "./units.js";
import { isNoise } from "./weights.js";

/** @typedef {import("./flame_boxes.js").Box} Box */
/** @typedef {import("./flame_boxes.js").PlacedBox} PlacedBox */
/** @typedef {import("./flame_boxes.js").FlameBoxes} FlameBoxes */

const TRUNK_SHARE = 0.9;
const TRUNK_ROWS_SHOWN = 3;

export class FlameGraph {
    // The canvas is only as tall as the window onto it, since a stack can be 2,048 rows deep.
    scroller = part("flame");
    canvas = /** @type {HTMLCanvasElement} */ (part("flame-canvas"));
    /** @type {PlacedBox[][]} */
    rows = [];
    /** @type {{boxes: FlameBoxes, zoomed: Box, cursor: Box} | undefined} */
    shown;
    search = "";

    /** @param {(frame: number) => void} onZoom */
    constructor(onZoom) {
        this.onZoom = onZoom;
        const { canvas, scroller } = this;
        scroller.onscroll = scroller.onblur = () => this.#draw();
        scroller.onfocus = () => this.#startCursor();
        canvas.onclick = (click) => this.#zoom(this.#boxAt(click)?.box);
        canvas.onmousemove = (move) => this.#hover(move);
        canvas.onmouseleave = hideTooltip;
        part("flame-reset").onclick = () => this.#zoom(this.shown?.boxes.root);
        bindKeys(scroller, {
            ArrowUp: () => this.#moveCursor(({ box }) => box.parent),
            ArrowDown: () =>
                this.#moveCursor(
                    ({ box, depth }) =>
                        this.rows[depth + 1]?.find((below) => below.box.parent === box)?.box,
                ),
            ArrowLeft: () => this.#moveCursor((placed) => this.#neighbour(placed, -1)),
            ArrowRight: () => this.#moveCursor((placed) => this.#neighbour(placed, 1)),
            Enter: () => this.#zoom(this.shown?.cursor),
            Escape: () => this.#zoom(this.shown?.boxes.root),
        });
    }

    /**
     * Keeps the zoom if only the selection of samples has changed.
     * @param {FlameBoxes} boxes
     * @param {string} search
     */
    show(boxes, search) {
        const last = this.shown;
        const alike = last?.boxes.groups === boxes.groups && last.boxes.inverted === boxes.inverted;
        const zoomed = alike ? boxes.counterpart(last.zoomed) : boxes.root;
        this.shown = { boxes, zoomed, cursor: zoomed };
        this.search = search;
        this.#layOut();
        if (!alike) this.#scrollPastTrunk();
    }

    /** Nearly every stack begins with the same dozen frames, which would fill half the window. */
    #scrollPastTrunk() {
        const { rows, scroller } = this;
        const narrow = TRUNK_SHARE * scroller.clientWidth;
        const fork = rows.findIndex((row) => row.every(({ width }) => width < narrow));
        scroller.scrollTop = ((fork < 0 ? rows.length : fork) - TRUNK_ROWS_SHOWN) * ROW_HEIGHT;
        this.#draw();
    }

    #layOut() {
        if (!this.shown) return;
        const { boxes, zoomed } = this.shown;
        this.rows = boxes.layOut(zoomed, this.scroller.clientWidth);
        part("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
        part("flame-reset").hidden = zoomed === boxes.root;
        this.#draw();
    }

    #draw() {
        if (!this.shown) return;
        const { boxes, zoomed, cursor } = this.shown;
        const { clientWidth, clientHeight, scrollTop } = this.scroller;
        const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
        const painter = new FlamePainter(
            context,
            boxes,
            this.search ? searchMatcher(this.search) : null,
        );
        const zoomDepth = this.#placed(zoomed)?.depth ?? 0;
        const first = Math.floor(scrollTop / ROW_HEIGHT);
        for (const placed of this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2).flat()) {
            const y = placed.depth * ROW_HEIGHT - scrollTop;
            painter.paint(placed, y, placed.depth < zoomDepth);
            if (placed.box === cursor && this.scroller.matches(":focus-visible")) {
                painter.outline(placed, y);
            }
        }
        part("flame-status").textContent = this.#describe(cursor).join(" · ");
    }

    /** @param {Box} box */
    #placed(box) {
        let depth = 0;
        for (let above = box.parent; above; above = above.parent) depth++;
        return this.rows[depth]?.find((placed) => placed.box === box);
    }

    /** @param {MouseEvent} pointer */
    #boxAt({ offsetX, offsetY }) {
        const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
        return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
    }

    /**
     * @param {PlacedBox} placed
     * @param {number} step
     */
    #neighbour(placed, step) {
        const row = this.rows[placed.depth];
        return row[row.indexOf(placed) + step]?.box;
    }

    /**
     * Its name, then its figures.
     * @param {Box} box
     */
    #describe({ frame, now, before, variance }) {
        if (!this.shown) return [];
        const { event, weights, root } = this.shown.boxes;
        const name = frame ? event.name(frame) : "all";
        if (!weights.before) {
            return [name, `${weights.describe(now)}, ${formatShare(now, root.now)} of all`];
        }
        const noise = now !== before && isNoise(now - before, variance) ? ", within noise" : "";
        return [
            name,
            `${weights.format(before)} → ${weights.describe(now)}`,
            `${formatChange(now - before, weights.unit)} (${formatGrowth(before, now)})${noise}`,
        ];
    }

    /** @param {MouseEvent} move */
    #hover(move) {
        const placed = this.#boxAt(move);
        this.canvas.style.cursor = placed ? "pointer" : "";
        if (!placed) return hideTooltip();
        const [name, ...figures] = this.#describe(placed.box);
        showTooltip(move, name, figures);
    }

    /** Puts the cursor on the first row in view, unless it is there or below. */
    #startCursor() {
        const first = Math.ceil(this.scroller.scrollTop / ROW_HEIGHT);
        const depth = this.shown && this.#placed(this.shown.cursor)?.depth;
        if (this.shown && (depth ?? 0) < first) this.shown.cursor = this.rows[first][0].box;
        this.#draw();
    }

    /** @param {(from: PlacedBox) => Box | null | undefined} step */
    #moveCursor(step) {
        const from = this.shown && this.#placed(this.shown.cursor);
        const box = from && step(from);
        if (!this.shown || !box) return;
        this.shown.cursor = box;
        const top = (this.#placed(box)?.depth ?? 0) * ROW_HEIGHT;
        const { scrollTop, clientHeight } = this.scroller;
        const lowest = top + ROW_HEIGHT - clientHeight;
        this.scroller.scrollTop = Math.min(top, Math.max(scrollTop, lowest));
        this.#draw();
    }

    /** @param {Box | undefined} box */
    #zoom(box) {
        if (!this.shown || !box) return;
        this.shown.zoomed = this.shown.cursor = box;
        hideTooltip();
        this.#layOut();
        this.onZoom(box.frame);
    }
}
