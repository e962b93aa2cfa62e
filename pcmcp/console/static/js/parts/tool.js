// One tool in full, with a form that tries it through the gate.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { heldCalls } from "./approval.js";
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
      tool.can_try
        ? trial(tool, closing.signal)
        : tool.callers && h("p.muted", "Only those callers have this tool, so the console cannot try it."),
    ],
    "sheet",
  ).addEventListener("close", () => closing.abort());
}

function trial(tool, signal) {
  const form = argumentsForm(tool.schema);
  const held = heldCalls((approval) => approval.caller === "console" && approval.tool === tool.id, signal);
  const outcome = h(".stack", { role: "status" });
  const go = h("button.primary", "Call it");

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
