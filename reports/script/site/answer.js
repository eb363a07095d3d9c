// The question box. It chooses among the answers that src/site/pages/question.rs writes, and judges nothing
// itself, beyond whether a driver lies in the range that an answer gives.

const FIELDS = ["name", "series", "arch", "target", "support", "basis", "drivers", "driver", "lowest", "highest", "trouble", "page", "anchor"];
const unpack = (numbers) => {
  const answer = Object.fromEntries(FIELDS.map((name, at) => [name, data.texts[numbers[at]]]));
  return { ...answer, series: new Map(answer.series.split("\n").map((line) => line.split("\t"))) };
};
const [known, tried] = [data.known.map(unpack), data.tried.map(unpack)];
const RANKS = ["yes", "likely", "jit"];
const MOST_LINES = 12;

const numbers = (version) => version.split(".").map(Number);
/** By the parts that both have, so that 535 is neither before nor after 535.104. */
function compare(a, b) {
  const [own, other] = [numbers(a), numbers(b)];
  return own.slice(0, other.length).map((part, at) => part - other[at]).find(Boolean) ?? 0;
}
const productOf = (answer) => answer.series.keys().next().value;
const has = (answer, product, version) => answer.series.has(product) && (!version || !compare(answer.series.get(product), version));

function underDriver(answer, driver) {
  if (!driver || answer.support === "no") return answer;
  if (!answer.lowest) return { ...answer, support: "unknown", basis: "no table gives its drivers" };
  if (compare(driver, answer.lowest) < 0) return { ...answer, support: "no", basis: `driver ${driver} is too old` };
  if (answer.highest && compare(driver, answer.highest) > 0) return { ...answer, support: "no", basis: `driver ${driver} has dropped this GPU` };
  return answer;
}

const link = (page, text) => h("a", { href: page }, text);
const line = (answer, title = answer.name) =>
  h("div", { class: "line" }, h("span", null, link(answer.page + answer.anchor, title), !title.includes("CUDA") && answer.series.has("CUDA") && h("small", null, ` on CUDA ${answer.series.get("CUDA")}`)),
    h("span", { class: `support ${answer.support}` }, data.labels[answer.support]),
    h("span", null, answer.basis), h("span", { class: "dim" }, answer.drivers), answer.trouble && h("p", null, answer.trouble));
const list = (lines, more) => [h("div", { class: "box answers" }, lines.slice(0, MOST_LINES)), lines.length > MOST_LINES && h("p", null, more)];
/** The answers are newest first. */
const best = (answers) => RANKS.map((support) => answers.find((answer) => answer.support === support)).find(Boolean);

/** What the snapshot says for one card, or for none. */
function fromSnapshot({ versions, driver }, card) {
  const place = [card && ` on ${card.name}`, driver && ` with driver ${driver}`].filter(Boolean).join("");
  const all = known.filter((answer) => answer.arch === (card?.arch ?? "")).map((answer) => underDriver(answer, driver));
  if (!all.length) return h("h2", null, card.isJetson ? "A Jetson gets its packages from JetPack, of which the snapshot holds nothing." : `The snapshot knows nothing of ${card.name}.`);
  const fits = (answer) => [...versions].every(([product, version]) => !version || has(answer, product, version));
  // Of `torch cuda 12.4`, torch is the subject.
  const subject = products.findLast(({ name }) => versions.has(name)) ?? products[0];
  const ofSubject = all.filter((answer) => productOf(answer) === subject.name);
  const asked = ofSubject.filter(fits);
  const found = best(asked);
  const wanted = [...versions].filter(([product, version]) => version || product === subject.name).sort(([a], [b]) => (b === subject.name) - (a === subject.name));
  const named = wanted.map((pair) => pair.join(" ").trim()).join(" for ") || subject.name;
  const how = { yes: "", likely: ", most likely", jit: ", by JIT" }[found?.support];
  // A defect may be in one update alone.
  const namesAnUpdate = (name) => numbers(versions.get(name) ?? "").length > 2 && !found.name.includes(`${name} ${versions.get(name)}`);
  let headline = `The newest ${subject.name}${place} is ${found?.name}${how}.`;
  if (!asked.length) headline = `The snapshot holds no ${named}.`;
  else if (!found && asked.every((answer) => answer.support === "no")) headline = `${named} does not work${place}.`;
  else if (!found) headline = `${named} is not known to be sound${place}.`;
  else if (!card && !driver) headline = `${found.name} needs ${found.drivers || "a driver that no table gives"}. Add a card for a verdict.`;
  else if (["CUDA", "cuDNN"].some(namesAnUpdate)) headline = `This site judges ${found.name}, and not each update. Ask cusweep advise about ${named}.`;
  else if (versions.get(subject.name)) headline = `${found.name} works${place}${how}.`;

  const isNarrow = versions.get(subject.name) || subject !== products[0];
  const shown = !isNarrow ? [] : asked.length ? asked : ofSubject.filter((answer) => has(answer, subject.name, versions.get(subject.name)));
  const instead = !found && best(ofSubject);
  const others = products.filter((product) => product !== subject && subject === products[0]).map(({ name }) => best(all.filter((answer) => productOf(answer) === name && fits(answer))));
  const lines = [...new Set([found, ...shown, ...others])].filter(Boolean).map((answer) => line(answer));
  return [
    h("h2", null, headline),
    instead && h("p", null, `The newest ${subject.name} that works${place} is `, link(instead.page + instead.anchor, instead.name), "."),
    lines.length > 0 && list(lines, link(subject.page, `All releases of ${subject.name}`)),
    h("p", { class: "dim" }, "By the snapshot, for Linux. Nothing in it ran on a GPU. ",
      card ? link(card.page, `Everything for ${card.name}`) : "Whether it serves your GPU depends on the card.", " · ", link("data.html#words", "What the words mean")),
  ];
}

