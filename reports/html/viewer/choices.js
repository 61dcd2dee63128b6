// What the user has chosen to see. It is kept in the address, so that a view can be passed on.

const DEFAULT_CHOICES = {
    /** "summary" or an event. Without it, a report opens on the first and a diff on a graph. */
    view: "",
    /** The selected time. `to` is 0 if there is none. */
    from: 0,
    to: 0,
    /** Or -1 for all. */
    thread: -1,
    idle: false,
    /** Weigh by objects or waits rather than by bytes or time. */
    counts: false,
    frames: "method",
    inverted: false,
    /** In a diff: "both", "new" or "old". */
    widths: "both",
    search: "",
    table: "method",
};

/** @typedef {typeof DEFAULT_CHOICES} Choices */
/** @typedef {(change: Partial<Choices>) => void} Choose */

/** @returns {Choices} */
export function readChoices() {
    const query = new URLSearchParams(location.hash.slice(1));
    const entries = Object.entries(DEFAULT_CHOICES).map(([name, usual]) => {
        const text = query.get(name);
        if (text === null || typeof usual === "string") return [name, text ?? usual];
        if (typeof usual === "boolean") return [name, text === "true"];
        return [name, Number.isFinite(Number(text)) ? Number(text) : usual];
    });
    return Object.fromEntries(entries);
}

/** @param {Choices} choices */
export function writeChoices(choices) {
    const changed = Object.entries(choices)
        .filter(([name, value]) => value !== DEFAULT_CHOICES[/** @type {keyof Choices} */ (name)])
        .map(([name, value]) => [name, String(value)]);
    history.replaceState(null, "", `#${new URLSearchParams(changed)}`);
}

/**
 * Whether a name holds the search, in which `*` stands for any text and case does not matter.
 * @param {string} search
 * @returns {(name: string) => boolean}
 */
export function searchMatcher(search) {
    const pieces = search.toLowerCase().split("*");
    return (name) => {
        const lower = name.toLowerCase();
        let at = 0;
        return pieces.every((piece) => {
            const found = lower.indexOf(piece, at);
            at = found + piece.length;
            return found >= 0;
        });
    };
}
