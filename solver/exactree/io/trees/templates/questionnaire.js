const MISSING = "?";
const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};
/** The answers so far. Each has a feature, the values that it may still have, and their words. */
const given = [];

function passes({ values, bounds }, value) {
  const holds = ([op, threshold]) => COMPARISONS[op](value, threshold);
  return values.includes(value) || (value !== MISSING && bounds.some(holds));
}

/** The replies that take a row. `valueOf` gives a feature's value. */
function taking(replies, valueOf) {
  const taken = replies.filter(({ tests }) => tests.every((t) => passes(t, valueOf(t.feature))));
  return taken.length ? taken : replies.filter((reply) => reply.rest);
}

/** A feature's choices, in groups that these replies treat alike. The dead ends come last. */
function grouped(replies, feature, choices) {
  const groups = new Map();
  for (const choice of choices) {
    const fits = (test) => test.feature !== feature || passes(test, choice[0]);
    let open = replies.filter((reply) => reply.tests.every(fits));
    if (!open.length) open = replies.filter((reply) => reply.rest);
    const key = open.map((reply) => replies.indexOf(reply)).join();
    if (!groups.has(key)) groups.set(key, { choices: [], isDeadEnd: !open.length });
    groups.get(key).choices.push(choice);
  }
  return [...groups.values()].sort((a, b) => a.isDeadEnd - b.isDeadEnd);
}

/** Where the answers lead: to a question, to a leaf with its reasons, or nowhere. */
function follow() {
  const known = new Map(given.map((answer) => [answer.feature, answer.choices]));
  const waiting = ROOTS.map((reply) => ({ reply })).reverse();
  const visited = new Set();
  while (waiting.length) {
    const place = waiting.pop();
    if ("leaf" in place.reply) {
      const reasons = [];
      for (let step = place; step.before; step = step.before) reasons.push(step.reply);
      return { leaf: LEAVES[place.reply.leaf], reasons: reasons.reverse() };
    }
    const replies = QUESTIONS[place.reply.question];
    if (visited.has(replies)) continue;
    visited.add(replies);
    for (const feature of new Set(replies.flatMap(({ tests }) => tests.map((t) => t.feature)))) {
      const choices = known.get(feature) ?? FEATURES[feature].choices ?? [[MISSING, "missing"]];
      const groups = grouped(replies, feature, choices);
      if (!known.has(feature) || groups.length > 1) return { feature, groups, hasOtherPaths: waiting.length > 0 };
    }
    const taken = taking(replies, (feature) => known.get(feature)[0][0]);
    waiting.push(...taken.reverse().map((reply) => ({ reply, before: place })));
  }
  return {};
}

const byId = (id) => document.getElementById(id);

/** Users' text only ever becomes a text node. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function answer(feature, choices, words) {
  given.push({ feature, choices, words });
  show();
}

function goBack(kept) {
  show(given.splice(kept)[0]);
}

function choiceButton(feature, { choices, isDeadEnd }) {
  const words = isDeadEnd ? ["none of these"] : choices.map(([, word]) => word);
  const joint = (at) => element("span", { className: "joint" }, at < words.length - 1 ? ", " : " or ");
  const parts = words.flatMap((word, at) => [...(at ? [joint(at)] : []), element("bdi", {}, word)]);
  const isAside = isDeadEnd || choices.every(([value]) => value === MISSING || value === "(other)");
  const button = element("button", { type: "button", className: isAside ? "choice aside" : "choice" });
  parts.forEach((part) => button.append(part));
  // The second click of a double click would land on the next question.
  button.onclick = (event) => event.detail > 1 || answer(feature, choices, button.textContent);
  return button;
}

function rangesText(ranges) {
  const text = ([least, greatest]) =>
    least === null ? `up to ${greatest}` : greatest === null ? `from ${least}` : `${least} to ${greatest}`;
  return ranges.map(text).join(", or ");
}

/** A number is typed once, and settles every later question about it. */
function numberForm(feature, earlier) {
  const { kind } = FEATURES[feature];
  const isOpen = FEATURES[feature].ranges.some((ends) => ends.every((end) => end === null));
  const ranges = isOpen ? [] : FEATURES[feature].ranges;
  const noun = { number: "a number", integer: "a whole number", date: "a date" }[kind];
  const request = `Enter ${noun}${ranges.length ? `: ${rangesText(ranges)}` : ""}.`;
  const hint = element("p", { id: "hint" }, request);
  const fault = element("p", { id: "fault", role: "alert" });
  const input = element("input", kind === "date" ? { type: "date", max: "9999-12-31" } : { type: "number", step: "any" });
  input.value = earlier?.feature === feature && earlier.choices[0][0] !== MISSING ? earlier.words : "";
  input.setAttribute("aria-labelledby", "heading");
  input.setAttribute("aria-describedby", "stage hint");
  const form = element("form", { noValidate: true }, input, element("button", {}, "Next"));
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = input.value;
    const value = kind === "date" ? text : /^-?\d+$/.test(text) ? BigInt(text) : Number(text);
    const isOutside = ([least, greatest]) => value < (least ?? value) || value > (greatest ?? value);
    const isFraction = kind === "integer" && typeof value === "number" && !Number.isInteger(value);
    if (!text || !input.validity.valid || isFraction) fault.textContent = `That is not ${noun}.`;
    else if (ranges.length && ranges.every(isOutside)) fault.textContent = "That is outside the allowed values.";
    else return answer(feature, [[value, text]], text);
    input.ariaInvalid = "true";
    input.focus();
  };
  return [hint, form, fault];
}

