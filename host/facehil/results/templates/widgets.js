"use strict";
const $ = (selector) => document.querySelector(selector);
const count = (value) => Math.round(value).toLocaleString("en-GB");
const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

// Names come from the user's image, so they only ever enter the page as text.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const tooltip = document.body.appendChild(element("div", { className: "tooltip", hidden: true }));
function showTooltip(event, lines) {
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.map((line, index) => element(index ? "div" : "b", {}, line)));
  const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${below ? event.clientY + 18 : event.clientY - tooltip.offsetHeight - 8}px`;
}
addEventListener("scroll", () => showTooltip());

// `describe` gives the tooltip's lines for a pointer event inside `area`, or nothing.
function describeOnHover(area, describe) {
  for (const type of ["pointermove", "pointerdown"]) area.addEventListener(type, (event) => showTooltip(event, describe(event)));
  area.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && showTooltip());
}

// Calls `draw` now, and whenever the width of `area` changes.
function drawToWidth(area, draw) {
  let width;
  new ResizeObserver(() => area.clientWidth !== width && ((width = area.clientWidth), draw())).observe(area);
}

for (const head of document.querySelectorAll("table.sortable thead th")) {
  const sort = () => {
    const numeric = head.classList.contains("num");
    const descending = head.ariaSort ? head.ariaSort === "ascending" : numeric;
    const body = head.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => [row.cells[head.cellIndex].textContent.trim(), row]);
    const value = (text) => parseFloat(text.replaceAll(",", "")) || 0;
    const compare = numeric ? (a, b) => value(a) - value(b) : new Intl.Collator("en", { numeric: true }).compare;
    rows.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)));
    for (const other of head.parentElement.cells) other.ariaSort = null;
    head.ariaSort = descending ? "descending" : "ascending";
    body.replaceChildren(...rows.map(([, row]) => row));
  };
  Object.assign(head, { tabIndex: 0, onclick: sort, onkeydown: (event) => event.key === "Enter" && sort() });
}

for (const input of document.querySelectorAll("input[data-filters]")) {
  input.oninput = () => {
    const sought = input.value.toLowerCase();
    for (const row of $(input.dataset.filters).tBodies[0].rows) row.hidden = !row.textContent.toLowerCase().includes(sought);
  };
}
