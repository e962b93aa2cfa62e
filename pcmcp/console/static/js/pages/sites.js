import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { icon } from "../icons.js";
import { checkbox, confirm, field, formDialog } from "../parts/dialogs.js";
import { badge, button, disclosure, empty, link, table, toast } from "../parts/widgets.js";

const COLUMNS = { Site: "named", Address: "wide", Kind: "snug", Tools: "snug", Actions: "end" };

export default {
  name: "sites",
  title: "Web sites",
  lead: "Sites and APIs that agents use as tools.",

  open({ body, actions, follow }) {
    const advice = "Add a page with forms, or an OpenAPI document. Each form or operation becomes a tool.";
    const rows = table(COLUMNS, cells, { whenEmpty: () => empty("sites", "No sites", advice) });
    fill(body, h(".card", rows.element));
    fill(actions, button([icon("add"), "Add a site"], askSite, "primary"));
    follow({ parts: ["servers"], load: () => ask("sites/listing"), show: rows.show });
  },
};

const announce = (verb, site) => toast(`${verb} ${site.name}, with ${counted(site.tools.length, "tool")}.`);

function cells(site) {
  const { name } = site;
  const own = Object.entries(site.callers_tools).map(([caller, tools]) => `${tools.length} for ${caller}`);
  async function remove() {
    const warning = "Its tools go with it, and every caller's cookies for it.";
    if (await confirm(`Remove ${name}?`, warning, "Remove", "danger")) await ask("sites/remove", { name });
  }
  return [
    [h(".tool", name), h("small.muted", site.title)],
    [
      h("", site.api ?? site.origin),
      own.length > 0 && h("", h("small.muted", `Callers' own forms: ${own.join(", ")}`)),
      site.unused_schemes.length > 0 &&
        h("small.muted", `To sign in, add it again with a secret for: ${site.unused_schemes.join(", ")}`),
      site.warnings.length > 0 &&
        disclosure(
          counted(site.warnings.length, "warning"),
          h(
            "ul",
            site.warnings.map((warning) => h("li", warning)),
          ),
        ),
    ],
    [badge(site.api ? "API" : site.browser ? "in a browser" : "forms"), site.allow_private && badge("private", "warn")],
    link("servers", { search: `autowebmcp: ${name}_` }, counted(site.tools.length, "tool")),
    [
      button("Refresh", async () => announce("Refreshed", await ask("sites/refresh", { name })), "small"),
      button("Remove", remove, "small.danger"),
    ],
  ];
}

function askSite() {
  const content = [
    field("Address", "source", { required: true, placeholder: "https://example.com, or an API document's file" }),
    field("Name", "name", { placeholder: "from the host's name", hint: "What its tools' names start with." }),
    checkbox("It is on this machine or a private network", "allow_private"),
    disclosure(
      "Signing in, and API options",
      h(
        ".stack",
        field("Headers", "headers", { lines: 2, placeholder: "Authorization: Bearer ${secret:NAME}" }),
        field("Security schemes", "auth", { lines: 1, placeholder: "SCHEME=SECRET" }),
        field("API address", "base_url", { placeholder: "where its document says" }),
        h(
          ".pair",
          field("Only these paths", "paths", { lines: 2, placeholder: "/issues/*" }),
          field("Only these tags", "tags", { lines: 2 }),
        ),
      ),
    ),
  ];
  return formDialog("Add a site", content, {
    verb: "Add",
    submit: async (values) => announce("Added", await ask("sites/add", values)),
  });
}
