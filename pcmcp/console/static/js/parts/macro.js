// A macro's steps, its editor, and a run of it.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { heldCalls } from "./approval.js";
import { dialog, field, formDialog } from "./dialogs.js";
import { badge, button, code, disclosure, effectBadge, facts, link, notice, toast, toolName } from "./widgets.js";

const PREVIEW_MS = 300;
const TONES = { done: "good", running: "info", held: "warn", interrupted: "warn", unknown: "warn", failed: "bad" };

export const runBadge = (status = "pending") => badge(status, TONES[status]);

/** With each `{{binding}}` marked, since those are what will differ from run to run. */
const template = (value) =>
  (typeof value === "string" ? value : JSON.stringify(value))
    .split(/(\{\{[^{}]*\}\})/)
    .map((part, index) => (index % 2 ? h("mark", part) : part));

const stepName = (step) => (step.tool ? toolName(step.tool) : `Wait ${step.wait} s`);

export const steps = (definition) =>
  h(
    "ol.steps",
    (definition.steps ?? []).map((step) =>
      h(
        "li",
        h("", stepName(step)),
        Object.entries(step.args ?? {}).map(([name, value]) => h(".mono.muted", `${name}: `, template(value))),
      ),
    ),
  );

/** `id` is a proposal's or a macro's, or null for a new one. What is approved is the text in the editor. */
export async function editMacro(title, id, yaml) {
  const editor = field("Definition", "yaml", { lines: 18, class: "mono", value: yaml, oninput: schedule });
  const source = editor.querySelector("textarea");
  const verdict = h(".stack", { "aria-live": "polite" });
  let timer;

  function schedule() {
    clearTimeout(timer);
    timer = setTimeout(preview, PREVIEW_MS);
  }

  async function preview() {
    const text = source.value;
    const shown = await ask("macros/preview", { id, yaml: text }).then(described, (error) =>
      notice("warn", error.message),
    );
    if (text === source.value) fill(verdict, shown);
  }

  preview();
  await formDialog(title, h(".editor", editor, verdict), {
    verb: "Approve",
    size: "large",
    async submit(values) {
      const { name } = await ask("macros/approve", { id, ...values });
      toast(`${name} is now a tool.`);
    },
  });
  clearTimeout(timer);
}

const described = (macro) => [
  h("h3", "What it will be"),
  facts([
    ["Tool", toolName(macro.tool)],
    ["Says", macro.description],
    ["Effect", effectBadge(macro.effect)],
    ["Takes", macro.parameters.join(", ") || "nothing"],
    ["Needs", macro.requires.join(", ")],
    ["Callers", macro.definition.callers?.join(", ")],
  ]),
  steps(macro.definition),
  h("small.muted", "Approving it grants nothing: each step still passes the gate."),
];

export async function openRun(id) {
  const run = await ask("macros/show", { id });
  const resume = (label, stopped_step) =>
    button(label, async () => {
      resumed = Date.now();
      const after = await ask("macros/resume", { id, stopped_step });
      toast(`The run is ${after.status}.`, after.error ? "bad" : "good");
      if (!element.open) return;
      element.close();
      await openRun(id);
    });
  const closing = new AbortController();
  let resumed = Infinity;
  const isOurs = ({ id, caller, tool, created }) =>
    id === run.approval_id ||
    (new Date(created) >= resumed && caller === run.caller && run.steps.some((step) => step.tool === tool));
  const canResume = !["done", "running"].includes(run.status);
  // The message of a held run is written for its agent.
  const problem = run.approval_id ? "A step was held for your approval. Answer it, then resume the run." : run.message;
  const isInDoubt = run.steps.some((step) => step.status === "unknown");
  const ways = isInDoubt ? [resume("Repeat the stopped step", "repeat"), resume("Skip it", "skip")] : resume("Resume");
  const told = (step) =>
    h(
      "li",
      h(".actions", stepName(step), runBadge(step.status)),
      (step.error || step.result) && code(step.error || step.result),
    );
  const element = dialog(
    `A run of ${run.macro || counted(run.steps.length, "step")}`,
    [
      problem && notice("warn", problem),
      facts([
        ["Status", runBadge(run.status)],
        ["Began", new Date(run.began).toLocaleString()],
        ["Caller", link("activity", { caller: run.caller }, run.caller)],
        ...Object.entries(run.args).map(([name, value]) => [h("span.mono", name), JSON.stringify(value)]),
      ]),
      h("ol.steps", run.steps.map(told)),
      disclosure("The macro, as it ran", code(run.yaml)),
      canResume && [heldCalls(isOurs, closing.signal), h(".actions", ways)],
    ],
    "sheet",
  );
  element.addEventListener("close", () => closing.abort());
}
