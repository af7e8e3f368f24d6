// The stages as boxes in columns, each to the right of those that it reads or waits for.

const box = { width: 164, height: 46, gapAcross: 34, gapDown: 16, margin: 14, nameLength: 20 };

// Stages come after their inputs. An edge is left out where a longer path says the same.
function layOut(stages) {
  const nodes = new Map();
  for (const stage of stages) {
    const inputs = stage.inputs.map((index) => nodes.get(index)).filter(Boolean);
    const indirect = new Set(inputs.flatMap((input) => [...input.ancestors]));
    nodes.set(stage.index, {
      stage,
      ancestors: new Set([...indirect, ...inputs]),
      inputs: inputs.filter((input) => !indirect.has(input)),
      column: Math.max(-1, ...inputs.map((input) => input.column)) + 1,
    });
  }
  // A box takes the row of its first input if it can. An edge keeps its row clear until its last gap.
  const reach = new Map();
  for (const node of nodes.values()) {
    for (const input of node.inputs) reach.set(input, Math.max(reach.get(input) ?? 0, node.column - 1));
  }
  const taken = new Set();
  for (const node of nodes.values()) {
    const span = Math.max(reach.get(node) ?? 0, node.column) - node.column + 1;
    const cells = (row) => Array.from({ length: span }, (_, step) => `${node.column + step},${row}`);
    let row = node.inputs[0]?.row ?? 0;
    while (cells(row).some((cell) => taken.has(cell))) row++;
    for (const cell of cells(row)) taken.add(cell);
    node.row = row;
    node.x = box.margin + node.column * (box.width + box.gapAcross);
    node.y = box.margin + row * (box.height + box.gapDown);
  }
  return [...nodes.values()];
}

function edgeShape(from, to) {
  const [startY, endY] = [from.y + box.height / 2, to.y + box.height / 2];
  const [bend, middle] = [to.x - box.gapAcross, to.x - box.gapAcross / 2];
  const line = `M${from.x + box.width},${startY} H${bend} C${middle},${startY} ${middle},${endY} ${to.x - 4},${endY}`;
  return shape("path", { class: "edge", d: `${line} H${to.x} m-5,-4 l5,4 l-5,4` });
}

function stageShape({ stage, x, y }, onChoose) {
  const bar = { y: box.height - 5, x: 1, height: 4, fill: stage.colour };
  const tasks = stage.done > 0 && stage.done === stage.tasks ? `${count(stage.done)} in` : progress(stage);
  const group = shape("g", { class: "stage", transform: `translate(${x},${y})` },
    shape("title", {}, stage.name),
    shape("rect", { class: "box", width: box.width, height: box.height, rx: 3 }),
    shape("rect", { ...bar, width: box.width - 2, opacity: 0.25 }),
    shape("rect", { ...bar, width: ((box.width - 2) * stage.done) / (stage.tasks || 1) }),
    shape("text", { x: 9, y: 17 }, shortened(stage.name, box.nameLength)),
    shape("text", { x: 9, y: 33 }, shortened(`${tasks} ${duration(stage.elapsed_seconds)}`, 23)));
  group.onclick = () => onChoose(stage);
  return group;
}

function stageGraph(stages, onChoose) {
  const nodes = layOut(stages);
  const width = Math.max(0, ...nodes.map((node) => node.x)) + box.width + box.margin;
  const height = Math.max(0, ...nodes.map((node) => node.y)) + box.height + box.margin;
  const graph = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The stage graph" });
  // It shrinks to fit, as far as it stays legible.
  Object.assign(graph.style, { maxWidth: `${width}px`, minWidth: `${0.75 * width}px` });
  for (const node of nodes) graph.append(...node.inputs.map((input) => edgeShape(input, node)));
  graph.append(...nodes.map((node) => stageShape(node, onChoose)));
  return graph;
}
