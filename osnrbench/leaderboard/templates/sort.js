for (const heading of document.querySelectorAll("#board th")) {
  heading.querySelector("button").addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const key = (row) => row.cells[heading.cellIndex].dataset.value;
    const order = (a, b) => ("text" in heading.dataset ? a.localeCompare(b) : a - b);
    // Unknown values stay last in both directions.
    body.append(...[...body.rows].sort((a, b) => !key(a) - !key(b) || sign * order(key(a), key(b))));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
