// Reads the report's data, and fills the page with it.

const most = { stagesDrawn: 300, stagesListed: 2000, failed: 1000, slowest: 20 };

// Red is kept for failures, and grey for Shoal's own stages.
const palette = ["#3d85d8", "#e9a227", "#2aa583", "#9a6bd8", "#4fc0de", "#9bb53c", "#d982c0", "#a8794f"];
const housekeepingColour = "#7f8b9c";

function readReport() {
  const { job, omitted_runs, columns, rows } = JSON.parse(byId("data").textContent);
  let coloured = 0;
  for (const stage of job.stages)
    stage.colour = stage.housekeeping ? housekeepingColour : palette[coloured++ % palette.length];
  const stages = new Map(job.stages.map((stage) => [stage.index, stage]));
  const runs = rows.map((row) => {
    const run = {};
    columns.forEach((key, column) => (run[key] = row[column]));
    // A query that is planned again may drop a round that has run.
    run.stage = stages.get(run.stage) ?? { name: `stage ${run.stage}`, colour: housekeepingColour };
    return run;
  });
  return { job, runs, omitted: omitted_runs };
}

// The one that the run's outcome tells of, unless that is success.
const lastTask = (run) => run.first_task + run.done;

function describeRun(run) {
  const done = run.done === 1 ? `task ${run.first_task}` : `tasks ${run.first_task} to ${lastTask(run) - 1}`;
  return [
    shortened(run.stage.name, 200),
    run.done > 0 && `${done} succeeded`,
    run.outcome !== "succeeded" && `task ${lastTask(run)}: ${run.outcome}`,
    `${duration(run.seconds)} on ${run.worker}, attempt ${run.attempt}`,
    run.output_bytes > 0 && `output ${size(run.output_bytes)}`,
    run.peak_memory_bytes > 0 && `peak memory ${size(run.peak_memory_bytes)}`,
    run.error && shortened(run.error, 400),
  ].filter(Boolean).join("\n");
}

function stageLabel(stage) {
  const swatch = element("span", { class: "swatch" });
  swatch.style.background = stage.colour;
  return element("span", { title: stage.name }, swatch, stage.name);
}

function showHeader({ job, runs }) {
  document.title = byId("title").textContent = `Job ${job.id}: ${job.name}`;
  const total = (key) => count(job.stages.reduce((sum, stage) => sum + stage[key], 0));
  const facts = {
    State: element("span", { class: job.state }, job.state),
    Time: duration(job.elapsed_seconds),
    "Tasks done": total("done"),
    Retries: total("retries"),
    Workers: count(new Set(runs.map((run) => run.worker)).size),
    User: job.user,
    Queue: job.queue,
    Submitted: new Date(job.submitted_unix_seconds * 1000).toLocaleString([], { timeZoneName: "short" }),
  };
  for (const [name, value] of Object.entries(facts))
    byId("facts").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  const problem = job.error ?? job.waiting;
  Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
}

// Fills a panel with what `draw` makes of the first items, and says if there are more.
function showSome(id, items, limit, draw) {
  if (items.length === 0) return byId(id).append(note("None."));
  if (items.length > limit) byId(id).append(note(`The first ${count(limit)} of ${count(items.length)}.`));
  byId(id).append(draw(items.slice(0, limit)));
}

function showStages({ job }, timeline) {
  let chosen = null;
  const choose = (stage) => {
    chosen = stage === chosen ? null : stage;
    for (const selector of ["#graph .stage", "#stages tbody tr"]) {
      document.querySelectorAll(selector).forEach((node, position) =>
        node.classList.toggle("chosen", job.stages[position] === chosen));
    }
    timeline?.pickOut(chosen);
  };
  const columns = [
    ["Stage", "name", stageLabel],
    ["Done", "number", progress],
    ["Running", "number", (stage) => count(stage.running)],
    ["Retries", "number", (stage) => count(stage.retries)],
    ["Time", "number", (stage) => duration(stage.elapsed_seconds)],
    ["Mean task", "number", (stage) => duration(stage.mean_task_seconds)],
    ["Skew", "number", (stage) => (stage.skew ? `${stage.skew.toFixed(1)}×` : "–")],
    ["Input", "number", (stage) => size(stage.input_bytes)],
    ["Output", "number", (stage) => size(stage.output_bytes)],
    ["Spilled", "number", (stage) => size(stage.spilled_bytes)],
    ["Peak memory", "number", (stage) => size(stage.peak_memory_bytes)],
  ];
  showSome("graph", job.stages, most.stagesDrawn, (stages) => stageGraph(stages, choose));
  showSome("stages", job.stages, most.stagesListed, (stages) => table(columns, stages, choose));
}

function showTimeline({ runs, omitted }) {
  if (runs.length === 0) {
    byId("timeline").replaceChildren(note("No task has run."));
    document.querySelector(".controls").remove();
    return null;
  }
  byId("timeline-note").textContent =
    "Time counts from the submission. A bar is a task, or several short ones in a row; red ones failed or were " +
    `lost, pale ones still run, and grey ones were stopped or are housekeeping. ${omitted > 0 ? `The shortest ${count(omitted)} bars are left out.` : ""}`;
  return new Timeline(runs, describeRun);
}

function showTasks({ runs }, timeline) {
  const showRuns = (id, chosen, limit, taskOf, columns) =>
    showSome(id, chosen, limit, (some) => table([
      ["Stage", "name", (run) => stageLabel(run.stage)],
      ["Task", "number", taskOf],
      ["Attempt", "number", (run) => run.attempt],
      ["Worker", "name", (run) => run.worker],
      ...columns,
    ], some, (run) => timeline.find(run)));

  showRuns("failed", runs.filter(wentWrong), most.failed, lastTask, [
    ["Ended at", "number", (run) => duration(endOf(run))],
    ["Outcome", "", (run) => element("span", { class: run.outcome }, run.outcome)],
    ["Error", "wide", (run) => element("pre", {}, run.error ?? "")],
  ]);

  // The straggler of a running job has yet to finish.
  const timeOf = (run) => (stillRuns(run) ? run.seconds : run.slowest_task_seconds);
  const slowest = runs.filter(timeOf).sort((a, b) => timeOf(b) - timeOf(a)).slice(0, most.slowest);
  const timesMean = (run) => timeOf(run) / run.stage.mean_task_seconds;
  showRuns("slowest", slowest, most.slowest, (run) => (stillRuns(run) ? lastTask(run) : run.slowest_task), [
    ["Time", "number", (run) => duration(timeOf(run)) + (stillRuns(run) ? " so far" : "")],
    ["Against the mean", "number", (run) => (Number.isFinite(timesMean(run)) ? `${timesMean(run).toFixed(1)}×` : "–")],
    ["Peak memory", "number", (run) => size(run.peak_memory_bytes)],
  ]);
}

const report = readReport();
showHeader(report);
const timeline = showTimeline(report);
showStages(report, timeline);
showTasks(report, timeline);
