import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number, relative } from "../format.js";
import { icon } from "../icons.js";
import { checkbox, field, formDialog } from "../parts/dialogs.js";
import { badge, button, card, disclosure, empty, link, table, toast } from "../parts/widgets.js";

const COLUMNS = { Capability: "named", For: "wide", Limits: "named", Used: "snug.muted", Actions: "end" };

export default {
  name: "grants",
  title: "Grants",
  lead: "What agents may do without asking.",

  open({ body, actions, parameters, follow }) {
    const isChosen = (grant) => grant.id === parameters.get("id");
    const advice = "Answer a held call with “For an hour” or “Always”, or make one here, as narrow as you like.";
    const rows = table(COLUMNS, cells, { isChosen, whenEmpty: () => empty("grants", "No grants", advice) });
    const ended = checkbox("Show those that have ended", "ended", { onchange: draw });
    let listing = { grants: [], capabilities: [] };

    function draw() {
      const all = ended.querySelector("input").checked;
      rows.show(listing.grants.filter((grant) => all || grant.state === "active" || isChosen(grant)).reverse());
    }

    fill(body, card("Standing grants", ended, rows.element));
    fill(
      actions,
      button([icon("add"), "New grant"], () => askGrant(listing.capabilities), "primary"),
    );
    follow({
      parts: ["trail"],
      rest: 300,
      load: () => ask("grants/listing"),
      show(data) {
        listing = data;
        draw();
      },
    });
  },
};

function cells(grant) {
  const isActive = grant.state === "active";
  const limits = [
    grant.expires && h("small", isActive ? "ends " : "until ", relative(grant.expires)),
    grant.uses_left != null && h("small", `${counted(grant.uses_left, "use")} left`),
    grant.rate && h("small", `at most ${grant.rate}`),
  ].filter(Boolean);
  const revoke = () => ask("grants/revoke", { id: grant.id }).then(() => toast(`Revoked ${grant.id}.`));
  return [
    [h(".tool", grant.capability), h("small.muted", grant.id, grant.parent && ` within ${grant.parent}`)],
    [h("", grant.caller ?? "every caller"), h("small.muted", grant.scope || "any call")],
    limits.length ? limits : h("small.muted", "no limit"),
    grant.used ? `used ${number(grant.used)}×` : "unused",
    [
      link("activity", { subject: `grant:${grant.id}` }, "History"),
      isActive ? button("Revoke", revoke, "small.danger") : badge(grant.state),
    ],
  ];
}

function askGrant(capabilities) {
  const content = [
    field("Capability", "capability", { required: true, list: "capabilities", placeholder: "files.write" }),
    h(
      "datalist",
      { id: "capabilities" },
      capabilities.map((value) => h("option", { value })),
    ),
    h(
      ".pair",
      field("Tools", "tool", { placeholder: "all, or write_*" }),
      field("Caller", "caller", { placeholder: "every caller" }),
    ),
    h(
      ".pair",
      field("Lasts", "ttl", { value: "1h", placeholder: "until revoked" }),
      field("Uses", "uses", { inputmode: "numeric", placeholder: "any number" }),
      field("Rate", "rate", { placeholder: "any, or 10/h" }),
    ),
    disclosure(
      "Narrow it further",
      h(
        ".stack",
        field("Arguments", "args", { lines: 2, placeholder: "repo=acme/*", hint: "One NAME=GLOB on each line." }),
        h(
          ".pair",
          field("Folders", "paths", { lines: 2, placeholder: "~/notes" }),
          field("URLs", "urls", { lines: 2, placeholder: "https://example.com/*" }),
        ),
        h(
          ".pair",
          field("HTTP methods", "methods", { placeholder: "GET, POST" }),
          field("Size", "max_bytes", { placeholder: "any, or 1mb" }),
        ),
      ),
    ),
  ];
  return formDialog("New grant", content, {
    verb: "Grant",
    async submit(values) {
      const { words, caveat } = await ask("grants/mint", values);
      toast(`Granted ${words}. ${caveat ?? ""}`);
    },
  });
}
