// The boxes of a flame graph. A box finds its children only when it is wide enough to be seen, so
// the work depends on the screen more than on the number of stacks.

/** @typedef {import("./weights.js").Weights} Weights */
/** @typedef {import("./weights.js").Measure} Measure */

/**
 * @typedef {object} Box
 * @property {number} frame 0 at the root
 * @property {Box | null} parent
 * @property {number[]} nodes of the call tree that it merges
 * @property {number[]} weighed for each of those, the node whose weight it brings
 * @property {number} now
 * @property {number} before
 * @property {number} variance
 * @property {number} size what sets its width
 * @property {Box[]} [children]
 */

/** @typedef {{box: Box, x: number, width: number, depth: number}} PlacedBox */

const NARROWEST_BOX = 0.7;

/**
 * @param {number} frame
 * @param {Box | null} parent
 * @returns {Box}
 */
function emptyBox(frame, parent) {
    return { frame, parent, nodes: [], weighed: [], now: 0, before: 0, variance: 0, size: 0 };
}

export class FlameBoxes {
    /**
     * @param {Weights} weights
     * @param {Grouping} by
     * @param {boolean} inverted
     * @param {string} widths
     */
    constructor(weights, by, inverted, widths) {
        this.weights = weights;
        this.event = weights.event;
        this.groups = this.event.groups(by);
        this.inverted = inverted;
        /** Calls within a class or an assembly are one box. A method that recurses is many. */
        this.collapses = by !== "method" && by !== "line";
        this.nowShare = widths === "old" && weights.before ? 0 : 1;
        this.beforeShare = widths === "new" ? 0 : 1;
        const amounts = (/** @type {Measure | undefined} */ measure) =>
            inverted ? measure?.end : measure?.total;
        this.now = inverted ? weights.now.end : weights.now.total;
        this.before = amounts(weights.before);
        this.variance = amounts(weights.variance);

        this.root = emptyBox(0, null);
        this.root.now = weights.now.sum;
        this.root.before = weights.before?.sum ?? 0;
        this.root.variance = weights.variance?.sum ?? 0;
        this.root.size = this.root.now * this.nowShare + this.root.before * this.beforeShare;
        this.root.nodes.push(0);
    }

    /** @param {number} node */
    frameOf(node) {
        return this.groups[this.event.tree.frame[node]];
    }

    /**
     * @param {Box} box
     * @param {(node: number, weighed: number) => void} visit
     */
    #visitCallees(box, visit) {
        const { firstChild, nextSibling } = this.event.tree;
        const pending = box.nodes.slice();
        for (const caller of pending) {
            for (let node = firstChild[caller]; node; node = nextSibling[node]) {
                if (this.collapses && this.frameOf(node) === box.frame) pending.push(node);
                else visit(node, node);
            }
        }
    }

    /**
     * @param {Box} box
     * @param {(node: number, weighed: number) => void} visit
     */
    #visitCallers(box, visit) {
        const { parent, length } = this.event.tree;
        if (box === this.root) {
            for (let node = 1; node < length; node++) visit(node, node);
            return;
        }
        box.nodes.forEach((callee, index) => {
            let node = parent[callee];
            while (this.collapses && node && this.frameOf(node) === box.frame) node = parent[node];
            if (node) visit(node, box.weighed[index]);
        });
    }

    /**
     * Widest first.
     * @param {Box} box
     */
    children(box) {
        if (box.children) return box.children;
        /** @type {Map<number, Box>} */
        const byFrame = new Map();
        /** @type {(node: number, weighed: number) => void} */
        const add = (node, weighed) => {
            const now = this.now[weighed];
            const before = this.before?.[weighed] ?? 0;
            if (!now && !before) return;
            const frame = this.frameOf(node);
            let child = byFrame.get(frame);
            if (!child) byFrame.set(frame, (child = emptyBox(frame, box)));
            child.nodes.push(node);
            child.weighed.push(weighed);
            child.now += now;
            child.before += before;
            child.variance += this.variance?.[weighed] ?? 0;
            child.size += now * this.nowShare + before * this.beforeShare;
        };
        if (this.inverted) this.#visitCallers(box, add);
        else this.#visitCallees(box, add);
        box.children = [...byFrame.values()].sort((a, b) => b.size - a.size || a.frame - b.frame);
        return box.children;
    }

    /**
     * The box that is reached by the same frames as one of another graph, or as near as there is.
     * @param {Box} other
     */
    counterpart(other) {
        let box = this.root;
        for (const { frame } of boxPath(other).slice(1)) {
            const child = this.children(box).find((candidate) => candidate.frame === frame);
            if (!child?.size) break;
            box = child;
        }
        return box;
    }

    /**
     * The boxes that can be seen when `zoomed` fills the width, in rows from the root.
     * @param {Box} zoomed
     * @param {number} width
     * @returns {PlacedBox[][]}
     */
    layOut(zoomed, width) {
        const rows = boxPath(zoomed).map((box, depth) => [{ box, x: 0, width, depth }]);
        const scale = zoomed.size ? width / zoomed.size : 0;
        for (let depth = rows.length; ; depth++) {
            const row = [];
            for (const placed of rows[depth - 1]) {
                let { x } = placed;
                for (const box of this.children(placed.box)) {
                    if (box.size * scale < NARROWEST_BOX) break;
                    row.push({ box, x, width: box.size * scale, depth });
                    x += box.size * scale;
                }
            }
            if (!row.length) return rows;
            rows.push(row);
        }
    }
}

/**
 * From the root to `box`.
 * @param {Box} box
 */
function boxPath(box) {
    const path = [box];
    for (let above = box.parent; above; above = above.parent) path.push(above);
    return path.reverse();
}
