// Builds elements. All text goes in as text nodes, and the page's policy forbids any other way.

/** @typedef {Record<string, string | boolean | undefined | ((event: never) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes a function is a listener, under the name of its event
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, /** @type {EventListener} */ (value));
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  append(element, children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) {
      append(element, child);
    } else if (child) {
      element.append(child);
    }
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces what an element holds. @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills an element anew only if its data is other than last time, so that focus and open parts stay.
 * @param {Element} element @param {unknown} data @param {() => Child} draw
 */
export function redraw(element, data, draw) {
  const key = JSON.stringify(data ?? null);
  if (drawnFrom.get(element) !== key) {
    drawnFrom.set(element, key);
    fill(element, draw());
  }
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Child} label @param {(event: MouseEvent) => unknown} click @param {Attributes} attributes */
export function button(label, click, attributes = {}) {
  return h("button", { type: "button", click, ...attributes }, label);
}

/** @param {(isChecked: boolean) => unknown} changed @param {string} [label] unless a label holds it */
export function checkbox(changed, label) {
  const box = h("input", { type: "checkbox", "aria-label": label });
  box.addEventListener("change", () => changed(box.checked));
  return box;
}

/** @param {string} tone @param {Child} label @param {string} [title] */
export function badge(tone, label, title) {
  return h("span", { class: `badge ${tone}`, title }, label);
}

const outlines = {
  passed: "M3 8.5l3.2 3.2L13 4.8",
  failed: "M4 4l8 8M12 4l-8 8",
  stale: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2 1.3",
  unchecked: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11z",
  chevron: "M4 6l4 4 4-4",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 2v12M8 5h5M8 8h6M8 11h5",
  link: "M6.5 9.5l3-3M7 4.5l1-1a2.8 2.8 0 0 1 4.5 4l-1.2 1.3M9 11.5l-1 1a2.8 2.8 0 0 1-4.5-4l1.2-1.3",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
};

/** @param {keyof typeof outlines} name */
export function icon(name) {
  return svg("svg", { class: `icon ${name}-icon`, viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: outlines[name] }));
}
