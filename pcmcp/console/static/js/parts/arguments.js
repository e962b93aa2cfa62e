// A form for a tool's arguments, from its schema. It yields JSON text, so no number is rounded on the way.

import { h } from "../dom.js";
import { checkbox, field, select } from "./dialogs.js";

const TEXTS = /content|body|text|message|query|sql|script/i;

export function argumentsForm(schema) {
  const needed = Array.isArray(schema?.required) ? schema.required : [];
  const entries = Object.entries(schema?.properties ?? {}).map(([name, property]) =>
    entry(name, property ?? {}, needed.includes(name)),
  );
  const fields = h(
    ".stack",
    entries.map((each) => each.element),
  );
  const raw = field("Arguments as JSON", "json", { lines: 6, class: "mono", value: "{}" });
  const source = raw.querySelector("textarea");

  function fromFields() {
    const members = entries
      .filter((each) => each.json())
      .map((each) => `  ${JSON.stringify(each.name)}: ${each.json()}`);
    return members.length ? `{\n${members.join(",\n")}\n}` : "{}";
  }

  function useRaw(state) {
    if (state) source.value = fromFields();
    [fields.hidden, raw.hidden] = [state, !state];
  }

  useRaw(!entries.length);
  const choice =
    entries.length > 0 && checkbox("Write JSON instead", "raw", { onchange: (event) => useRaw(event.target.checked) });
  return { element: [fields, raw, choice], json: () => (raw.hidden ? fromFields() : source.value) };
}

/** A field that is left empty is left out of the call. */
function entry(name, property, isNeeded) {
  const kinds = [property.type, property.anyOf?.map?.((each) => each?.type)]
    .flat(2)
    .filter((kind) => kind && kind !== "null");
  const kind = kinds.length === 1 ? kinds[0] : "any";
  const choices = Array.isArray(property.enum) ? property.enum : kind === "boolean" ? [true, false] : null;
  const isText = kind === "string" && !choices;
  const isNumber = kind === "integer" || kind === "number";
  const element = field([name, h("span.muted", ` ${kind}${isNeeded ? ", required" : ""}`)], `argument:${name}`, {
    hint: typeof property.description === "string" && property.description,
    control: choices && select([["", ""], ...choices.map((choice) => [JSON.stringify(choice), String(choice)])]),
    lines: (isText ? TEXTS.test(name) : !isNumber) && 2,
    placeholder: "default" in property ? JSON.stringify(property.default) : !isText && !isNumber && "JSON",
  });
  const input = element.querySelector("[name]");
  return { name, element, json: () => (isText && input.value ? JSON.stringify(input.value) : input.value.trim()) };
}
