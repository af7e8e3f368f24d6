// Words, numbers and elements. Users' text enters the page only through `append`, which makes text nodes.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (text) => element("p", { class: "note" }, text);

const count = (number) => number.toLocaleString("en");

const shortened = (text, most) => (text.length <= most ? text : `${text.slice(0, most - 1)}…`);

function duration(seconds) {
  if (!seconds) return "–";
  if (seconds < 0.01) return `${(seconds * 1000).toFixed(2)} ms`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

function size(bytes) {
  if (!bytes) return "–";
  const power = Math.floor(Math.log2(bytes) / 10);
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB`;
}

const progress = (stage) => `${count(stage.done)}/${stage.tasks ? count(stage.tasks) : "?"}`;

// Each column is a heading, a class for its cells, and a function from an item to its cell.
function table(columns, items, onChoose) {
  const rowOf = (item) => {
    const cells = columns.map(([, kind, cellOf]) => element("td", { class: kind }, cellOf(item)));
    const row = element("tr", { tabindex: 0 }, ...cells);
    row.onclick = () => getSelection().isCollapsed && onChoose(item);
    row.onkeydown = (event) => event.key === "Enter" && onChoose(item);
    return row;
  };
  const headings = columns.map(([heading, kind]) => element("th", { class: kind }, heading));
  return element("table", {}, element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...items.map(rowOf)));
}
