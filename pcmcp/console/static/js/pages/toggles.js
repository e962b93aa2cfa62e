import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { relative, sentence } from "../format.js";
import { field, formDialog } from "../parts/dialogs.js";
import { badge, button, facts, notice, table, toast } from "../parts/widgets.js";

const COLUMNS = { Toggle: "wide", State: "snug", Actions: "end" };
const POINTS = {
  effect: "What changes",
  likely_harm: "Likely harm",
  worst_case: "At worst",
  reach: "Where",
  only_if: "Only if",
};

export default {
  name: "toggles",
  title: "Toggles",
  lead: "Safety switches. Loosening one is a ceremony; tightening is one click.",
  count: "loosened",

  open({ body, actions, follow }) {
    const rows = table(COLUMNS, cells, { whenEmpty: () => null });
    const advice = h(".problem");
    fill(body, advice, h(".card", rows.element));
    follow({
      parts: ["trail", "loosened"],
      rest: 300,
      load: () => ask("toggles/listing"),
      show({ toggles, has_password }) {
        const loose = toggles.filter((toggle) => toggle.state === "loosened").map((toggle) => toggle.id);
        const setOne = [
          "Loosening takes the operator password. Set one in a terminal, with ",
          h("code", "pcmcp password set"),
        ];
        fill(advice, !has_password && notice("info", setOne));
        fill(
          actions,
          loose.length > 1 && button("Tighten all", () => ask("toggles/tighten", { names: loose }), "primary"),
        );
        rows.show(toggles);
      },
    });
  },
};

function cells({ id, state, cap, until, summary }) {
  const isLoose = state === "loosened";
  return [
    [
      h("", summary),
      h(
        "small.muted",
        h("span.tool", id),
        cap && ` · cap: ${[cap].flat().join(", ")}`,
        until && [" · tightens ", relative(until)],
      ),
    ],
    badge(state, isLoose ? "warn" : "good"),
    isLoose
      ? button("Tighten", () => ask("toggles/tighten", { names: [id] }), "small.primary")
      : button("Loosen…", () => ceremony(id), "small"),
  ];
}

async function ceremony(name) {
  const { warning, phrase, cap_meaning } = await ask("toggles/begin", { name });
  const typing = phraseField(phrase);
  const content = [
    h(".why", facts(Object.entries(POINTS).map(([point, label]) => [label, warning[point]]))),
    typing.element,
    h(
      ".pair",
      field("Operator password", "password", { type: "password", autocomplete: "off", required: true }),
      field("Tighten again after", "ttl", { value: "1h", placeholder: "never" }),
    ),
    cap_meaning && field("Cap", "cap", { required: true, hint: sentence(cap_meaning) }),
  ];
  return formDialog(`Loosen ${name}`, content, {
    verb: "Loosen",
    kind: "danger",
    async submit(values) {
      await ask("toggles/loosen", { name, was_pasted: typing.wasPasted(), ...values });
      toast("Loosened.");
    },
  });
}

/** Text that comes other than a character at a time spoils the field until it is emptied. */
function phraseField(phrase) {
  const element = field(["Type this phrase, without pasting", h("q.phrase", phrase)], "phrase", {
    required: true,
    autocapitalize: "off",
  });
  const input = element.querySelector("input");
  const warning = element.appendChild(h("small.bad", { role: "alert" }));
  let [length, wasPasted] = [0, false];
  input.addEventListener("input", ({ inputType = "", data }) => {
    const isKey = inputType === "insertText" ? data.length === 1 : /^(delete|insertCompositionText)/.test(inputType);
    const isTyped = isKey && input.value.length <= length + 1;
    length = input.value.length;
    wasPasted = length > 1 && (wasPasted || !isTyped);
    fill(warning, wasPasted && "That was not typed. Clear the field, and type the phrase.");
  });
  return { element, wasPasted: () => wasPasted };
}
