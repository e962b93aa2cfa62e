// Writes what a live page shows as plain HTML, in which every group of controls is an ordinary form.
// The page itself is not changed. Evaluated together with grouping.js.

const NUMBER = "data-pcmcp-element";
const MOST_GROUPS = 200;
const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
const KEPT_ATTRIBUTE = new RegExp(
  "^(aria-(label|labelledby|description|describedby)|tool.*|data-tooltip-content|id|for|name|type|role|title|alt|open" +
    "|start|dir|placeholder|required|readonly|multiple|size|min|max|step|minlength|maxlength|pattern|accept)$",
);

const escaped = (text) => String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const slug = (text) => oneLine(text).toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "").slice(0, 40);
const quoted = (text) => `"${text.length > 80 ? text.slice(0, 81).replace(/\S*$/, "…") : text}"`;

function tag(name, attributes, content = "") {
  const written = Object.entries(attributes)
    .filter(([, value]) => value !== null && value !== undefined && value !== false)
    .map(([key, value]) => ` ${key}="${value === true ? "" : escaped(value)}"`);
  return `<${name}${written.join("")}>` + (VOID.has(name) ? "" : `${content}</${name}>`);
}

function attributesOf(element) {
  const names = element.getAttributeNames().filter((name) => KEPT_ATTRIBUTE.test(name));
  const kept = Object.fromEntries(names.map((name) => [name, element.getAttribute(name)]));
  if (element.matches("[class*=captcha], .cf-turnstile")) kept.class = element.getAttribute("class");
  // Of the links within a page, only an app's routes lead anywhere.
  if (element instanceof HTMLAnchorElement && !/^#(?![/!])/.test(element.getAttribute("href") ?? "#")) {
    kept.href = element.href;
  }
  return kept;
}

/** Frameworks leave fields unnamed and generate their ids, so the label is the most lasting name. */
function nameOf(field) {
  const labelling = field.labels?.[0] ?? (field.matches(TICKABLE) ? field : null);
  const label = [...(labelling?.childNodes ?? [])].filter((node) => !node.contains(field));
  const hints = ["aria-label", "placeholder", "title"].map((name) => field.getAttribute(name));
  const id = /^[a-z_-]+$/i.test(field.id) ? field.id : "";
  const isItem = field.type === "checkbox" && field.closest(ROW);
  return [label.map((node) => node.textContent).join(" "), ...hints, id, isItem ? "checked" : field.type, "field"]
    .map(slug)
    .find(Boolean);
}

