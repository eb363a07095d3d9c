// What a cell of the matrix opens to: its cases, with like outcomes told once.

const amount = (value) => (value >= 0 ? String(value) : "");
const orEmpty = (value, text) => (value != null && value >= 0 ? text : "");

/** The columns of a table of passes. */
const COLUMNS = [
  ["Median", (record) => orEmpty(figureOf(record)[0], rate(figureOf(record)[0], texts[figureOf(record)[1]]))],
  ["Noise", (record) => orEmpty(figureOf(record)[2], `±${figureOf(record)[2] / 10}%`)],
  ["Of peak", (record) => orEmpty(figureOf(record)[3], `${Math.round(figureOf(record)[3] / 10)}%`)],
  ["Note", (record) => texts[figureOf(record)[4]] ?? ""],
  ["JIT wait", (record) => orEmpty(figureOf(record)[5], `${figureOf(record)[5]} s`)],
  ["Registers", (record) => amount(codeOf(record)[0] ?? -1)],
  ["Spills", (record) => orEmpty(codeOf(record)[1], `${codeOf(record)[1]} B`)],
  ["Code", (record) => orEmpty(codeOf(record)[2], `${codeOf(record)[2]} B`)],
];

function causeText(cause) {
  if (!cause) return null;
  const [explanation, remedy] = data.causes[cause];
  return h("p", null, prose(explanation), " ", h("b", null, "Remedy: "), prose(remedy));
}

function groupTitle(kind, count) {
  const [cases, cause] = [counted(count, "case"), kind.cause ? `: ${kind.cause}` : ""];
  return {
    pass: `${cases} passed${kind.route ? `, ${data.routes[kind.route]}` : ""}`,
    fail: `${cases} failed${cause}${kind.evidence ? ` (evidence: ${kind.evidence})` : ""}`,
    error: `${cases} got no verdict${cause}`,
    skipped: `${cases} skipped`,
  }[kind.status];
}

function caseLink(record, chosen) {
  const { key, id, summary } = caseOf(record);
  return h("a", { href: `#${pathOf(record)}/${key}`, title: summary || null, class: key === chosen && "chosen" }, id);
}

/** A table with a row for each record, and only the columns that some record fills. */
function figuresTable(records, leading) {
  const filled = COLUMNS.filter(([, read]) => records.some(read));
  const columns = [...leading, ...filled];
  const head = h("thead", null, h("tr", null, columns.map(([name]) => h("th", null, name))));
  const row = (record) => h("tr", null, columns.map(([, read]) => h("td", null, read(record))));
  return h("div", { class: "scroll" }, h("table", { class: "plain numbers" }, head, h("tbody", null, records.map(row))));
}

function caseGroup(records, chosen) {
  const kind = kindOf(records[0]);
  const hasTable = kind.status === "pass" && COLUMNS.some(([, read]) => records.some(read));
  const warned = groupBy(records.flatMap((record) => warningsOf(record).map((text) => [text, record])), ([text]) => text);
  const tables = kind.expected ? "promise" : "rule out";
  return h(
    "section",
    null,
    h("h3", null, chip(looks[kind.look]), " ", groupTitle(kind, records.length)),
    kind.surprise && h("p", { class: "warning" }, h("b", null, "A surprise: "), `the vendors' tables ${tables} this.`),
    causeText(kind.cause),
    [...warned].map(([text, pairs]) => {
      const names = pairs.map(([, record]) => caseOf(record).id).join(", ");
      return h("p", { class: "warning" }, h("b", null, "Warning"), ` for ${names}: ${texts[text]}`);
    }),
    hasTable && figuresTable(records, [["Case", (record) => caseLink(record, chosen)]]),
    [...groupBy(records, messageOf)].filter(([message]) => message || !hasTable).map(([message, same]) => [
      h("p", { class: "names" }, same.map((record) => caseLink(record, chosen))),
      message && h("pre", null, message),
    ]),
  );
}

