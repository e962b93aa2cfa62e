import { ask } from "../api.js";
import { fill, h, keyed } from "../dom.js";
import { counted, relative } from "../format.js";
import { icon } from "../icons.js";
import { confirm } from "../parts/dialogs.js";
import { editMacro, openRun, runBadge, steps } from "../parts/macro.js";
import { badge, button, card, effectBadge, empty, facts, link, table, toast, toolName } from "../parts/widgets.js";

const STARTER = `name: my_routine
description: What it does, for the agent to read.
parameters:
  path: {type: string}
steps:
  - tool: files:read_file
    args: {path: "{{path}}"}
`;

export default {
  name: "macros",
  title: "Macros",
  lead: "Routines that an agent repeats, offered back to it as single tools.",

  open({ body, actions, parameters, follow }) {
    const advice = "Once an agent has made the same calls three times, they are proposed here, with the evidence.";
    const proposals = h(".stack");
    const nothing = h(".card", { hidden: true }, empty("macros", "No proposals", advice));
    const columns = { Macro: "named", Steps: "wide.muted", Effect: "snug", Actions: "end" };
    const macros = table(columns, (macro) => macroCells(macro, reload), { whenEmpty: () => null });
    const runs = table({ Status: "snug", Macro: "wide", Caller: "snug", Began: "end.muted" }, runCells, {
      whenEmpty: () => null,
    });
    const [approved, lately] = [card("Approved", null, macros.element), card("Latest runs", null, runs.element)];
    approved.hidden = lately.hidden = true;
    fill(body, proposals, nothing, approved, lately);
    fill(
      actions,
      button([icon("add"), "Write one"], () => editMacro("New macro", null, STARTER).then(reload)),
    );
    if (parameters.has("run")) openRun(parameters.get("run")).catch((error) => toast(error.message, "bad"));

    const reload = follow({
      parts: ["trail"],
      rest: 2000,
      load: () => ask("macros/listing"),
      show(listing) {
        keyed(proposals, listing.proposals, (proposal) => proposalCard(proposal, reload));
        macros.show(listing.macros);
        runs.show(listing.runs);
        nothing.hidden = listing.proposals.length + listing.macros.length > 0;
        approved.hidden = !listing.macros.length;
        lately.hidden = !listing.runs.length;
      },
    });
  },
};

function proposalCard(proposal, reload) {
  const { id, name, caller, status } = proposal;
  async function reject() {
    if (await confirm(`Reject ${name}?`, "This routine will not be proposed again.", "Reject", "danger")) {
      await ask("macros/reject", { id }).then(reload);
    }
  }
  return h(
    "article.card.proposal",
    h(
      "header",
      h("h2", h("span.tool", name)),
      badge(status === "pending" ? "proposed" : status, status === "pending" ? "info" : ""),
    ),
    h(
      ".stack",
      h("p.muted", proposal.description),
      h(".editor", steps(proposal.definition), evidence(proposal.evidence, caller)),
    ),
    h(
      "footer",
      h(
        ".actions",
        button("Review and approve", () => editMacro(`Approve ${name}`, id, proposal.yaml).then(reload), "primary"),
        status === "pending" && button("Later", () => ask("macros/defer", { id }).then(reload)),
        button("Reject", reject, "danger"),
      ),
    ),
  );
}

function evidence({ occurrences, sessions, success, last_seen, examples }, caller) {
  if (!occurrences)
    return h(".evidence", h("strong", caller), " wrote this itself, so there is no evidence. Read each step.");
  const example = (values) =>
    h(
      ".mono",
      Object.entries(values)
        .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
        .join(", "),
    );
  return h(
    ".evidence",
    facts([
      ["Seen", `${counted(occurrences, "time")} in ${counted(sessions, "session")} of ${caller}`],
      ["Succeeded", `${Math.round(100 * success)}%`],
      ["Last", relative(last_seen)],
      ["Examples", examples.some((values) => Object.keys(values).length) && examples.map(example)],
    ]),
  );
}

function macroCells({ id, tool, steps, effect, problem, yaml }, reload) {
  async function remove() {
    if (await confirm(`Remove ${id}?`, "Agents will no longer have this tool.", "Remove", "danger"))
      await ask("macros/remove", { id }).then(reload);
  }
  return [
    link("servers", { tool }, toolName(id)),
    [h("", steps.join(" → ")), problem && h("small.bad", problem)],
    [effectBadge(effect), problem && badge("stale", "warn")],
    [
      button(problem ? "Review" : "Edit", () => editMacro(`Edit ${id}`, id, yaml).then(reload), "small"),
      button("Remove", remove, "small.danger"),
    ],
  ];
}

const runCells = (run) => [
  runBadge(run.status),
  button(h("span.tool", run.macro || counted(run.steps.length, "step")), () => openRun(run.id), "opener"),
  run.caller,
  relative(run.began),
];
