// Runs as bars on a canvas, in lanes by worker. Elements would be too slow at 100,000 of them.

const wentWrong = (run) => ["failed", "crashed", "lost"].includes(run.outcome);

const stillRuns = (run) => run.outcome === "running";

const endOf = (run) => run.start_seconds + run.seconds;

// The position of the first run in a lane that ends at this time or later.
function firstEndingAfter(lane, time) {
  let [low, high] = [0, lane.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(lane[middle]) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Runs come in the order of their starts, and each takes the first lane of its worker that is free.
function lanesByWorker(runs) {
  const roundingSeconds = 2e-6;
  const workers = new Map();
  for (const run of runs) {
    if (!workers.has(run.worker)) workers.set(run.worker, { name: run.worker, lanes: [] });
    const { lanes } = workers.get(run.worker);
    const free = lanes.find((lane) => endOf(lane.at(-1)) <= run.start_seconds + roundingSeconds);
    if (free) free.push(run);
    else lanes.push([run]);
  }
  return [...workers.values()].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

function tickStep(leastSeconds) {
  const clockSteps = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];
  const unit = leastSeconds > 43200 ? 86400 : 1;
  if (leastSeconds > 10 && unit === 1) return clockSteps.find((step) => step >= leastSeconds);
  const decade = unit * 10 ** Math.floor(Math.log10(leastSeconds / unit));
  return [1, 2, 5, 10].map((factor) => factor * decade).find((step) => step >= leastSeconds);
}

function tickLabel(time, step) {
  if (time === 0) return "0";
  if (step >= 15) return duration(time).replace(/ 0 (s|min)$/, "");
  return `${time.toFixed(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)))} s`;
}

class Timeline {
  static labelWidth = 130;
  static axisHeight = 24;
  // Browsers refuse much taller canvases.
  static maxHeight = 8000;

  // `describe` gives the text that is shown for the run under the pointer.
  constructor(runs, describe) {
    this.describe = describe;
    this.workers = lanesByWorker(runs);
    const end = runs.reduce((latest, run) => Math.max(latest, endOf(run)), runs[0].start_seconds + 1e-3);
    this.whole = [runs[0].start_seconds, end];
    this.view = this.whole;
    this.stage = null;
    this.marked = null;
    this.arrange();
    this.listen();
    this.draw();
  }

  arrange() {
    const laneCount = this.workers.reduce((sum, worker) => sum + worker.lanes.length, 0);
    const wanted = Math.min(22, Math.max(3, 480 / laneCount));
    const heightOf = (worker) => Math.max(worker.lanes.length * wanted, 10) + 6;
    const total = this.workers.reduce((sum, worker) => sum + heightOf(worker), 0);
    const scale = Math.min(1, Timeline.maxHeight / total);
    this.height = 0;
    for (const worker of this.workers) {
      const height = heightOf(worker) * scale;
      const laneHeight = (height - 6 * scale) / worker.lanes.length;
      Object.assign(worker, { top: this.height, height, laneHeight, lanesTop: this.height + 3 * scale });
      this.height += height;
    }
  }

  get secondsPerPixel() {
    return (this.view[1] - this.view[0]) / Math.max(1, this.width - Timeline.labelWidth - 12);
  }

  xOf(time) {
    return Timeline.labelWidth + (time - this.view[0]) / this.secondsPerPixel;
  }

  timeAt(x) {
    return this.view[0] + (x - Timeline.labelWidth) * this.secondsPerPixel;
  }

  show(from, to) {
    const span = Math.min(Math.max(to - from, 1e-4), this.whole[1] - this.whole[0]);
    const start = Math.min(Math.max(from, this.whole[0]), this.whole[1] - span);
    this.view = [start, start + span];
    this.draw();
  }

  // Moves each edge of the view by a fraction of its width.
  nudge(left, right) {
    const [from, to] = this.view;
    this.show(from + left * (to - from), to + right * (to - from));
  }

  pickOut(stage) {
    this.stage = stage;
    this.draw();
  }

  find(run) {
    this.marked = run;
    this.show(run.start_seconds - 2 * run.seconds, endOf(run) + 2 * run.seconds);
    byId("scroller").scrollTop = this.workers.find((worker) => worker.name === run.worker).top;
    byId("timeline").scrollIntoView({ block: "nearest" });
  }

  blankCanvas(id, height) {
    const canvas = byId(id);
    const density = Math.min(devicePixelRatio, 2);
    [canvas.width, canvas.height] = [this.width * density, height * density];
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${height}px` });
    const pen = canvas.getContext("2d");
    pen.scale(density, density);
    return Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  }

  draw() {
    const style = getComputedStyle(document.documentElement);
    this.colours = Object.fromEntries(
      ["ink", "faint", "rule", "bad", "stopped"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.width = byId("scroller").clientWidth;
    const pen = this.blankCanvas("lanes", this.height);
    this.drawAxis(this.blankCanvas("axis", Timeline.axisHeight), pen);
    for (const worker of this.workers) {
      pen.fillStyle = this.colours.rule;
      pen.fillRect(0, Math.round(worker.top), this.width, 1);
      pen.fillStyle = this.colours.ink;
      const labelY = worker.top + Math.min(worker.height / 2, 14) + 1;
      if (worker.height >= 10) pen.fillText(shortened(worker.name, 18), 12, labelY, Timeline.labelWidth - 18);
      worker.lanes.forEach((lane, position) =>
        this.drawLane(pen, lane, worker.lanesTop + position * worker.laneHeight, worker.laneHeight));
    }
  }

  drawAxis(axisPen, lanesPen) {
    const step = tickStep(90 * this.secondsPerPixel);
    Object.assign(axisPen, { fillStyle: this.colours.faint, textAlign: "center" });
    lanesPen.fillStyle = this.colours.rule;
    for (let tick = Math.ceil(this.view[0] / step); tick * step <= this.view[1]; tick++) {
      const x = Math.round(this.xOf(tick * step));
      if (x < this.width - 30) axisPen.fillText(tickLabel(tick * step, step), x, Timeline.axisHeight / 2);
      lanesPen.fillRect(x, 0, 1, this.height);
    }
  }

  // The bars of a lane's visible runs. Narrow ones that touch and look alike become one, for speed.
  barsOf(lane) {
    const bars = [];
    for (let i = firstEndingAfter(lane, this.view[0]); lane[i]?.start_seconds <= this.view[1]; i++) {
      const run = lane[i];
      const left = Math.floor(this.xOf(Math.max(run.start_seconds, this.view[0])));
      const right = Math.max(Math.floor(this.xOf(Math.min(endOf(run), this.view[1]))), left + 1);
      const narrow = right - left < 5 && run !== this.marked;
      const last = bars.at(-1);
      const alike = last?.run.stage === run.stage && last.run.outcome === run.outcome;
      if (narrow && alike && last.narrow && left <= last.right) last.right = right;
      else bars.push({ run, left, right, narrow });
    }
    return bars;
  }

  drawLane(pen, lane, top, laneHeight) {
    const notable = ({ run }) => wentWrong(run) || run === this.marked;
    // What must not be hidden is drawn last.
    const layerOf = (bar) => (notable(bar) ? 2 : bar.run.stage === this.stage ? 1 : 0);
    for (const bar of this.barsOf(lane).sort((a, b) => layerOf(a) - layerOf(b))) {
      const { run, left, right, narrow } = bar;
      const width = Math.max(right - left - (narrow ? 0 : 1), notable(bar) ? 3 : 1);
      const area = [left, top, width, laneHeight >= 4 ? laneHeight - 1 : laneHeight];
      const colour = run.outcome === "stopped" ? this.colours.stopped : run.stage.colour;
      pen.fillStyle = wentWrong(run) ? this.colours.bad : colour;
      pen.globalAlpha = this.stage && this.stage !== run.stage ? 0.15 : stillRuns(run) ? 0.55 : 1;
      pen.fillRect(...area);
      pen.globalAlpha = 1;
      if (run !== this.marked) continue;
      Object.assign(pen, { strokeStyle: this.colours.ink, lineWidth: 2 }).strokeRect(...area);
    }
  }

  runAt(x, y) {
    const worker = this.workers.find(({ top, height }) => y >= top && y < top + height);
    const lane = worker?.lanes[Math.floor((y - worker.lanesTop) / worker.laneHeight)];
    if (!lane || x < Timeline.labelWidth) return null;
    const within = (pixels) => {
      const run = lane[firstEndingAfter(lane, this.timeAt(x - pixels))];
      return run?.start_seconds <= this.timeAt(x + pixels) ? run : null;
    };
    return within(0) ?? within(3);
  }

  showTip({ offsetX, offsetY, clientX, clientY }) {
    const run = this.runAt(offsetX, offsetY);
    const tip = byId("tip");
    tip.hidden = !run;
    if (!run) return;
    tip.textContent = this.describe(run);
    tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - 440))}px`;
    tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  }

  listen() {
    const [canvas, selection] = [byId("lanes"), byId("selection")];
    let dragFrom = null;
    const dragged = (event) => [Math.min(dragFrom, event.offsetX), Math.max(dragFrom, event.offsetX)];
    const endDrag = () => ([dragFrom, selection.hidden] = [null, true]);
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      dragFrom = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (dragFrom === null) return this.showTip(event);
      const [left, right] = dragged(event);
      Object.assign(selection.style, { left: `${left}px`, width: `${right - left}px` });
      [selection.hidden, byId("tip").hidden] = [false, true];
    };
    canvas.onpointerup = (event) => {
      const [left, right] = dragged(event);
      if (dragFrom !== null && right - left > 4) this.show(this.timeAt(left), this.timeAt(right));
      endDrag();
    };
    canvas.onpointercancel = endDrag;
    canvas.onpointerleave = () => (byId("tip").hidden = true);
    byId("zoom-in").onclick = () => this.nudge(0.25, -0.25);
    byId("zoom-out").onclick = () => this.nudge(-0.5, 0.5);
    byId("earlier").onclick = () => this.nudge(-0.5, -0.5);
    byId("later").onclick = () => this.nudge(0.5, 0.5);
    byId("whole").onclick = () => this.show(...this.whole);
    new ResizeObserver(() => this.width !== byId("scroller").clientWidth && this.draw()).observe(byId("scroller"));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }
}
