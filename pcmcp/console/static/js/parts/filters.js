// Which part of the trail the activity page shows. The choice is kept in the address.

import { fill, h } from "../dom.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { checkbox, field, formDialog, select } from "./dialogs.js";
import { STATUSES } from "./record.js";
import { button, segments } from "./widgets.js";

const PERIODS = { "15m": 900, "1h": 3600, "24h": 86400, "7d": 7 * 86400, "30d": 30 * 86400 };
const SLICES = 60;

export function filters(parameters, onChange) {
  const chosen = Object.fromEntries(parameters);
  const labels = { ...Object.fromEntries(Object.keys(PERIODS).map((name) => [name, name])), custom: "Custom" };
  const periods = segments("Period", labels, (period) =>
    period === "custom" ? askPeriod() : change({ period, since: "", until: "", subject: "" }),
  );
  const changing = (name) => ({ onchange: (event) => change({ [name]: event.target.value.trim() }) });
  const statuses = Object.entries(STATUSES).map(([status, [label]]) => [status, label]);
  const inputs = {
    tool: h("input", { type: "search", placeholder: "Tool, or files:*", "aria-label": "Tool", ...changing("tool") }),
    caller: h("input", { type: "search", placeholder: "Caller", "aria-label": "Caller", ...changing("caller") }),
    status: select([["", "Any status"], ...statuses], { "aria-label": "Status", ...changing("status") }),
  };
  const events = checkbox("Events too", "events", {
    checked: Boolean(chosen.events),
    onchange: (event) => change({ events: event.target.checked ? "1" : "" }),
  });
  const chips = h(".actions");
  const isCustom = () => Number(chosen.since) < Number(chosen.until);
  const periodName = () => (Object.hasOwn(PERIODS, chosen.period) ? chosen.period : "1h");

  function change(changes) {
    Object.assign(chosen, changes);
    const kept = Object.entries(chosen).filter(([, value]) => value);
    history.replaceState(null, "", `#/activity?${new URLSearchParams(kept)}`);
    show();
    onChange();
  }

  function show() {
    const chip = (label, changes) => button([label, icon("close")], () => change(changes), "chip");
    for (const [name, input] of Object.entries(inputs)) input.value = chosen[name] ?? "";
    periods.mark(chosen.subject ? "" : isCustom() ? "custom" : periodName());
    fill(
      chips,
      chosen.subject && chip(`All of ${chosen.subject.replace(":", " ")}`, { subject: "" }),
      isCustom() && chip(`${clock(chosen.since * 1000)} to ${clock(chosen.until * 1000)}`, { since: "", until: "" }),
    );
  }

  /** A period that ends now moves a whole slice at a time, so that the bars do not shiver. */
  function period() {
    if (isCustom()) return { since: Number(chosen.since), until: Number(chosen.until) };
    const length = PERIODS[periodName()];
    const until = (Math.floor(Date.now() / 1000 / (length / SLICES)) + 1) * (length / SLICES);
    return { since: until - length, until };
  }

  function askPeriod() {
    const local = (seconds) =>
      new Date(seconds * 1000 - new Date(seconds * 1000).getTimezoneOffset() * 60000).toISOString().slice(0, 16);
    const moment = (label, name) =>
      field(label, name, {
        type: "datetime-local",
        required: true,
        min: "1970-01-02T00:00",
        value: local(period()[name]),
      });
    return formDialog("Choose a period", h(".pair", moment("From", "since"), moment("To", "until")), {
      verb: "Show",
      submit(values) {
        const [since, until] = [values.since, values.until].map((text) => new Date(text) / 1000);
        if (since >= until) throw new Error("The period must end after it begins.");
        change({ since, until, subject: "" });
      },
    });
  }

  const given = (...names) =>
    Object.fromEntries(names.map((name) => [name, (chosen[name] !== "*" && chosen[name]) || null]));
  show();
  return {
    element: h(".toolbar", periods.element, Object.values(inputs), events, chips),
    change,
    hasSubject: () => Boolean(chosen.subject),
    isNarrowed: () => ["tool", "caller", "status", "subject"].some((name) => chosen[name]),
    forOverview: () => ({ ...period(), ...given("tool", "caller") }),
    forTimeline: () => ({
      ...(chosen.subject ? {} : period()),
      ...given("tool", "caller", "status", "subject"),
      events: Boolean(chosen.events),
    }),
  };
}