function questionCard({ feature, groups, hasOtherPaths }, earlier) {
  const { name, choices } = FEATURES[feature];
  const missing = groups.filter((group) => !group.isDeadEnd || hasOtherPaths);
  const offered = choices ? groups : missing.map((group) => ({ ...group, isDeadEnd: false }));
  const buttons = offered.map((group) => choiceButton(feature, group));
  const body = choices ? buttons : [...numberForm(feature, earlier), ...buttons];
  return { stage: `Question ${given.length + 1}`, heading: [name], body };
}

function resultCard({ answer, members, rows, shares }) {
  const stage = members?.length > 1 ? `Result: ${members.length} answers` : "Result";
  const heading = (members ?? [answer]).map((member) => element("span", {}, member));
  if (!rows) return { stage, heading, body: [] };
  const bar = shares.map(([, part, colour]) => element("span", { style: `flex: ${part}; background: #${colour}` }));
  const key = shares.map(([text, , colour]) => element("li", { style: `--answer: #${colour}` }, text));
  const body = [
    element("p", {}, `Based on ${rows}:`),
    element("div", { className: "bar", ariaHidden: "true" }, ...bar),
    element("ul", { className: "shares" }, ...key),
  ];
  return { stage, heading, body };
}

/** A line of the trail, with a button that goes back to the answer at this place. */
function trailLine(place, ...lines) {
  const line = element("li", {}, element("div", {}, ...lines));
  if (place < 0) return line;
  const ariaLabel = `Change ${FEATURES[given[place].feature].name}`;
  line.append(element("button", { type: "button", ariaLabel, onclick: () => goBack(place) }, "Change"));
  return line;
}

function answerLine({ feature, words }, place) {
  return trailLine(place, element("small", {}, FEATURES[feature].name), element("bdi", {}, words));
}

function reasonLine({ label, tests }) {
  const place = given.findIndex(({ feature }) => feature === tests[0]?.feature);
  const isTyped = place >= 0 && !FEATURES[given[place].feature].choices;
  const note = isTyped ? [element("small", {}, `You answered ${given[place].words}`)] : [];
  return trailLine(place, element("span", {}, label), ...note);
}

function fill(id, children) {
  byId(id).replaceChildren();
  children.forEach((child) => byId(id).append(child));
}

/** `earlier` is the answer that the user has just gone back to. */
function show(earlier) {
  const found = follow();
  const noAnswer = [element("p", {}, "No case is known with these answers. Check them, or start again.")];
  let card = { stage: "Result", heading: ["No answer"], body: noAnswer };
  if (found.leaf) card = resultCard(found.leaf);
  if (found.groups) card = questionCard(found, earlier);
  for (const id of ["heading", "body"]) fill(id, card[id]);
  byId("stage").textContent = card.stage;
  byId("card").className = found.groups ? "question" : "result";
  byId("card").style = found.leaf ? `--answer: #${found.leaf.colour}` : "";
  byId("trail-heading").textContent = found.leaf ? "Why" : "Your answers";
  fill("steps", found.leaf ? found.reasons.map(reasonLine) : given.map(answerLine));
  byId("controls").hidden = byId("trail").hidden = !given.length;
  (document.querySelector("input") ?? byId("heading")).focus();
}

byId("title").textContent = document.title;
byId("back").onclick = () => goBack(given.length - 1);
byId("again").onclick = () => {
  given.length = 0;
  show();
};
byId("card").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const choices = [...document.querySelectorAll(".choice")];
  if (!step || !choices.length || document.querySelector("input")) return;
  event.preventDefault();
  const at = choices.indexOf(document.activeElement);
  choices.at(at < 0 ? Math.min(step, 0) : (at + step) % choices.length).focus();
};
show();
