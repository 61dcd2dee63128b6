// Reads the page's data, and shows again whatever a choice of the user's changes.
import { readChoices, writeChoices } from "./choices.js";
import { bindKeys, element, hideTooltip, part, showChoices } from "./elements.js";
import { EventModel } from "./event_model.js";
import { EventView } from "./event_view.js";
import { describesRecording } from "./findings.js";
import { showFindings, showSelection } from "./summary.js";
import { Timeline } from "./timeline.js";

import { Weights } from "./weights.js";

/** @typedef {import("./choices.js").Choices} Choices */

/** @param {PageData} page */
function showHeading({ application, before, brief }) {
    const name = application || "Recording";
    document.title = `${name} · mprof-bpf ${before ? "diff" : "report"}`;
    part("application").textContent = name;
    for (const { key, title, facts, notes } of brief.filter(describesRecording)) {
        const prefix = before ? `${title}: ` : "";
        const about = facts.filter((fact) => fact !== application).join(" · ");
        part("about").append(element("div", {}, prefix + about));
        const whose = key === "old" ? prefix : "";
        part("notices").append(...notes.map((text) => element("li", {}, whose + text)));
    }
}

class Viewer {
    choices = readChoices();

    /** @type {Map<EventModel, Weights>} */
    weighed = new Map();
    weighedFor = "";

    /** @param {PageData} page */
    constructor(page) {
        const { recording, before } = page;
        this.page = page;
        this.events = page.events.map((data) => new EventModel(data));
        this.eventView = new EventView(page, this.choose);
        const timed = !before && recording.duration > 0;
        if (timed && page.events.some((data) => !data.isSnapshot && data.samples.length)) {
            this.timeline = new Timeline(recording, this.events, this.choose);
            part("timeline").hidden = false;
        }
        this.#listen();
    }

    /** @type {import("./choices.js").Choose} */
    choose = (change) => {
        Object.assign(this.choices, change);
        this.#show();
        writeChoices(this.choices);
    };

    /** @returns {[string, string][]} */
    get #tabs() {
        const shown = this.page.events.filter((data) => data.samples.length || data.before?.length);
        return [
            ["summary", "Summary"],
            ...shown.map(({ name, title }) => /** @type {[string, string]} */ ([name, title])),
        ];
    }

    #listen() {
        const dark = matchMedia("(prefers-color-scheme: dark)");
        const help = /** @type {HTMLDialogElement} */ (part("help"));
        const switchTheme = () => this.#setTheme(document.documentElement.dataset.theme !== "dark");
        dark.onchange = () => this.#setTheme(dark.matches);
        part("theme").onclick = switchTheme;
        part("help-open").onclick = () => help.showModal();
        onresize = () => this.#redraw();
        onhashchange = () => this.choose(readChoices());
        const tabKeys = this.#tabs.map(([view], index) => [index + 1, () => this.choose({ view })]);
        bindKeys(document.body, {
            ...Object.fromEntries(tabKeys),
            "/": () => {
                if (part("event").hidden) this.choose({ view: this.#tabs[1]?.[0] ?? "summary" });
                part("search").focus();
            },
            f: () => part("flame").focus(),
            t: () => part("lanes").focus(),
            i: () => this.choose({ inverted: !this.choices.inverted }),
            d: switchTheme,
            "?": () => help.showModal(),
            Escape: () => (help.open ? help.close() : this.choose({ search: "" })),
        });
        this.#setTheme(dark.matches);
    }

    /** @param {boolean} dark */
    #setTheme(dark) {
        document.documentElement.dataset.theme = dark ? "dark" : "light";
        this.#redraw();
    }

    #redraw() {
        this.timeline?.draw();
        this.#show();
    }

    /** @param {EventModel} event */
    #weigh(event) {
        const { page, choices, weighed } = this;
        const { from, to, thread, idle, counts } = choices;
        const selection = String([from, to, thread, idle, counts]);
        if (selection !== this.weighedFor) weighed.clear();
        this.weighedFor = selection;
        const threads = Math.max(page.recording.threads.length, page.before?.threads.length ?? 0);
        const weights = weighed.get(event) ?? new Weights(event, choices, threads);
        weighed.set(event, weights);
        return weights;
    }

    #show() {
        const { page, choices } = this;
        const shown = choices.view || (page.before && this.#tabs[1]?.[0]);
        const event = this.events.find(({ data }) => data.name === shown);
        hideTooltip();
        showChoices(part("tabs"), this.#tabs, event?.data.name ?? "summary", (view) =>
            this.choose({ view, search: "" }),
        );

        this.timeline?.show(choices);
        part("summary").hidden = Boolean(event);
        part("event").hidden = !event;
        if (event) this.eventView.show(this.#weigh(event), choices);
        else if (!choices.to && choices.thread < 0) showFindings(page, this.events, this.choose);
        else {
            const all = this.events.map((each) => this.#weigh(each));
            showSelection(all, page.recording, choices, this.choose);
        }
    }
}

/** @type {PageData} */
const pageData = JSON.parse(part("data").textContent ?? "");
showHeading(pageData);
new Viewer(pageData);