/** Every host's and night's record of the cases that have several. */
function repeats(records, chosen) {
  const repeated = [...groupBy(records, caseOf).values()].filter((same) => same.length > 1);
  const isDisputed = (same) => ["pass", "fail"].every((status) => same.some((record) => kindOf(record).status === status));
  const fact = (name) => (record) => factsOf(record).find(([known]) => known === name)?.[1];
  const result = (record) => [chip(looks[kindOf(record).look]), " ", kindOf(record).cause];
  const leading = [["Case", (record) => caseOf(record).id], ["Host", fact("Host")], ["Run", fact("Run")], ["Result", result]];
  const messages = (same) => distinct(same.map(messageOf)).map((message) => message && h("pre", null, message));
  const disputed = repeated.filter(isDisputed);
  const agreed = repeated.filter((same) => !isDisputed(same));
  const own = agreed.filter((same) => caseOf(same[0]).key === chosen);
  const rest = (own.length ? own : agreed).flat().slice(0, 2000);
  return [
    disputed.length > 0 &&
      h("section", null, h("h3", { class: "alarm" }, `Hosts or nights disagree on ${counted(disputed.length, "case")}`),
        disputed.map((same) => [figuresTable(same, leading), messages(same)])),
    rest.length > 0 &&
      h("section", null, h("details", { open: own.length > 0 && "" },
        h("summary", null, `Each host's and night's record${own.length ? ` of ${caseOf(rest[0]).id}` : ""}`),
        figuresTable(rest, leading))),
  ];
}

function factList(records, stack) {
  const sources = [...groupBy(records, factListOf).values()];
  const facts = groupBy(sources.flatMap(([record]) => factsOf(record)), ([name]) => name);
  if (stack.packages.length) facts.set("Packages", stack.packages.map((text) => [null, texts[text]]));
  const reused = speakers(records).filter((record) => kindOf(record).reused).length;
  if (reused) facts.set("Cache", [[null, `${counted(reused, "result")} reused from earlier compiles`]]);
  const value = (name, text) => {
    const [main, small] = text.split("\t");
    return h("div", null, name === "Open log" ? h("a", { href: text }, text) : main, small && h("small", null, small));
  };
  const entry = ([name, pairs]) => [h("dt", null, name), h("dd", null, distinct(pairs.map(([, text]) => text)).slice(0, 40).map((text) => value(name, text)))];
  return h("section", null, h("h3", null, "What was really used"), h("dl", null, h("dt", null, "Stack"), h("dd", null, stack.id), [...facts].map(entry)));
}

function rerunBox(stack, cell, wanted) {
  if (!stack.flags) return null;
  const own = wanted.filter((one) => one.own);
  const source = own.length === 1 && Object.hasOwn(stack.sources ?? {}, own[0].id) && stack.sources[own[0].id];
  const file = source || (own.length ? " MATRIX.toml" : "");
  const chosen = wanted.length ? ` --case ${distinct(wanted.map((one) => one.word)).join(",")}` : "";
  const command = h("pre", { id: "rerun" }, `cusweep sweep${file}${texts[stack.flags]}${texts[cellAt(cell).flags]}${chosen}`);
  const copy = ({ target }) => {
    getSelection().selectAllChildren(command);
    navigator.clipboard?.writeText(command.textContent).then(() => (target.textContent = "Copied"), () => {});
  };
  return h("div", { class: "command" }, command, h("button", { type: "button", click: copy }, "Copy"));
}

/** The cases to name so that a sweep tries these and no others. None, where that is its default. */
function casesToName(spoken, stack, cell) {
  return stack.whole && targets[cell % targets.length].arch && !spoken.some((record) => caseOf(record).own)
    ? []
    : spoken.map(caseOf);
}

function cellPanel(row, column, chosen) {
  const [stack, target, cell] = [stacks[row], targets[column], row * targets.length + column];
  const records = recordsOfCell(cell);
  const spoken = speakers(records);
  const one = spoken.find((record) => caseOf(record).key === chosen);
  const key = (record) => ["look", "status", "evidence", "route", "cause", "surprise"].map((name) => kindOf(record)[name]).join();
  const order = ([a], [b]) => kindOf(a).urgency - kindOf(b).urgency || kindOf(b).surprise - kindOf(a).surprise || kindOf(a).look - kindOf(b).look;
  const missing = cellAt(cell).missing;
  const [disputed, agreed] = repeats(records, chosen);
  return {
    title: target.arch ? `${stack.name} on ${target.name} (${target.arch})` : `${stack.name}: libraries`,
    body: [
      h("p", null, prose(texts[cellAt(cell).sentence]), missing > 0 && h("b", null, ` No result for ${counted(missing, "planned case")}.`)),
      stack.flags > 0 && h("p", { class: "dim" }, `To try ${one === undefined ? "this cell" : caseOf(one).id} again:`),
      rerunBox(stack, cell, one === undefined ? casesToName(spoken, stack, cell) : [caseOf(one)]),
      disputed,
      [...groupBy(spoken, key).values()].sort(order).map((group) => caseGroup(group, chosen)),
      agreed,
      factList(one === undefined ? records : records.filter((record) => isSameCase(record, one)), stack),
    ],
  };
}
