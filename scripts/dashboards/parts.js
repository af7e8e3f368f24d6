// The parts that all dashboards are made of.
const common = require('@grafana/grafana-foundation-sdk/common');
const grafana = require('@grafana/grafana-foundation-sdk/dashboard');
const prometheus = require('@grafana/grafana-foundation-sdk/prometheus');
const stat = require('@grafana/grafana-foundation-sdk/stat');
const timeseries = require('@grafana/grafana-foundation-sdk/timeseries');

const datasource = { type: 'prometheus', uid: 'prometheus' };
const gridWidth = 24;

const rate = (series) => `rate(${series}[$__rate_interval])`;
const total = (series, by) => (by ? `sum by (${by}) (${series})` : `sum(${series})`);

/** `by` names a label to keep. */
function quantile(fraction, histogram, { selector = '', by } = {}) {
  const buckets = total(rate(`${histogram}_bucket${selector}`), by ? `le, ${by}` : 'le');
  return `histogram_quantile(${fraction}, ${buckets})`;
}

const quantiles = (histogram) => ({
  median: quantile(0.5, histogram),
  '99th percentile': quantile(0.99, histogram),
});

/** `queries` maps legends to expressions. */
function fill(panel, title, unit, description, queries) {
  const targets = Object.entries(queries).map(([legend, expression], index) =>
    new prometheus.DataqueryBuilder()
      .refId(String.fromCharCode('A'.charCodeAt(0) + index))
      .expr(expression)
      .legendFormat(legend)
      .range(),
  );
  return panel.title(title).description(description).datasource(datasource).unit(unit).min(0).targets(targets);
}

/** The latest value of one expression, over its history. */
function figure(title, unit, description, expression) {
  return fill(new stat.PanelBuilder(), title, unit, description, { [title]: expression })
    .height(4)
    .colorMode(common.BigValueColorMode.None)
    .graphMode(common.BigValueGraphMode.Area)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']));
}

function graph(title, unit, description, queries) {
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);
  const tooltip = new common.VizTooltipOptionsBuilder()
    .mode(common.TooltipDisplayMode.Multi)
    .sort(common.SortOrder.Descending);
  return fill(new timeseries.PanelBuilder(), title, unit, description, queries)
    .height(8)
    .fillOpacity(10)
    .showPoints(common.VisibilityMode.Never)
    .legend(legend)
    .tooltip(tooltip);
}

/** For parts of a whole. */
function stack(...details) {
  return graph(...details)
    .fillOpacity(40)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
}

/** Lets the reader choose among the values of a series' label. */
function chooser(name, series, label) {
  return new grafana.QueryVariableBuilder(name)
    .datasource(datasource)
    .query(`label_values(${series}, ${label})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .allValue('.*')
    .current({ text: 'All', value: '$__all' });
}

/** `sections` maps titles to lines of panels. The panels of a line share its width. */
function dashboard({ name, title, description, variables = [], sections }) {
  const others = new grafana.DashboardLinkBuilder('Shoal')
    .type(grafana.DashboardLinkType.Dashboards)
    .tags(['shoal'])
    .placement(undefined) // The default hides them in a menu.
    .keepTime(true);
  const builder = new grafana.DashboardBuilder(`Shoal: ${title}`)
    .uid(`shoal-${name}`)
    .description(description)
    .tags(['shoal'])
    .readonly()
    .refresh('10s')
    .time({ from: 'now-30m', to: 'now' })
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .link(others)
    .variables(variables);
  let id = 0;
  for (const [heading, lines] of Object.entries(sections)) {
    builder.withRow(new grafana.RowBuilder(heading).id(++id));
    for (const line of lines) {
      for (const panel of line) builder.withPanel(panel.id(++id).span(gridWidth / line.length));
    }
  }
  return builder.build();
}

module.exports = { chooser, dashboard, figure, graph, quantile, quantiles, rate, stack, total };
