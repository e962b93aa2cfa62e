// The small pieces that pages are made of.

import { fill, h, keyed } from "../dom.js";
import { icon } from "../icons.js";

const TOAST_MS = { good: 5000, bad: 12000 };
const EFFECTS = { read: "", write: "info", destructive: "bad" };

export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const effectBadge = (effect) => effect && badge(effect, EFFECTS[effect]);
export const notice = (tone, ...words) =>
  h(`.notice.${tone}`, icon(tone === "good" ? "check" : "warning"), h("", words));
export const code = (text) => h("pre", { tabindex: 0 }, text);
/** A message whose commands are in backticks. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
export const disclosure = (summary, ...content) => h("details", h("summary", summary), content);

export const link = (page, parameters, ...text) =>
  h("a", { href: `#/${page}?${new URLSearchParams(parameters)}` }, text);

export const empty = (name, title, ...advice) => h(".empty", icon(name), h("h2", title), h("p.muted", advice));

export const card = (title, tools, ...content) =>
  h("section.card", h("header", h("h2", title), h(".actions", tools)), content);

/** A list of [name, value], less those with no value. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export function toolName(id) {
  const cut = id.indexOf(":") + 1;
  return h("span.tool", h("span.muted", id.slice(0, cut)), id.slice(cut));
}

/** While `act` runs, the button takes no second press. If it fails, the person is told why. */
export function button(label, act, kind = "") {
  const element = h(`button.${kind}`, { type: "button" }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await act();
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

export const iconButton = (name, label, act) =>
  Object.assign(button(icon(name), act, "bare"), { ariaLabel: label, title: label });

export function toast(words, tone = "good") {
  const holder = document.querySelector(".toasts");
  const element = notice(tone, words);
  holder.append(element);
  if (holder.children.length > 3) holder.firstChild.remove();
  holder.togglePopover(false); // shown again, it rises above any open dialog
  holder.showPopover();
  setTimeout(() => element.remove(), TOAST_MS[tone]);
}

/**
 * `columns` maps each heading to its class, and `cells` makes one item's. `show(items)` fills it.
 * On a narrow screen each row becomes a block.
 */
export function table(columns, cells, { whenEmpty, isChosen = () => false }) {
  const body = h("tbody");
  const heads = Object.entries(columns).map(([name, kind]) => h(`th.${kind}`, { scope: "col" }, name));
  const whole = h("table", h("thead", h("tr", heads)), body);
  const element = h(".rows");
  const kinds = Object.values(columns);
  const row = (item) =>
    h(
      isChosen(item) ? "tr.chosen" : "tr",
      cells(item).map((cell, index) => h(`td.${kinds[index]}`, cell)),
    );

  function show(items) {
    keyed(body, items, row);
    if (!items.length) fill(element, whenEmpty());
    else if (!whole.isConnected) fill(element, whole).querySelector(".chosen")?.scrollIntoView({ block: "center" });
  }
  return { element, show };
}

/** A choice of one among a few. `options` maps each value to its label. */
export function segments(label, options, onChoice) {
  const buttons = Object.entries(options).map(([value, text]) =>
    Object.assign(
      button(text, () => onChoice(value)),
      { value },
    ),
  );
  const element = h(".segments", { role: "group", "aria-label": label }, buttons);
  const mark = (value) => buttons.forEach((each) => (each.ariaPressed = String(each.value === value)));
  return { element, mark };
}
