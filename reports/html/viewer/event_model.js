// One event's frames, call tree and samples, unpacked when they are first needed.
import { unpackColumn } from "./column.js";

/** FrameKind in profile.h. */
export const FRAME_KINDS = ["managed", "wrapper", "trampoline", "native", "kernel", "marker"];

export class Samples {
    /** @param {SampleData} data */
    constructor(data) {
        this.data = data;
        this.length = data.length;
        this.resolution = data.resolution;
        /** @type {Map<SampleColumn, Float64Array>} */
        this.columns = new Map();
    }

    /** @param {SampleColumn} name */
    column(name) {
        const values =
            this.columns.get(name) ?? unpackColumn(this.data[name], new Float64Array(this.length));
        this.columns.set(name, values);
        return values;
    }
}

/** Nodes in arrays. Node 0 is the root, so 0 also ends a list of children. */
class CallTree {
    /** @param {EventData["nodes"]} nodes */
    constructor({ length, parent, frame }) {
        this.length = length;
        this.parent = unpackColumn(parent, new Int32Array(length));
        this.frame = unpackColumn(frame, new Int32Array(length));
        this.firstChild = new Int32Array(length);
        this.nextSibling = new Int32Array(length);
        for (let node = length - 1; node > 0; node--) {
            this.nextSibling[node] = this.firstChild[this.parent[node]];
            this.firstChild[this.parent[node]] = node;
        }
    }

    /**
     * For each node, its own weight and that of all it calls.
     * @param {Float64Array} own
     */
    accumulate(own) {
        const { parent } = this;
        const total = own.slice();
        for (let node = this.length - 1; node > 0; node--) total[parent[node]] += total[node];
        return total;
    }

    /**
     * Sums `total` by key. A stack counts once for a key, however often it recurses through it.
     * @param {Float64Array} total
     * @param {number} keys how many there are
     * @param {(node: number) => number} keyOf 0 for a node of no interest
     */
    sumOnce(total, keys, keyOf) {
        const { parent, firstChild, nextSibling } = this;
        const sums = new Float64Array(keys);
        const open = new Int32Array(keys);
        for (let node = firstChild[0]; node;) {
            const key = keyOf(node);
            if (!open[key]++) sums[key] += total[node];
            let next = total[node] ? firstChild[node] : 0;
            for (; !next && node; node = parent[node]) {
                open[keyOf(node)]--;
                next = nextSibling[node];
            }
            node = next;
        }
        sums[0] = 0;
        return sums;
    }
}

export class EventModel {
    /** @type {CallTree | undefined} */
    #tree;
    /** @type {Map<Grouping, Int32Array>} */
    #groups = new Map();

    /** @param {EventData} data */
    constructor(data) {
        this.data = data;
        this.samples = new Samples(data.samples);
        this.before = data.before && new Samples(data.before);
        this.frameCount = data.frames.names.length;
        this.kinds = unpackColumn(data.frames.kind, new Int32Array(this.frameCount));
    }

    get tree() {
        return (this.#tree ??= new CallTree(this.data.nodes));
    }

    /**
     * For each frame, the frame that stands for its method, class and so on.
     * @param {Grouping} by
     */
    groups(by) {
        const groups =
            this.#groups.get(by) ??
            unpackColumn(this.data.frames.groups[by], new Int32Array(this.frameCount));
        this.#groups.set(by, groups);
        return groups;
    }

    /** @param {number} frame */
    name(frame) {
        const { names } = this.data.frames;
        const method = this.groups("method")[frame];
        return method === frame ? names[frame] || "[unknown]" : names[method] + names[frame];
    }

    /**
     * "Parser.cs:40" or "IL_001c", or "" for a frame that is a whole method.
     * @param {number} frame
     */
    line(frame) {
        return this.groups("method")[frame] === frame ? "" : this.data.frames.names[frame].trim();
    }

    /** @param {number} frame */
    kind(frame) {
        return FRAME_KINDS[this.kinds[frame]];
    }
}
