import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { relative } from "../format.js";
import { icon } from "../icons.js";
import { confirm, field, formDialog } from "../parts/dialogs.js";
import { button, empty, link, table, toast } from "../parts/widgets.js";

const COLUMNS = { Name: "named", "Bound to": "wide", Set: "snug.muted", Actions: "end" };
const placeholder = (name) => h("code", `\${secret:${name}}`);

export default {
  name: "secrets",
  title: "Secrets",
  lead: "Kept encrypted, and out of all that an agent sees. A value is never shown again.",

  open({ body, actions, parameters, follow }) {
    const advice = ["Store a token once, and write ", placeholder("NAME"), " in your config in its place."];
    const rows = table(COLUMNS, cells, {
      isChosen: (secret) => secret.name === parameters.get("name"),
      whenEmpty: () => empty("secrets", "No secrets", advice),
    });
    fill(body, h(".card", rows.element));
    fill(
      actions,
      button([icon("add"), "New secret"], () => askValue(), "primary"),
    );
    follow({ parts: ["servers"], load: () => ask("secrets/listing"), show: rows.show });
  },
};

function cells({ name, version, preview, updated, bindings }) {
  async function remove() {
    const warning = "Its value cannot be recovered, and a server that uses it will not start.";
    if (await confirm(`Delete ${name}?`, warning, "Delete", "danger")) await ask("secrets/delete", { name });
  }
  const unbind = button("Unbind", () => ask("secrets/unbind", { name }), "linked");
  return [
    [h(".tool", name), h("small.muted", `••••${preview.slice(1)} · version ${version}`)],
    [
      bindings.length ? bindings.map((binding) => h("", binding)) : h(".muted", "Not bound, so no agent can send it"),
      h(
        "small.actions",
        button("Bind", () => askBinding(name), "linked"),
        bindings.length > 0 && unbind,
      ),
    ],
    relative(updated),
    [
      link("activity", { subject: `secret:${name}` }, "History"),
      button("Replace", () => askValue(name), "small"),
      button("Delete", remove, "small.danger"),
    ],
  ];
}

// A masked text area and not a password field, which would drop a key's line breaks and offer to save it.
function askValue(known) {
  const content = [
    !known && field("Name", "name", { required: true, placeholder: "github_token" }),
    field("Value", "value", {
      required: true,
      lines: 3,
      class: "masked",
      autocapitalize: "off",
      hint: "It is never shown again.",
    }),
  ];
  return formDialog(known ? `Replace ${known}` : "New secret", content, {
    verb: "Store",
    async submit({ name = known, value }) {
      await ask("secrets/keep", { name, value: value.replace(/\n+$/, ""), replace: Boolean(known) });
      toast(["Stored. Use it as ", placeholder(name.trim())]);
    },
  });
}

function askBinding(name) {
  const content = [
    h("p", "An agent may then write ", placeholder(name), " in one argument, and the gateway fills it in."),
    h(
      ".pair",
      field("Tools", "tool", { required: true, placeholder: "tracker:*" }),
      field("Argument", "argument", { required: true, placeholder: "token" }),
    ),
    field("Only when", "when", {
      lines: 2,
      placeholder: "url=https://tracker.example/*",
      hint: "One NAME=GLOB on each line, to fix where it may go.",
    }),
  ];
  return formDialog(`Bind ${name}`, content, {
    verb: "Bind",
    submit: (values) => ask("secrets/keep", { name, replace: true, ...values }),
  });
}