/** A button is a read only where the page says so: a bare <form> is usually sent by a script, which may do anything. */
function routeOf({ form, fields }, button) {
  const declared = (name) => button?.getAttribute(`form${name}`) ?? form?.getAttribute(name) ?? null;
  const action = /^\s*(#|$)/.test(declared("action") ?? "") ? null : URL.parse(declared("action"), document.baseURI);
  const address = /^https?:$/.test(action?.protocol) ? action.href : null;
  const isNative = Boolean(form) && (!button || submits(button));
  const isSearch = fields.length === 1 && (fields[0].type === "search" || fields[0].closest("search, [role=search]"));
  const searches = isSearch && (!button || isNative || /^(search|find|go)\b/i.test(wording(button)));
  const method = (isNative && (declared("method") ?? (address && "get"))) || (searches ? "get" : "post");
  return { method: method.toLowerCase() === "get" ? "get" : "post", action: isNative ? address : null };
}

function descriptionOf({ fields, buttons }, subject) {
  const names = fields.slice(0, 6).map((field) => field.getAttribute("name") || nameOf(field));
  const steps = [names.length && `set ${names.join(", ")}`, buttons.length && `press ${quoted(wording(buttons[0]))}`];
  const where = subject ? ` beside ${quoted(subject)}` : "";
  return `On the page ${quoted(document.title || location.pathname)}, ${steps.filter(Boolean).join(" and ")}${where}.`;
}

class Writer {
  elements = [];
  #groups = new Map();

  constructor(groups) {
    const likeness = (group) => [...group.fields.map(nameOf), ...group.buttons.slice(0, 1).map(wording)].join("\n");
    const alike = Map.groupBy(groups, likeness);
    this.forms = groups.map((group, index) => {
      const written = { ...group, id: `0-${index}`, names: new Set() };
      for (const control of [...group.fields, ...group.buttons]) this.#groups.set(control, written);
      return this.#form(written, subjectOf(group, !group.form && alike.get(likeness(group)).length > 1));
    });
  }

  write(node) {
    if (node instanceof Text) return escaped(node.data);
    if (isField(node)) return this.#field(node);
    if (isButton(node)) return this.#button(node, { type: "button" }) + this.#submitters(node);
    const name = node.localName === "form" ? "section" : /^[a-z][a-z0-9]*$/.test(node.localName) ? node.localName : "";
    const isBlock = !name || name === "span" ? /^(block|flex|grid)/.test(getComputedStyle(node).display) : false;
    return tag(isBlock ? "div" : name || "span", attributesOf(node), this.#content(node));
  }

  #content(element) {
    return shownChildren(element).map((child) => this.write(child)).join("");
  }

  #enrolled(control, group) {
    return { form: group.id, [NUMBER]: this.elements.push(control) - 1 };
  }

  #form(group, subject) {
    const { form, fields, buttons, id } = group;
    const attributes = { ...(form && attributesOf(form)), id, ...routeOf(group, null) };
    if (!attributes.action) attributes.tooldescription ??= descriptionOf(group, subject);
    if (!buttons.length && attributes.method === "post") attributes["aria-label"] ??= `set ${nameOf(fields[0])}`;
    // A form's key depends on its `action` field, so this keeps the key of one row from ever passing to another.
    const identity = `${fields.length ? "" : wording(buttons[0])}\n${subject}`;
    const marker = identity.trim() && tag("input", { type: "hidden", name: "action", value: identity });
    return tag("form", attributes, marker);
  }

  #field(field) {
    const group = this.#groups.get(field);
    const attributes = attributesOf(field);
    if (group && (attributes.name || field.type !== "hidden")) {
      const name = attributes.name || nameOf(field);
      let distinct = name;
      for (let count = 2; !attributes.name && group.names.has(distinct); count++) distinct = `${name}_${count}`;
      group.names.add(distinct);
      Object.assign(attributes, { name: distinct }, this.#enrolled(field, group));
    }
    if (field.matches(TICKABLE)) {
      const box = { ...attributes, type: "checkbox", checked: field.ariaChecked === "true" };
      return tag("label", {}, tag("input", box) + escaped(field.innerText));
    }
    if (field.matches("select")) {
      const state = (each) => ({ value: each.value, selected: each.selected, disabled: each.matches(":disabled") });
      const options = [...field.options].map((each) => tag("option", state(each), escaped(each.label)));
      return tag("select", attributes, options.join(""));
    }
    if (!field.matches("input")) return tag("textarea", attributes, `\n${escaped(field.value ?? field.innerText)}`);
    const value = ["password", "file"].includes(field.type) ? null : field.value;
    return tag("input", { ...attributes, value, checked: field.checked });
  }

  #button(button, overrides) {
    const content = button.matches("input") ? escaped(button.alt || button.value || "Submit") : this.#content(button);
    return tag("button", { ...attributesOf(button), href: null, name: null, ...overrides }, content);
  }

  /** A group's buttons are written again beside its default, unseen, so that the default comes first. */
  #submitters(button) {
    const group = this.#groups.get(button);
    if (group?.buttons[0] !== button) return "";
    const written = group.buttons.map((each) => {
      const { method, action } = routeOf(group, each);
      const named = submits(each) ? { name: each.name, value: each.value } : {};
      const formnovalidate = group.form && (!submits(each) || each.formNoValidate || group.form.noValidate);
      const route = { formmethod: method, formaction: action ?? "", formnovalidate };
      return this.#button(each, { type: "submit", id: null, ...named, ...route, ...this.#enrolled(each, group) });
    });
    return tag("span", { hidden: true }, written.join(""));
  }
}

function snapshot() {
  const root = document.body ?? document.createElement("body");
  const groups = groupsIn(root).sort((one, other) => !one.fields.length - !other.fields.length);
  const writer = new Writer(groups.slice(0, MOST_GROUPS));
  const body = shownChildren(root).map((child) => writer.write(child)).join("");
  const html = `<!doctype html>${tag("title", {}, escaped(document.title))}<body>${body}${writer.forms.join("")}`;
  return { html, elements: writer.elements };
}
