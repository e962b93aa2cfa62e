// Decides which fields and buttons of a live page make one tool. Evaluated together with snapshot.js.

const PRESSABLE = `button, input:is([type=submit], [type=image], [type=button]), [onclick]:not(a[href], input, select),
  [role=button], [role=tab], [role=menuitem], [role=option], a[href="#"], a[href^="javascript:"]`;
const NATIVE_FIELD = "input:not([type=submit], [type=image], [type=button], [type=reset]), select, textarea";
const TICKABLE = ":is([role=checkbox], [role=switch]):not(input)";
const EDITABLE = '[contenteditable=""], [contenteditable=true], [contenteditable=plaintext-only]';
const FIELD = `${NATIVE_FIELD}, ${TICKABLE}, ${EDITABLE}`;
const ROW = "li, tr, [role=row], [role=listitem]";
const LIST = "ul, ol, table, [role=list], [role=grid], [role=table]";
const REGION = `body, main, nav, aside, article, dialog, [role=dialog], [role=form], [role=search], search,
  header:not(:is(section, article, dialog, [role=dialog]) *)`;
// Such a button works a widget, and does not send the fields beside it.
const ACCESSORY = "[aria-haspopup], [aria-expanded], [aria-pressed], [role=tab], [role=option], [role=menuitem]";
const ACCESSORY_WORDS = /^(clear|(show|hide|toggle|reveal)( password\b.*)?)$/i;
const NEVER_THE_DEFAULT = /\b(back|cancel|close|delete|discard|remove|reset)\b/i;
const UNREAD = "script, style, template, noscript, iframe, object, svg *";

const oneLine = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const wording = (element) => oneLine(element.getAttribute("aria-label") || element.innerText || element.value);
const isField = (element) => element.matches(FIELD);
const isButton = (element) =>
  element.matches(PRESSABLE) && !isField(element) && !element.matches("[type=reset]") &&
  (element.matches("button") || !element.querySelector(`${FIELD}, ${PRESSABLE}, a[href]`));
const isDisabled = (element) => element.matches(":disabled, [aria-disabled=true]");
const isAccessory = (button) => button.matches(ACCESSORY) || ACCESSORY_WORDS.test(wording(button));
const submits = (button) => Boolean(button.form) && ["submit", "image"].includes(button.type);

/** The children that are drawn, looking through shadow roots and slots. */
function shownChildren(element) {
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  const nodes = assigned.length ? assigned : [...(element.shadowRoot ?? element).childNodes];
  return nodes.filter((node) => node instanceof Text || (node instanceof Element && isShown(node)));
}

function isShown(element) {
  if (element.matches(UNREAD)) return false;
  // These are often hidden so that a prettier widget can stand in.
  if (element.matches("input:is([type=checkbox], [type=radio], [type=file], [type=hidden]), select")) return true;
  const style = getComputedStyle(element);
  return style.display !== "none" && style.visibility === "visible";
}

/** Every group as {form, fields, buttons}, where `form` is null for controls that have no <form>. */
function groupsIn(root) {
  const groups = [];
  const byForm = new Map();
  const add = (fields, buttons, form = null) => groups[groups.push({ form, fields, buttons }) - 1];
  const standAlone = (buttons) => buttons.splice(0).forEach((button) => isDisabled(button) || add([], [button]));

  function place(control, loose) {
    const kind = isField(control) ? "fields" : "buttons";
    const form = control.form ?? control.closest("form");
    if (kind === "fields" && (isDisabled(control) || (control.type === "hidden" && !form))) return;
    if (kind === "buttons" && !submits(control) && isAccessory(control)) return standAlone([control]);
    if (form && !byForm.has(form)) byForm.set(form, add([], [], form));
    (form ? byForm.get(form) : loose)[kind].push(control);
  }

  // Loose controls rise through the tree until fields meet a button, or reach the edge of a region.
  function gather(element) {
    const loose = { fields: [], buttons: [], formed: [] };
    if (isField(element) || isButton(element)) {
      place(element, loose);
      return loose;
    }
    for (const child of shownChildren(element).filter((node) => node instanceof Element)) {
      for (const [kind, found] of Object.entries(gather(child))) loose[kind].push(...found);
    }
    const { fields, buttons, formed } = loose;
    const isItem = element.matches(ROW) && fields.length === 1 && fields[0].matches(`[type=checkbox], ${TICKABLE}`);
    if (isItem) add(fields.splice(0), []);
    else if (fields.length && buttons.length) formed.push(add(fields.splice(0), buttons.splice(0)));
    else if (fields.length && formed.length === 1) formed[0].fields.push(...fields.splice(0));
    if (element.matches(REGION) && fields.length) add(fields.splice(0), []);
    if (isItem || element.matches(REGION) || (element.matches(LIST) && !fields.length)) {
      standAlone(buttons);
      formed.length = 0;
    }
    return loose;
  }

  gather(root);
  const rank = (button) => (submits(button) ? 0 : NEVER_THE_DEFAULT.test(wording(button)) ? 2 : 1);
  for (const group of groups) group.buttons.sort((one, other) => rank(one) - rank(other));
  return groups.filter(({ fields, buttons }) => buttons.length || fields.some((field) => field.type !== "hidden"));
}

/** The text that tells a group from its like, such as the item that a "Delete" button is for. */
function subjectOf({ fields, buttons }, hasTwin) {
  const textOf = (node) =>
    node instanceof Text ? node.data : isButton(node) || isField(node) ? "" : shownChildren(node).map(textOf).join(" ");
  const controls = [...fields, ...buttons];
  const row = controls[0].closest(ROW);
  if (row && controls.every((control) => row.contains(control))) return oneLine(textOf(row));
  for (let around = controls[0]; hasTwin && around; around = around.parentElement ?? around.getRootNode().host) {
    const text = oneLine(textOf(around));
    if (text) return text;
  }
  return "";
}
