import { XMLValidator } from 'fast-xml-parser';
import t from 'tap';
import { summarise } from '../../stats/summary.js';
import { metricsLines } from '../metrics-table.js';
import { chartsOf } from './charts.js';
import { csvFiles } from './csv.js';
import { renderChart } from './plot.js';

function metric(params, rounds = [[1, 2, 3]], more = {}) {
  const taken = { ...summarise(rounds), samplesPerRound: rounds.map((round) => round.length), samples: rounds.flat() };
  return { metric: 'lat', unit: 'ns', clock: 'wall', rehearsal: false, better: 'lower', params, ...taken, ...more };
}

t.test('in CSV, text stays text and numbers stay numbers', async (t) => {
  const metrics = [metric({ k: -1 }, [[-5, 2], [], [3]]), metric({ who: ' @a,"b"\x1b' }, [[4]], { metric: '-1+1' })];
  const files = csvFiles([{ suite: '=cmd()', name: '+x;=y', cell: { toolchain: 'clang' }, side: 'base', metrics }]);
  const lines = (name) => files[name].toString().trimEnd().split('\n');
  t.strictSame(lines('samples.csv'), [
    '"suite","test","cell","side","metric","params.k","params.who","unit","better","clock","rehearsal","round","value"',
    `"'=cmd()","'+x;=y","clang","base","lat",-1,,"ns","lower","wall",false,1,-5`,
    `"'=cmd()","'+x;=y","clang","base","lat",-1,,"ns","lower","wall",false,1,2`,
    `"'=cmd()","'+x;=y","clang","base","lat",-1,,"ns","lower","wall",false,3,3`,
    `"'=cmd()","'+x;=y","clang","base","'-1+1",,"' @a,""b""\\x1b","ns","lower","wall",false,1,4`,
  ]);
  t.match(lines('metrics.csv'), { length: 3, 2: /,false,4,,,4,4,4,4,4,4,4,0,,1,1$/ });
  t.strictSame(csvFiles([{ metrics: [] }]), {});
});

t.test('the table names the clock, and what all rows share', async (t) => {
  const rehearsed = (k, value) => metric({ k, mode: 'limbs' }, [Array(6).fill(value)], { rehearsal: true });
  t.strictSame(metricsLines([rehearsed(1, 0.12345), rehearsed(10, 12345.6)]), [
    'wall clock, rehearsal only; mode=limbs',
    'metric    median      95% interval     p99  samples  unit',
    'lat k=1   0.1235  0.1235 to 0.1235  0.1235        6  ns',
    'lat k=10  12,346  12,346 to 12,346  12,346        6  ns',
  ]);
  t.equal(metricsLines(Array.from({ length: 100 }, (_, k) => metric({ k }))).at(-1), 'and 70 more, in metrics.csv');
});

const sweep = ['fast', 'slow'].flatMap((how) =>
  [8, 16, 32].map((limbs) => metric({ limbs, by: limbs, how, mlock: 'off' }, [[limbs], [limbs + 1]])),
);

t.test('what is drawn', async (t) => {
  const outline = (metrics) => chartsOf(metrics).map(({ x, lines }) => [x, lines.length]);
  t.match(chartsOf(sweep)[0], { x: 'limbs', caption: 'wall clock; mlock=off', lines: [{ label: 'how=fast' }] });
  t.strictSame(outline(sweep), [
    ['limbs', 2],
    [undefined, 6],
  ]);
  t.strictSame(outline(Array.from({ length: 50 }, (_, k) => metric({ k }))), [['k', 1]]);
  t.strictSame(outline([metric({}, [[1]])]), [], 'one sample is no distribution');
});

t.test('plots are well-formed, and hold only text of a name', async (t) => {
  const hostile = '<script>&"\x00';
  const odd = [[[5, 5, 5]], [[-3, 0, 1e12]], [Array.from({ length: 200_000 }, (_, at) => at + 1)]];
  const charts = [sweep, ...odd.map((rounds) => [metric({ [hostile]: hostile }, rounds, { metric: hostile })])];
  for (const chart of charts.flatMap(chartsOf)) {
    const svg = renderChart(chart, hostile);
    t.equal(XMLValidator.validate(svg), true);
    t.notMatch(svg, /<script|NaN|Infinity/);
    t.match(svg, '>wall clock');
    t.ok(svg.length < 50_000);
  }
  const curve = renderChart(chartsOf(sweep)[0], 'title');
  for (const mark of ['area', 'line'])
    t.equal(new RegExp(`aria-label="${mark}".*?</g>`).exec(curve)[0].match(/<path/g).length, 2, `two of ${mark}`);
});