function fromRuns({ cards: named, versions, driver }) {
  const fitting = tried.filter((answer) =>
    (!named.length || named.some((card) => card.arch === answer.arch)) &&
    (!driver || (answer.driver && !compare(answer.driver, driver))) &&
    [...versions].every(([product, version]) => has(answer, product, version)));
  const troubles = fitting.filter((answer) => answer.trouble).length;
  const lines = fitting.slice(0, MOST_LINES + 1).map((answer) => line(answer, `${answer.name} on ${answer.target}`));
  const title = troubles ? `This site's runs met trouble in ${troubles} of ${fitting.length}` : "In this site's runs";
  return { troubles, parts: lines.length > 0 && [h("h2", { class: troubles > 0 && "alarm" }, title), list(lines, link("report.html", "The rest, in the full report"))] };
}

function show(typed) {
  const question = read(typed);
  const parts = [
    ...question.cards.map((card) => (card.name === card.generation ? card.name : `${card.name} (${card.generation})`)),
    question.driver && `driver ${question.driver}`,
    ...[...question.versions].map((pair) => pair.join(" ").trim()),
  ].filter(Boolean);
  const content = question.causes.map(([name, page, meaning]) => [h("h2", null, link(page, name)), h("p", null, meaning)]);
  for (const [pattern, id] of [[/money|price|cost|cheap|fast|bf16|fp\d|flop|speed|joule/i, "leaders"], [/night|\bred\b|green|broke|regress/i, "night"]]) {
    const copy = pattern.test(typed) && document.getElementById(id)?.cloneNode(true);
    if (copy) copy.removeAttribute("id");
    if (copy) content.push(copy);
  }
  let reading = parts.length ? `Read as: ${parts.join(", ")}.` : "";
  if (question.unknown.length) {
    // An answer that left it out could be taken for a yes.
    reading = `This site knows nothing of “${question.unknown.join("”, “")}”. Ask without it, or use the command cusweep advise.`;
  } else if (parts.length) {
    const runs = fromRuns(question);
    const snapshot = (question.cards.length ? question.cards : [null]).map((card) => fromSnapshot(question, card));
    content.push(runs.troubles ? [runs.parts, snapshot] : [snapshot, runs.parts]);
    if (question.namesakes.length) content.unshift(h("p", { class: "links" }, "Other chips have a like name: ", question.namesakes.map((card) => link(card.page, card.name))));
  } else if (typed.trim() && !content.length) {
    reading = "That names no card, driver, version or package that this site knows.";
  }
  document.getElementById("reading").textContent = reading;
  document.getElementById("answer").replaceChildren(...content.flat(Infinity).filter(Boolean));
}

const [form, box] = [document.getElementById("ask"), document.getElementById("question")];
function follow() {
  if (location.hash && !location.hash.startsWith("#q=")) return;
  box.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  show(box.value);
}
box.addEventListener("input", () => {
  show(box.value);
  history.replaceState(null, "", `#${new URLSearchParams({ q: box.value })}`);
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", follow);
form.hidden = false;
follow();
