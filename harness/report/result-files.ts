import { fullName } from '../results/reporter.js';
import type { Renderers } from '../results/store/results-folder.js';
import { chartsOf } from './charts/charts.js';
import { csvFiles } from './charts/csv.js';
import { renderJunit } from './ci/junit.js';
import { renderHtml } from './html/page.js';
import { verdictMarkdown, verdictText } from './verdict/verdict.js';

const maxPlotsPerTest = 40;

/** The files that a results folder holds besides results.json and the logs. */
export const resultFiles: Renderers = {
  summaries: [
    { names: ['junit.xml'], render: (results) => [renderJunit(results)] },
    { names: ['report.html'], render: (results, read) => [renderHtml(results, read)] },
    { names: ['metrics.csv', 'samples.csv'], render: ({ tests }) => Object.values(csvFiles(tests)) },
    {
      names: ['verdict.txt', 'verdict.md'],
      render: (it) => (it.changes ? [verdictText(it), verdictMarkdown(it)] : []),
    },
  ],
  async plots(result) {
    const charts = chartsOf(result.metrics).slice(0, maxPlotsPerTest);
    if (charts.length === 0) return [];
    const { renderChart } = await import('./charts/plot.js');
    return charts.map((chart) => ({
      metric: chart.metric,
      kind: chart.x ? 'curve' : 'distribution',
      svg: renderChart(chart, fullName(result)),
    }));
  },
};
