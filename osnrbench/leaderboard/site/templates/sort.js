// Sorts the leaderboard by a column. The order is kept in the address, so that Back and a copied link restore it.
const board = document.getElementById("board");
const headings = [...board.tHead.rows[0].cells];

function sortBy(heading, order) {
  const sign = order === "descending" ? -1 : 1;
  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const compare = "text" in heading.dataset ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const body = board.tBodies[0];
  // Unknown values stay last in both directions.
  const rows = [...body.rows].sort((a, b) => !value(a) - !value(b) || sign * compare(value(a), value(b)));
  body.append(...rows);
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const heading of headings) {
  heading.querySelector("button").addEventListener("click", () => {
    const bestFirst = "highestFirst" in heading.dataset ? "descending" : "ascending";
    const reversed = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
    const order = reversed ?? bestFirst;
    sortBy(heading, order);
    history.replaceState(null, "", `?${new URLSearchParams({ sort: heading.dataset.key, order })}`);
  });
}

const asked = new URLSearchParams(location.search);
const chosen = headings.find((heading) => heading.dataset.key === asked.get("sort"));
if (chosen) sortBy(chosen, asked.get("order"));
