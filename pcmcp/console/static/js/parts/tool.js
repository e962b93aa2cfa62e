// One tool in full, with a form that tries it through the gate.

import { ask } from "../api.js";
import { fill, h, keyed } from "../dom.js";
import { follow } from "../pulse.js";
import { approvalCard } from "./approval.js";
import { argumentsForm } from "./arguments.js";
import { dialog } from "./dialogs.js";
import { badge, code, disclosure, effectBadge, facts, link, notice, toolName } from "./widgets.js";

const BASES = {
  config: "set by your config",
  manifest: "set by PCMCP's manifest for its server",
  label: "from a word in its name",
  hint: "from its server's hint",
  default: "since nothing says otherwise",
};
const TIERS = {
  always: "always listed",
  summoned: "found by search in a compact list",
  archived: "archived: it cannot be called",
};

export async function openTool(id) {
  const tool = await ask("servers/tool", { id });
  const closing = new AbortController();
  dialog(
    toolName(id),
    [
      tool.description && h("p.prose", tool.description),
      facts([
        ["Effect", h(".actions", effectBadge(tool.effect), h("span.muted", BASES[tool.basis]))],
        ["Needs", tool.requires.join(", ")],
        ["Tier", TIERS[tool.tier]],
        ["Callers", tool.callers?.join(", ")],
        ["Calls", link("activity", { tool: id, period: "7d" }, "In the last week")],
      ]),
      disclosure("Its definition", code(tool.definition)),
      tool.tier !== "archived" && trial(tool, closing.signal),
    ],
    "sheet",
  ).addEventListener("close", () => closing.abort());
}

function trial(tool, signal) {
  const form = argumentsForm(tool.schema);
  const [held, outcome] = [h(".stack"), h(".stack", { role: "status" })];
  const go = h("button.primary", "Call it");
  const isOurs = (approval) => approval.caller === "console" && approval.tool === tool.id;
  follow({
    parts: ["pending"],
    load: () => ask("approvals/listing"),
    show: ({ waiting }) => keyed(held, waiting.filter(isOurs), approvalCard),
    fail() {},
    signal,
  });

  async function call(event) {
    event.preventDefault();
    if (go.ariaBusy) return;
    go.ariaBusy = "true";
    fill(outcome);
    try {
      const { is_error, text } = await ask("servers/call", { name: tool.id, arguments: form.json() });
      fill(outcome, h("", is_error ? badge("It failed", "bad") : badge("It ran", "good")), code(text));
    } catch (error) {
      fill(outcome, notice("bad", error.message));
    } finally {
      go.ariaBusy = null;
      outcome.scrollIntoView({ block: "nearest" });
    }
  }

  const advice = h("small.muted", "A real call, gated and recorded, by the caller “console”.");
  return [
    h("h3", "Try it"),
    h("form.stack", { onsubmit: call }, form.element, h(".actions", go, advice)),
    held,
    outcome,
  ];
}
