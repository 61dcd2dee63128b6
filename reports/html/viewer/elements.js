// Builds the page's elements. Strings always become text nodes, so a name cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    fill(made, ...children);
    return made;
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
    parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @param {string} id of an element in page.html */
export function part(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes `group` a row of buttons of which one is pressed. Buttons that stay keep the focus.
 * @param {HTMLElement} group
 * @param {[value: string, text: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function showChoices(group, choices, chosen, choose) {
    if (group.dataset.choices !== String(choices)) {
        group.dataset.choices = String(choices);
        const buttons = choices.map(([value, text]) =>
            element("button", { value, onclick: () => choose(value) }, text),
        );
        fill(group, ...buttons);
    }
    group.hidden = choices.length < 2;
    for (const button of group.querySelectorAll("button")) {
        button.ariaPressed = String(button.value === chosen);
    }
}

/**
 * Clears a canvas and sizes it for the screen, to be drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.style.height = `${height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
}

/** @param {string} name of a variable in style/theme.css */
export function themeValue(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const TOOLTIP_GAP = 14;

/**
 * @param {MouseEvent} pointer
 * @param {string} title
 * @param {string[]} lines
 */
export function showTooltip(pointer, title, lines) {
    const tooltip = part("tooltip");
    fill(tooltip, element("b", {}, title), ...lines.map((line) => element("div", {}, line)));
    tooltip.hidden = false;
    const { clientX, clientY } = pointer;
    const room = document.documentElement.clientWidth - tooltip.offsetWidth - TOOLTIP_GAP;
    const fitsBelow = clientY + TOOLTIP_GAP + tooltip.offsetHeight < innerHeight;
    const top = fitsBelow ? clientY + TOOLTIP_GAP : clientY - TOOLTIP_GAP - tooltip.offsetHeight;
    tooltip.style.translate = `${Math.max(0, Math.min(clientX + TOOLTIP_GAP, room))}px ${top}px`;
}

export function hideTooltip() {
    part("tooltip").hidden = true;
}

/**
 * Runs the action of a key that is pressed while `target` has the focus.
 * @param {HTMLElement} target
 * @param {Record<string, (press: KeyboardEvent) => void>} actions
 */
export function bindKeys(target, actions) {
    target.addEventListener("keydown", (press) => {
        const field = press.target instanceof Element && press.target.matches("input, select");
        const typing = field && press.key !== "Escape";
        if (press.ctrlKey || press.metaKey || press.altKey || press.defaultPrevented) return;
        if (typing || !Object.hasOwn(actions, press.key)) return;
        press.preventDefault();
        actions[press.key](press);
    });
}
