// The colours and the text of a flame graph's boxes.
import { themeValue } from "./elements.js";
import { isNoise } from "./weights.js";

/** @typedef {import("./flame_boxes.js").Box} Box */
/** @typedef {import("./flame_boxes.js").PlacedBox} PlacedBox */
/** @typedef {import("./flame_boxes.js").FlameBoxes} FlameBoxes */

export const ROW_HEIGHT = 19;
const TEXT_INSET = 4;
const NARROWEST_TEXT = 26;
const FADED = 0.3;

/**
 * The longest of "Shop.Cart:Add (int)", "Shop.Cart:Add", "Cart:Add", "Add" and "A…" that fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} width
 */
function fitName(context, name, width) {
    const bare = name.replace(/(?<=:\S+) \([^()]*\)/, "");
    const unqualified = bare.replace(/^(?:\w+\.)+(?=[^\s:]+(?::|$))/, "");
    const method = /^[^\s:]+:[^:]/.test(unqualified) && unqualified.replace(/^[^:]+:/, "");
    const shortest = method || unqualified;
    const fitting = [name, bare, unqualified, shortest].find(
        (text) => context.measureText(text).width <= width,
    );
    if (fitting) return fitting;
    const letters = [...shortest];
    const kept = Math.floor((letters.length * width) / context.measureText(shortest).width) - 2;
    return kept > 1 ? `${letters.slice(0, kept).join("")}…` : "";
}

/**
 * From 0 to 1, and the same for a name wherever it appears, to tell neighbours apart.
 * @param {string} name
 */
function nameShade(name) {
    let hash = 0;
    for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    return (hash % 16) / 15;
}

export class FlamePainter {
    /**
     * @param {CanvasRenderingContext2D} context
     * @param {FlameBoxes} boxes
     * @param {((name: string) => boolean) | null} matches the search
     */
    constructor(context, boxes, matches) {
        this.context = context;
        this.boxes = boxes;
        this.matches = matches;
        /** @type {Map<string, string>} */
        this.theme = new Map();
        context.font = `12px ${this.#themed("font")}`;
        context.textBaseline = "middle";
    }

    /** @param {string} name */
    #themed(name) {
        if (!this.theme.has(name)) this.theme.set(name, themeValue(name));
        return this.theme.get(name) ?? "";
    }

    /**
     * A colour of the theme, and how strongly to lay it on.
     * @param {Box} box
     * @param {string} name
     * @returns {[string, number]}
     */
    #colour({ frame, now, before, variance, parent, children }, name) {
        const { event, weights, inverted, root } = this.boxes;
        if (weights.before) {
            if (isNoise(now - before, variance)) return ["marker", 0.6];
            const change = (now - before) / Math.max(now, before);
            return [change > 0 ? "more" : "less", 0.3 + 0.7 * Math.abs(change)];
        }
        const isLeaf = inverted ? parent === root : !children?.length;
        const isLabel = frame && isLeaf && event.data.labelIsLeaf && weights.now.byLabel[frame];
        const kind = isLabel ? "label" : frame ? event.kind(frame) : "marker";
        return [kind, 0.68 + 0.32 * nameShade(name)];
    }

    /**
     * @param {PlacedBox} placed
     * @param {number} y
     * @param {boolean} aboveZoom
     */
    paint({ box, x, width }, y, aboveZoom) {
        const { context } = this;
        const name = box.frame ? this.boxes.event.name(box.frame) : "all";
        const matched = Boolean(box.frame && this.matches?.(name));
        const [colour, strength] = this.#colour(box, name);
        const faded = aboveZoom || (this.matches && !matched);
        const marked = matched && !this.boxes.weights.before;
        context.globalAlpha = faded ? strength * FADED : marked ? 1 : strength;
        context.fillStyle = this.#themed(marked ? "match" : colour);
        context.fillRect(x, y, width > 3 ? width - 1 : width * 0.8, ROW_HEIGHT - 1);
        if (width < NARROWEST_TEXT) return;
        const room = width - 2 * TEXT_INSET;
        context.globalAlpha = 1;
        context.fillStyle = this.#themed(faded ? "muted" : "box-text");
        context.fillText(fitName(context, name, room), x + TEXT_INSET, y + ROW_HEIGHT / 2, room);
    }

    /**
     * @param {PlacedBox} placed
     * @param {number} y
     */
    outline({ x, width }, y) {
        this.context.globalAlpha = 1;
        this.context.lineWidth = 2;
        this.context.strokeStyle = this.#themed("text");
        this.context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3);
    }
}
