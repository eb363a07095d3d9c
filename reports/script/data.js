// The page's data, which src/html/data.rs and records.rs write, and small helpers.

const data = JSON.parse(document.getElementById("data").textContent);
const { cases, kinds, looks, stacks, targets, texts } = data;

// A record is its number. These read its fields.
const field = (offset, table) => (record) => table[data.records[record * 7 + offset]];
const caseOf = field(0, cases);
const kindOf = field(1, kinds);
const messageOf = field(2, data.messages);
const warningsOf = field(3, data.lists);
const factListOf = field(4, data.lists);
const codeOf = field(5, data.codes);
const figureOf = field(6, data.figures);

// A cell is a stack's number times the number of targets, plus a target's.
const cellOf = new Uint32Array(data.records.length / 7);
const filledCells = new Map();
for (let at = 0, start = 0; at < data.cells.length; at += 5) {
  const [cell, count, missing, sentence, flags] = data.cells.slice(at, at + 5);
  filledCells.set(cell, { start, count, missing, sentence, flags });
  cellOf.fill(cell, start, (start += count));
}
const blankCells = targets.map(({ blank: [count, missing, sentence, flags] }) => ({ start: 0, count, missing, sentence, flags }));
const cellAt = (cell) => filledCells.get(cell) ?? blankCells[cell % targets.length];
const stackOf = (record) => stacks[Math.floor(cellOf[record] / targets.length)];
const targetOf = (record) => targets[cellOf[record] % targets.length];
const recordsOfCell = (cell) => expand([cellAt(cell).start, cellAt(cell).count]);

/** The records of stretches that are given as starts and lengths in turn. */
function expand(stretches) {
  const records = [];
  for (let at = 0; at < stretches.length; at += 2) {
    for (let step = 0; step < stretches[at + 1]; step++) records.push(stretches[at] + step);
  }
  return records;
}

/** Names and values, such as ["Host", "a"]. */
function factsOf(record) {
  const list = factListOf(record);
  return Array.from({ length: list.length / 2 }, (_, at) => [texts[list[2 * at]], texts[list[2 * at + 1]]]);
}

function driverOf(record) {
  const list = factListOf(record);
  return texts[list[4]] === "Driver" ? texts[list[5]].split(" ")[0] : null;
}

const isSameCase = (a, b) => cellOf[a] === cellOf[b] && caseOf(a) === caseOf(b);

/** Of a case's records from several hosts or nights, the first speaks for it. */
const speakers = (records) => records.filter((record, at) => at === 0 || !isSameCase(records[at - 1], record));

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

/** The kind of result that speaks for several, by the rule of src/view/cell.rs. */
function verdictOf(records) {
  const tried = records.filter((record) => kindOf(record).status !== "skipped");
  const plain = tried.filter((record) => caseOf(record).plain);
  const isEnvironment = caseOf(records[0]).group === "Packages";
  const deciding = (isEnvironment ? records : plain.length ? plain : tried.length ? tried : records).map(kindOf);
  const order = isEnvironment ? ["fail", "error", "skipped", "pass"] : ["pass", "fail", "error", "skipped"];
  const status = order.find((one) => deciding.some((kind) => kind.status === one));
  const alike = groupBy(deciding.filter((kind) => kind.status === status), (kind) => `${kind.look} ${kind.route}`);
  return [...alike.values()].sort((a, b) => b.length - a.length || b[0].look - a[0].look)[0][0];
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const TERA = { "GFLOP/s": [1e3, "TFLOP/s"], "GOP/s": [1e3, "TOP/s"], "GB/s": [1e4, "TB/s"] };

/** A figure in the unit that people use, by the rule of src/text.rs. */
function rate(value, unit) {
  const [from, tera] = Object.hasOwn(TERA, unit) ? TERA[unit] : [Infinity];
  return value >= from ? `${+(value / 1e3).toPrecision(value < 1e6 ? 3 : 4)} ${tera}` : `${value} ${unit}`;
}
const distinct = (items) => [...new Set(items)];
const pathOf = (record) => `stack/${stackOf(record).key}/${targetOf(record).key}`;
const targetName = (target) => (target.gpu || !target.arch ? target.name : target.arch);

/** Prose in which backticks mark code. */
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));
const chip = (look) => h("span", { class: `chip ${look.class}` }, `${look.symbol} ${look.word}`);
