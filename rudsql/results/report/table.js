// Sorts and filters all rows of a table, and shows them a page at a time.
const PAGE = 25, PRINTED = 1000, CONTEXT = 2; // rows
const NARROWEST_TEXT = 16, WIDEST_TEXT = 80; // characters
const whole = (number) => number.toLocaleString("en");

function setUpTable(table) {
  const section = table.closest("section"), body = table.tBodies[0], headings = [...table.tHead.rows[0].cells];
  const [input, count, pager, meaning] = ["input", ".count", ".pager", ".meaning"].map((name) => section.querySelector(name));
  const [previous, range, next] = pager.children;
  const rows = [...body.rows];
  let sorted = rows, matches = () => true, listed = rows, first = 0;

  function showFrom(position, size = PAGE) {
    first = listed.length > PAGE ? Math.max(0, position) : 0;
    body.replaceChildren(...listed.slice(first, first + size));
    for (const cell of body.querySelectorAll("td")) cell.style.cssText = headings[cell.cellIndex].style.cssText;
    range.textContent = `${whole(first + 1)} to ${whole(first + body.rows.length)} of ${whole(listed.length)}`;
    pager.hidden = listed.length <= size;
    previous.disabled = !first;
    next.disabled = first + size >= listed.length;
  }

  function showTop(position) {
    showFrom(position);
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  }

  function sort(heading) {
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !heading.matches(".figure");
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    const rank = (row) => row.dataset.ranks.split(",")[heading.cellIndex] * (ascending ? 1 : -1) || Number.MAX_VALUE;
    sorted = rows.map((row) => [rank(row), row]).sort(([a], [b]) => a - b).map(([, row]) => row);
    listed = sorted.filter(matches);
    showTop(0);
  }

  // A word means a whole name, with any of its levels. Only if no name is that word does a part do.
  function filter() {
    const text = (row) => (row.names ??= [...row.querySelectorAll(".text")].map((cell) => cell.textContent).join(" "));
    const parts = [];
    const patterns = (input.value.match(/[^\s,]+/g) ?? []).map((word) => {
      const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      const name = new RegExp(`(^|[\\s,=("'])${literal}($|[\\s,:=()"'])`, "i");
      if (rows.some((row) => name.test(text(row)))) return name;
      parts.push(`“${word}”`);
      return new RegExp(literal, "i");
    });
    matches = (row) => patterns.every((pattern) => pattern.test(text(row)));
    listed = sorted.filter(matches);
    const how = parts.length && listed.length ? `, with ${parts.join(", ")} as part of a name` : "";
    count.textContent = `${patterns.length ? `${whole(listed.length)} of ` : ""}${whole(rows.length)} rows${how}`;
    showFrom(0);
  }

  // A table that is too wide stacks each row: its names, then its figures.
  function fit() {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth);
  }

  function explain(button) {
    meaning.textContent = button?.getAttribute("aria-description") ?? "";
    meaning.hidden = !meaning.textContent;
    if (meaning.hidden) return;
    const room = table.offsetWidth - meaning.offsetWidth;
    const middle = button.getBoundingClientRect().left - table.getBoundingClientRect().left + button.offsetWidth / 2;
    meaning.style.translate = `${Math.max(0, Math.min(room, middle - meaning.offsetWidth / 2))}px`;
  }

  // Widths go by all rows, so that columns stay put from page to page. Cells copy their heading's style.
  const widths = headings.map((each) => Math.max(each.dataset.width, Math.min(each.textContent.length, NARROWEST_TEXT)));
  const shares = widths.map((width) => Math.min(width, WIDEST_TEXT) + 3), total = shares.reduce((a, b) => a + b);
  headings.forEach((heading, at) => {
    const least = heading.matches(".text") ? Math.min(widths[at], NARROWEST_TEXT) : widths[at];
    heading.style.cssText = `--least: ${least}; --share: ${shares[at]}; width: ${(100 * shares[at]) / total}%`;
    if (Math.max(widths[at], heading.textContent.length) <= NARROWEST_TEXT) heading.style.whiteSpace = "pre";
  });
  for (const heading of headings) {
    const button = heading.querySelector("button");
    if (!button) continue;
    heading.onclick = () => (sort(heading), explain(button));
    heading.onmouseenter = button.onfocus = () => explain(button);
    heading.onmouseleave = button.onblur = () => explain(null);
  }
  previous.onclick = () => showTop(first - PAGE);
  next.onclick = () => showTop(first + PAGE);
  if (input) {
    input.oninput = filter;
    filter();
    addEventListener("pageshow", () => setTimeout(() => input.value && filter())); // Back restores the text alone
  }
  addEventListener("resize", fit);
  addEventListener("beforeprint", () => showFrom(0, PRINTED));
  addEventListener("afterprint", () => showFrom(0));
  showFrom(rows.findIndex((row) => row.matches(".choice")) - CONTEXT);
  table.classList.add("ready");
  fit();

  function reveal(row) {
    if (!listed.includes(row)) (input.value = ""), filter();
    if (!row.isConnected) showFrom(listed.indexOf(row) - CONTEXT);
    row.scrollIntoView({ block: "center" });
    row.querySelector("button").focus();
  }
  return { table, rows, reveal };
}
