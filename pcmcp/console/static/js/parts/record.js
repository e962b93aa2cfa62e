// An audit record: as a row, and in full with the ways to what it touched.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { clock, milliseconds } from "../format.js";
import { dialog } from "./dialogs.js";
import { badge, button, code, disclosure, effectBadge, facts, link, notice, table, toolName } from "./widgets.js";

export const STATUSES = {
  ok: ["ok", "good"],
  error: ["error", "warn"],
  approval_required: ["held", "warn"],
  denied: ["denied", "bad"],
  kill_switch: ["stopped", "bad"],
  quarantined: ["quarantined", "bad"],
  invalid_arguments: ["bad arguments", "warn"],
  tool_not_found: ["no such tool", "warn"],
  child_unavailable: ["unavailable", "warn"],
  timeout: ["timed out", "warn"],
  too_large: ["too large", "warn"],
  cancelled: ["cancelled", ""],
  unknown: ["no outcome yet", "info"],
};
const COLUMNS = {
  Time: "snug.muted.figures",
  Status: "snug",
  Tool: "named",
  Details: "wide.clipped.muted",
  Caller: "snug",
  Took: "end.muted.figures",
};
const IN_COLUMNS = ["id", "time", "kind", "caller", "tool", "action"];

const statusBadge = (entry) =>
  entry.kind === "call" ? badge(...(STATUSES[entry.status] ?? [entry.status])) : badge(entry.action ?? "event");

const nameOf = (entry) =>
  entry.kind === "call" ? toolName(entry.tool ?? String(entry.requested)) : entry.kind.replaceAll("_", " ");

export const recordTable = (whenEmpty) =>
  table(
    COLUMNS,
    (entry) => [
      clock(entry.time),
      statusBadge(entry),
      button([entry.parent && h("span.muted", "↳ "), nameOf(entry)], () => openRecord(entry.id), "opener"),
      summary(entry),
      entry.caller,
      entry.kind === "call" && milliseconds(entry.duration_ms),
    ],
    { whenEmpty },
  );

function summary(entry) {
  const isCall = entry.kind === "call";
  const pairs = Object.entries(isCall ? (entry.arguments ?? {}) : entry).filter(
    ([name, value]) => value !== null && (isCall || !IN_COLUMNS.includes(name)),
  );
  const told = pairs.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return [!isCall && entry.tool, ...told].filter(Boolean).join(" · ").slice(0, 300);
}

export async function openRecord(id) {
  const { entry, exact, steps } = await ask("activity/record", { id });
  const other = (number) => number && button(`Record ${number}`, () => openRecord(number), "linked");
  const each = (ids, to) => ids?.length && h(".actions", ids.map(to));
  const run = entry.run ?? steps[0]?.run;
  const stepRows = recordTable(() => null);
  stepRows.show(steps);
  document.querySelector("dialog.record")?.close();
  dialog(
    nameOf(entry),
    [
      entry.reason && notice("warn", entry.reason),
      facts([
        [
          "Status",
          h(".actions", statusBadge(entry), effectBadge(entry.effect), entry.cached && badge("from the cache")),
        ],
        ["When", new Date(entry.time).toLocaleString()],
        ["Caller", link("activity", { caller: entry.caller }, entry.caller)],
        ["Tool", entry.tool?.includes(":") && link("servers", { tool: entry.tool }, entry.tool)],
        ["Took", entry.duration_ms != null && milliseconds(entry.duration_ms)],
        ["Approval", entry.approval && link("activity", { subject: `approval:${entry.approval}` }, entry.approval)],
        ["Grants", each(entry.grants, (id) => link("grants", { id }, id))],
        ["Secrets", each(entry.secrets, (name) => link("secrets", { name }, name))],
        ["Part of", other(entry.parent)],
        ["Macro run", run && link("macros", { run }, run)],
        ["Call", other(entry.call)],
      ]),
      entry.arguments && [
        h("h3", "Arguments, as the trail keeps them"),
        code(JSON.stringify(entry.arguments, null, 2)),
      ],
      steps.length > 0 && [h("h3", "Steps"), h(".card", stepRows.element)],
      disclosure(`Record ${entry.id} in full`, code(exact)),
    ],
    "sheet.record",
  );
}
