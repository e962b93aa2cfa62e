import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, relative } from "../format.js";
import { showApprovals, whatIsAsked } from "../parts/approval.js";
import { confirm } from "../parts/dialogs.js";
import { badge, button, card, empty, link, notice, table, toolName } from "../parts/widgets.js";
import { pulse, watch } from "../pulse.js";

const OUTCOMES = {
  used: ["ran", "good"],
  approved: ["approved", "info"],
  denied: ["denied", "bad"],
  expired: ["lapsed"],
};
const COLUMNS = { Answer: "snug", Call: "wide", Asked: "snug.muted", Actions: "end" };

export default {
  name: "approvals",
  title: "Approvals",
  lead: "Calls that wait for your answer, from every gateway.",
  count: "pending",

  open({ body, follow, signal }) {
    const [suspects, waiting, rest] = [h(".stack"), h(".stack.approvals"), h(".stack")];
    const answered = table(COLUMNS, answeredCells, { whenEmpty: () => null });
    const history = card("Lately answered", null, answered.element);
    history.hidden = true;
    fill(body, suspects, waiting, rest, history);

    watch(["tainted"], ({ tainted }) => fill(suspects, Object.entries(tainted).map(suspicion)), signal);
    const load = async () => ({ ...(await ask("approvals/listing")), gateways: pulse.gateways });
    follow({ parts: ["pending", "gateways"], load, show });
    follow({ parts: ["trail"], load, show: showAnswered, rest: 1000 }); // an approved call has run

    function show(listing) {
      showApprovals(waiting, listing.waiting);
      const more = listing.more > 0 && h("p.muted", `And ${counted(listing.more, "more call")} behind these.`);
      fill(rest, listing.waiting.length ? more : h(".card", allClear(listing.gateways)));
      showAnswered(listing);
    }

    function showAnswered(listing) {
      history.hidden = !listing.answered.length;
      answered.show(listing.answered);
    }
  },
};

function allClear(gateways) {
  const advice = "Leave this page open. A call that needs you appears here, and the agent waits for your answer.";
  const setUp = [" No gateway is running now: open your host, or connect one with ", h("code", "pcmcp init"), "."];
  return empty("check", "Nothing is waiting", advice, gateways === 0 && setUp);
}

function answeredCells(row) {
  return [
    badge(...OUTCOMES[row.state]),
    row.is_grant ? whatIsAsked(row) : [toolName(row.tool), h("span.muted", ` by ${row.caller}`)],
    relative(row.created),
    [
      row.state === "approved" && button("Take back", () => ask("approvals/deny", { id: row.id }), "small"),
      link("activity", { subject: `approval:${row.id}` }, "History"),
    ],
  ];
}

function suspicion([caller, cause]) {
  const clear = button(
    "Clear",
    async () => {
      const advice = "Clear it only once it has started a new conversation.";
      if (await confirm(`Trust ${caller} again?`, advice, "Clear")) await ask("approvals/clear", { caller });
    },
    "small",
  );
  return notice("warn", h(".beside-button", h("", h("strong", caller), ` needs approvals, since ${cause}.`), clear));
}
