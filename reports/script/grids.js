// The grids, which the page already holds: links, arrow keys and filtering.

const PAGE_ROWS = 100;
const ROUTES = { native: "Native", compatible: "Compatible", jit: "JIT" };

/** What a cell says of only those of its records that match. */
function narrowedFace(records, all, filter) {
  const verdict = verdictOf(records);
  const look = looks[verdict.look];
  const count = (status) => records.filter((record) => kindOf(record).status === status).length;
  const [pass, fail] = [count("pass"), count("fail")];
  const isWhole = !fail || records.some((record) => caseOf(record).plain && kindOf(record).status === "pass");
  const passes = isWhole ? (ROUTES[verdict.route] ?? "Yes") : "Partly";
  const headline = { pass: passes, fail: "No", error: "No verdict", skipped: "Unknown" }[verdict.status];
  const [value, unit] = figureOf(records[0]);
  const single = value > 0 ? rate(value, texts[unit]) : verdict.cause;
  const line = records.length === 1 ? single : pass + fail > 0 && `${pass}/${pass + fail} pass`;
  const defects = records.filter((record) => kindOf(record).urgency === 0).length;
  return h(
    "a",
    { class: look.class + (verdict.route === "jit" ? " jit" : "") },
    h("b", null, filter.byResult ? `${records.length} of ${all.length}` : headline),
    ` ${look.symbol} ${look.word} `,
    h("i", null, filter.byResult ? "match the filter" : line),
    defects > 0 && verdict.urgency > 0 && h("em", { class: "defect" }, counted(defects, "defect")),
  );
}

class Grid {
  constructor(section) {
    this.section = section;
    this.id = section.dataset.grid;
    this.table = section.querySelector("table");
    this.headings = [...this.table.tHead.rows[0].cells].slice(1);
    this.rows = [...this.table.tBodies[0].rows];
    this.limit = PAGE_ROWS;
    /** Each cell's link as the page had it. */
    this.faces = new Map();
    this.more = h("button", { class: "more", type: "button", click: () => this.draw(this.filter, this.limit * 4) });
    this.table.parentElement.after(this.more);
    this.table.parentElement.tabIndex = -1;
    this.table.addEventListener("keydown", (event) => this.move(event));
    this.table.addEventListener("focusin", (event) => this.setStop(event.target));
  }

  records(row, column) {
    return this.id === "stack" ? recordsOfCell(row * targets.length + column) : expand(data.pivots[this.id][row][column] ?? []);
  }

  /** The row and the column that have these keys, or -1. */
  find(rowKey, columnKey) {
    const row = this.rows.findIndex((one) => one.cells[0].dataset.key === rowKey);
    return [row, this.headings.findIndex((heading) => heading.dataset.key === columnKey)];
  }

  /** Returns how many results match. */
  draw(filter, limit = PAGE_ROWS) {
    [this.filter, this.limit] = [filter, limit];
    const matching = (row, column) => speakers(this.records(row, column).filter(filter.matches));
    const found = filter.isActive && this.rows.map((_, row) => this.headings.map((_, column) => matching(row, column)));
    const hasColumn = this.headings.map((_, column) => !found || found.some((cells) => cells[column].length));
    this.headings.forEach((heading, column) => (heading.hidden = !hasColumn[column]));
    let wanted = 0;
    this.rows.forEach((line, row) => {
      const isWanted = !found || found[row].some((records) => records.length);
      line.hidden = !isWanted || ++wanted > limit;
      if (line.hidden) return;
      for (const blanks of line.querySelectorAll("[colspan]")) blanks.replaceWith(...Array.from({ length: blanks.colSpan }, () => h("td")));
      const [title, ...cells] = line.cells;
      const path = `#${this.id}/${title.dataset.key}`;
      if (this.id === "stack") Object.assign(title.firstChild, { href: path, tabIndex: -1 });
      cells.forEach((cell, column) => {
        cell.hidden = !hasColumn[column];
        if (!this.faces.has(cell)) this.faces.set(cell, cell.firstElementChild);
        let face = this.faces.get(cell);
        if (found && face) {
          const [some, all] = [found[row][column], speakers(this.records(row, column))];
          const isWhole = some.length === all.length && some.every((record, at) => record === all[at]);
          face = !some.length ? null : isWhole ? face : narrowedFace(some, all, filter);
        }
        const opens = face && (this.id === "stack" || data.pivots[this.id][row][column].length > 0);
        if (opens) Object.assign(face, { href: `${path}/${this.headings[column].dataset.key}`, tabIndex: -1 });
        if (face !== cell.firstElementChild) cell.replaceChildren(...(face ? [face] : []));
      });
    });
    this.table.hidden = wanted === 0;
    this.more.hidden = wanted <= limit;
    this.more.textContent = `Show more: ${limit} of ${wanted} rows are shown`;
    this.setStop(this.table.querySelector("tbody tr:not([hidden]) td:not([hidden]) a[href]"));
    return found ? found.flat().reduce((sum, records) => sum + records.length, 0) : 0;
  }

  /** The grid is one stop for the Tab key. */
  setStop(link) {
    if (this.stop) this.stop.tabIndex = -1;
    if ((this.stop = link)) link.tabIndex = 0;
  }

  move(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    const from = event.target.closest("td, th");
    if (!step || !from || event.altKey || event.metaKey) return;
    event.preventDefault();
    let [row, column] = [this.rows.indexOf(from.parentElement), from.cellIndex];
    for (let line; (line = this.rows[(row += step[0])]); ) {
      const cell = line.cells[(column += step[1])];
      // A hidden row may not have all its cells yet.
      if (line.hidden) continue;
      if (!cell) return;
      const link = !cell.closest("[hidden]") && cell.querySelector("a[href]");
      if (link) return link.focus();
    }
  }
}
