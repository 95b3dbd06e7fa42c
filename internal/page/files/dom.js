// Building the page. Every string that passes through here becomes a text node, never markup.

/** @typedef {Element | string | false | undefined} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {number} n */
export const grouped = (n) => n.toLocaleString("en");

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** The address of a graph, or of one of its tasks. @param {string} graph @param {string} [task] */
export const address = (graph, task) => `#${new URLSearchParams(task ? { graph, task } : { graph })}`;

const named = new Map([
  ["\n", "\\n"],
  ["\r", "\\r"],
  ["\t", "\\t"],
]);

/** Spells out what would not show, or would turn the direction of text. @param {string} text */
export function visible(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (c) => {
    const code = c.codePointAt(0) ?? 0;
    const [prefix, digits] = code < 0x80 ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
    return named.get(c) ?? `\\${prefix}${code.toString(16).padStart(digits, "0")}`;
  });
}

/** @param {Child[]} children */
const nodes = (children) => children.flatMap((c) => (c ? [typeof c === "string" ? new Text(visible(c)) : c] : []));

const drawn = ["svg", "path", "rect"];

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...Child} children
 */
export function el(tag, attributes, ...children) {
  const element = drawn.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...nodes(children));
  return element;
}

/** Text that keeps its lines and tabs. @param {string} text */
export function block(text) {
  const pre = el("pre", {});
  pre.textContent = text.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, visible);
  return pre;
}

/** @param {string} text */
export const note = (text) => el("p", { class: "note" }, text);

/**
 * Gives an element these children. What is there already is changed in place, so focus, selection and clicks survive.
 * @param {string} id
 * @param {...Child} children
 */
export function show(id, ...children) {
  patch(byId(id), nodes(children));
}

/** @param {Node} parent @param {Node[]} wanted */
function patch(parent, wanted) {
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.appendChild(node);
    } else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes)
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, [...node.childNodes]);
    } else if (!old.isEqualNode(node)) {
      old.replaceWith(node);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** Returns the value of an attribute on or around what was clicked. @param {Event} event @param {string} name */
export const clicked = (event, name) =>
  event.target instanceof Element ? event.target.closest(`[${name}]`)?.getAttribute(name) : undefined;
