// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

const SVG = "http://www.w3.org/2000/svg";
// What could reorder text or hide it. The commands escape the same.
const UNSEEN = /(?![\n\t])[\p{C}\p{Zl}\p{Zp}\u034f\u115f\u1160\u2800\u3164\uffa0\u{e0100}-\u{e01ef}]/gu;

export const visible = (text) =>
  String(text)
    .replaceAll("\r\n", "\n")
    .replace(UNSEEN, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);

/** `h("p.note", {title: "…", onclick}, "text", child)`. The attributes are optional, and empty children are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElementNS(SVG, tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

const built = new WeakMap();

/**
 * Makes `parent` show `items`, and leaves alone the element of each that is unchanged, with its focus and selection.
 * Lost focus goes to the item now in that place, and not to its button, which a second press was not meant for.
 */
export function keyed(parent, items, build) {
  const place = [...parent.children].findIndex((child) => child.contains(document.activeElement));
  const known = new Map([...parent.children].map((child) => [built.get(child), child]));
  const wanted = items.map((item) => {
    const key = JSON.stringify(item);
    const element = known.get(key) ?? build(item);
    known.delete(key);
    built.set(element, key);
    return element;
  });
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((element, index) => {
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
  });
  if (place >= 0 && !parent.contains(document.activeElement)) {
    const heir = wanted[place] ?? wanted.at(-1) ?? parent.closest("dialog, main");
    heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
  return parent;
}

function furnish(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== false && child != null && child !== "")
    .map((child) => (child instanceof Node ? child : visible(child)));
