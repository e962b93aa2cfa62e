// Lists the controls that a page shows, and keeps their nodes so that one can be acted on.
() => {
  const MAX_CONTROLS = 3000;
  const CONTROLS = `a[href], button, summary, input:not([type=hidden]), textarea, select, [contenteditable=true],
    [role=button], [role=link], [role=tab], [role=option], [role=radio], [role^=menuitem], [role=checkbox],
    [role=switch], [role=textbox], [role=searchbox], [role=combobox]`;
  const ROWS = "li, tr, article, dialog, [role=row], [role=listitem], [role=dialog]";
  const BUTTON_TYPES = ["submit", "button", "reset", "image", "radio"];
  const MARKS = { testid: "data-testid", id: "id", name: "name", placeholder: "placeholder", href: "href", value: "value" };

  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 300).toWellFormed();
  const isShown = (node) => node.checkVisibility({ visibilityProperty: true }) && !node.closest("[inert]");
  const hasHandler = (node) => Object.keys(node).some((key) => key.startsWith("__reactProps") && node[key].onClick);

  // The text of a node as it is read aloud: with its images' names, and without the fields within it.
  const spoken = (node, skipped = "input, select, textarea, style, script") => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE) return "";
    const inner = (child) => {
      if (child.nodeType !== Node.ELEMENT_NODE) return spoken(child);
      if (child.matches(skipped) || child.ariaHidden === "true" || getComputedStyle(child).display === "none") return "";
      return ` ${child.ariaLabel ?? child.alt ?? spoken(child, skipped)} `;
    };
    return [...node.childNodes].map(inner).join("");
  };

  const kindOf = (node) => {
    if (node.type === "checkbox" || ["checkbox", "switch", "menuitemcheckbox"].includes(node.role)) return "checkbox";
    if (node.matches("select, [role=combobox]:not(input)")) return "select";
    if (node.matches("input")) return BUTTON_TYPES.includes(node.type) ? "button" : "field";
    if (node.matches("textarea, [contenteditable=true], [role=textbox], [role=searchbox]")) return "field";
    return node.matches("a[href], [role=link]") ? "link" : "button";
  };

  const namesOf = (node, kind) => {
    const ids = node.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const isInput = node.matches("input, select, textarea");
    const beside = isInput && !node.labels.length && node.parentElement.querySelectorAll("input, select, textarea").length === 1;
    const names = [
      ids.map((id) => document.getElementById(id)?.textContent).join(" "),
      node.ariaLabel,
      ...[...(node.labels ?? [])].map((label) => spoken(label)),
      beside ? node.parentElement.querySelector("label")?.textContent : "",
      ...(isInput || kind === "field" ? [] : [spoken(node), node.innerText]),
      node.title,
      node.placeholder,
      node.alt,
      isInput && kind === "button" && node.type !== "radio" ? node.value || (node.type === "submit" ? "Submit" : "") : "",
    ];
    // A field that has no name goes by the text before it.
    const before = node.previousElementSibling;
    const isNameless = ["field", "select"].includes(kind) && !names.some(tidy);
    if (isNameless && before?.matches("label:not([for]), span, p, div, b, strong") && !before.childElementCount) names.push(before.textContent);
    return [...new Set(names.map(tidy).filter(Boolean))];
  };

  const rowOf = (node) => {
    if (node.closest(ROWS)) return tidy(spoken(node.closest(ROWS)));
    for (let around = node.parentElement; around && around !== document.body; around = around.parentElement) {
      if (around.querySelectorAll("*").length > 100) break;
      if (tidy(spoken(around, `${CONTROLS}, style, script`))) return tidy(spoken(around));
    }
    return "";
  };

  const valueOf = (node, kind) => {
    if (kind === "checkbox") return node.checked ?? node.ariaChecked === "true";
    if (kind === "select") return tidy(node.selectedOptions?.[0]?.label ?? node.innerText);
    if (kind === "field") return node.type === "password" ? "" : (node.value ?? node.innerText).toWellFormed();
    return null;
  };

  const isControl = (node) =>
    node.matches(CONTROLS) || (hasHandler(node) && !node.querySelector(CONTROLS) && !node.closest(CONTROLS));
  // A styled checkbox is often hidden behind its label, and a modal dialog keeps the rest out of reach.
  const isReachable = (node) => isShown(node) || (/checkbox|radio/.test(node.type) && [...node.labels].some(isShown));
  const modal = [...document.querySelectorAll("dialog:modal, [aria-modal=true]")].filter(isShown).at(-1);
  const isInFront = (node) => !modal || modal.contains(node) || node.matches("[role=option], [role^=menuitem]");

  const nodes = [...document.querySelectorAll("body *")]
    .filter((node) => isControl(node) && isReachable(node) && isInFront(node))
    .slice(0, MAX_CONTROLS);
  const controls = nodes.map((node, handle) => {
    const kind = kindOf(node);
    const marks = Object.entries(MARKS).map(([mark, attribute]) => [mark, tidy(node.getAttribute(attribute))]);
    return {
      kind,
      names: namesOf(node, kind),
      marks: Object.fromEntries(marks.filter(([mark, text]) => text && (mark !== "value" || node.type === "radio"))),
      row: rowOf(node),
      value: valueOf(node, kind),
      choices: [...(node.options ?? [])].map((option) => tidy(option.label)),
      is_enabled: !node.matches(":disabled, [aria-disabled=true]"),
      is_password: node.type === "password",
      handle,
    };
  });

  const focus = document.activeElement;
  const submitter = focus?.matches("input") && [...(focus.form?.elements ?? [])].find((node) => node.type === "submit");
  const pressed = [submitter, focus && isControl(focus) && kindOf(focus) !== "field" && focus].filter(Boolean);
  const screen = {
    text: (document.body?.innerText ?? "").replace(/\n\s*\n/g, "\n").trim().slice(0, 1e6).toWellFormed(),
    controls,
    on_enter: pressed.flatMap((node) => namesOf(node, kindOf(node))),
  };
  return { nodes, json: JSON.stringify(screen) };
}
