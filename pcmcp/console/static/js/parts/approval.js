// One held call, and the ways to answer it.

import { ask } from "../api.js";
import { fill, h, keyed } from "../dom.js";
import { counted, relative, sentence } from "../format.js";
import { follow } from "../pulse.js";
import { checkbox } from "./dialogs.js";
import { badge, button, code, disclosure, effectBadge, toast, toolName, withCode } from "./widgets.js";

const SPANS = { once: "Approve once", hour: "For an hour", always: "Always", server: "Whole server for an hour" };
const VERBS = { read: "read with", write: "make a change with", destructive: "do something destructive with" };
const SETTLE_MS = 600;

export const whatIsAsked = ({ caller, tool, via, effect, is_grant }) => [
  h("strong", caller),
  is_grant ? " asks for a grant of " : ` wants to ${VERBS[effect]} `,
  toolName(via ?? tool),
  via && ` through the gateway ${tool.split(":")[0]}`,
];

export function showApprovals(holder, waiting) {
  const places = new Map([...holder.children].map((each) => [each, each.offsetTop]));
  keyed(holder, waiting, approvalCard);
  for (const [each, top] of places) if (each.isConnected && each.offsetTop !== top) settle(each);
}

/** The held calls that a dialog is about, so that they can be answered without leaving it. */
export function heldCalls(isOurs, signal) {
  const holder = h(".stack");
  follow({
    parts: ["pending"],
    load: () => ask("approvals/listing"),
    show: ({ waiting }) => showApprovals(holder, waiting.filter(isOurs)),
    fail() {},
    signal,
  });
  return holder;
}

function approvalCard(held) {
  const element = h(`article.card.held.${held.effect}`, { "aria-label": `Approval ${held.id}` });
  const show = (whole) => fill(element, heading(whole), h(".stack", call(whole, show), reasons(whole)), answers(whole));
  show(held);
  settle(element);
  return element;
}

/** A card that has just appeared or moved may lie under a click that was meant for something else. */
function settle(element) {
  clearTimeout(element.settling);
  const disable = (state) => element.querySelectorAll(".grant").forEach((each) => (each.disabled = state));
  disable(true);
  element.settling = setTimeout(() => disable(false), SETTLE_MS);
}

const heading = (held) =>
  h(
    "header",
    h("h2", whatIsAsked(held)),
    h(
      ".actions",
      held.is_grant ? badge("grant", "info") : effectBadge(held.effect),
      h("small.muted", relative(held.created)),
    ),
  );

function call(held, show) {
  const description = held.description && h("p.muted.prose", "Its server says: ", h("q", held.description));
  if (!held.fields) {
    const label = `Show all ${counted(held.length, "character")} of its arguments`;
    return [
      description,
      h(
        "",
        button(label, async () => show(await ask("approvals/whole", { id: held.id }))),
      ),
    ];
  }
  const fields = held.fields.map(([name, value]) => [h("dt", name), h("dd", value || h("span.muted", "(empty)"))]);
  return [
    description,
    fields.length ? h("dl.arguments", fields) : h("p.muted", "It has no arguments."),
    disclosure("The exact call", code(held.exact)),
  ];
}

const reasons = (held) =>
  h(
    ".why",
    h("strong", "Why it is held"),
    h(
      "ul",
      held.reasons.map((reason) => h("li", withCode(sentence(reason)))),
    ),
  );

function answers(held) {
  const isAwaited = () => new Date(held.awaited_until) > Date.now();
  const choices = h(".actions");

  async function approve(span, as_write) {
    const grants = await ask("approvals/approve", { id: held.id, span, as_write });
    const next = isAwaited() ? "The call goes on." : "Tell the agent to go on.";
    toast([`Approved. ${next} `, grants.length > 0 && h("a", { href: `#/grants?id=${grants[0]}` }, "See the grant")]);
  }

  function offer(asWrite) {
    const spans = held.fields ? (asWrite ? held.spans_as_write : held.spans) : []; // nobody approves what they have not seen
    const approvals = spans.map((span) => {
      const each = button(held.is_grant ? "Grant it" : SPANS[span], () => approve(span, asWrite), "grant");
      each.classList.toggle("primary", span === "once");
      const reach = span === "server" ? held.server_reach : "any other call of this tool";
      each.title = span === "once" ? "" : `Also allows ${held.caller} ${reach}`;
      return each;
    });
    fill(
      choices,
      approvals,
      button("Deny", () => ask("approvals/deny", { id: held.id }).then(() => toast("Denied.")), "danger"),
    );
  }

  offer(false);
  const relabel = "Only its server calls this tool destructive. Treat it as a write from now on.";
  return h(
    "footer",
    held.spans_as_write && checkbox(relabel, "as_write", { onchange: (event) => offer(event.target.checked) }),
    choices,
    patience(held, isAwaited),
  );
}

function patience(held, isAwaited) {
  const line = h("small.muted.patience");
  const lapse = () => fill(line, !held.is_grant && "The agent must ask again. ", "Expires ", relative(held.expires));
  if (!isAwaited()) return lapse();
  setTimeout(lapse, new Date(held.awaited_until) - Date.now());
  return fill(line, h("span.dot.warn.beating"), h("span", "The agent stops waiting ", relative(held.awaited_until)));
}
