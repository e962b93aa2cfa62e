// Dialogs, and the forms in them.

import { fill, h } from "../dom.js";
import { button, iconButton, notice } from "./widgets.js";

let made = 0;

export function dialog(title, content, kind = "") {
  const id = `dialog-${++made}`;
  const element = h(
    `dialog.${kind}`,
    { "aria-labelledby": id, closedby: kind.startsWith("sheet") && "any", onclose: () => element.remove() },
    h(
      "header",
      h("h2", { id }, title),
      iconButton("close", "Close", () => element.close()),
    ),
    h(".stack", content),
  );
  document.body.append(element);
  element.showModal();
  element.querySelector("input, textarea, select, footer button")?.focus({ preventScroll: true });
  return element;
}

/** Resolves to whether it was submitted. It stays open, with the reason, for as long as `submit` fails. */
export function formDialog(title, content, { verb, submit, kind = "primary", size }) {
  const problem = h(".problem", { role: "alert" });
  const go = h(`button.${kind}`, verb);
  const form = h(
    "form.stack",
    { autocomplete: "off" },
    content,
    problem,
    h(
      "footer",
      button("Cancel", () => element.close()),
      go,
    ),
  );
  const element = dialog(title, form, size);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (go.ariaBusy) return;
    go.ariaBusy = "true";
    fill(problem);
    try {
      await submit(valuesOf(form));
      element.close("submitted");
    } catch (error) {
      fill(problem, notice("bad", error.message)).scrollIntoView({ block: "nearest" });
    } finally {
      go.ariaBusy = null;
    }
  });
  return new Promise((resolve) =>
    element.addEventListener("close", () => resolve(element.returnValue === "submitted")),
  );
}

export const confirm = (title, words, verb, kind) => formDialog(title, h("p", words), { verb, kind, submit() {} });

export function field(label, name, { hint, lines, value, control, ...attributes } = {}) {
  const id = `field-${++made}`;
  const input = control ?? h(lines ? "textarea" : "input", { rows: lines, spellcheck: "false", ...attributes });
  Object.assign(input, { id, name }, value === undefined ? {} : { value });
  if (hint) input.setAttribute("aria-describedby", `${id}-hint`);
  return h(".field", h("label", { for: id }, label), input, hint && h("small.muted", { id: `${id}-hint` }, hint));
}

export const checkbox = (label, name, attributes = {}) =>
  h("label.check", h("input", { type: "checkbox", name, ...attributes }), h("span", label));

export const select = (options, attributes = {}) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value }, text)),
  );

const valuesOf = (form) =>
  Object.fromEntries(
    [...form.querySelectorAll("[name]")].map((each) => [
      each.name,
      each.type === "checkbox" ? each.checked : each.value,
    ]),
  );
