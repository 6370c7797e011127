import { abridged } from '../../base/abridged.js';
import { counted } from '../../base/counted.js';
import { groupBy } from '../../base/group-by.js';
import { printableInCi } from '../../base/printable.js';
import { formatDuration } from '../../host/progress.js';
import { testKey } from '../../results/compare/changes.js';
import { describeRuns } from '../../results/compare/collapse-sides.js';
import { explanation } from '../../results/explanation.js';
import { nameOnBothSides } from '../../results/reporter.js';
import { type Change, onSide, type Results, type TestResult } from '../../results/results.js';
import { untestedFiles, type Validation } from '../../results/validation.js';
import { type Block, type Item, markdownText, renderMarkdown, renderText, section } from '../document.js';
import { followUpLines, summaryLine } from '../summary.js';
import { describeNewWarnings, describeRemark, sizeBlocks, timingBlocks } from './figures.js';
import { methodBlocks } from './method.js';

const maxDetail = 16;

/** Cuts an explanation to a screen. The path of the build log is dropped unless the report is `local`. */
function excerpt(lines: string[], local: boolean): string[] {
  const kept = lines.filter((line) => local || !line.startsWith('the whole log: ')).map((line) => line.slice(0, 400));
  return abridged(kept, maxDetail, () => '...');
}

/** Lists tests with their explanations. Tests that failed to start for the same reason share one item. */
function failures(tests: { test: TestResult; remark?: string }[], folder: string | undefined): Item[] {
  const groups = groupBy(tests, (it) => (it.test.target ? it : it.test.message));
  return [...groups.values()].flatMap(([first, ...more]) => {
    if (!first) return [];
    const { test, remark } = first;
    const local = folder === undefined ? [] : followUpLines(test, folder);
    return {
      item: `${nameOnBothSides(test)}${more.length > 0 ? `, and ${more.length} more` : ''}${remark ? ` (${remark})` : ''}`,
      detail: [...excerpt(explanation(test), folder !== undefined), ...local],
    };
  });
}

function testBlocks({ tests, changes = [] }: Results, folder: string | undefined): Block[] {
  const patched = new Map(onSide(tests, 'patched').map((test) => [testKey(test), test]));
  const of = (kind: Change['change']): { change: Change; test: TestResult }[] =>
    changes.flatMap((change) => {
      const test = patched.get(testKey(change));
      return change.change === kind && test ? [{ change, test }] : [];
    });
  const named = (kind: Change['change']): string[] => of(kind).map(({ test }) => nameOnBothSides(test));
  const found = [...of('broke'), ...of('flaky')].flatMap(({ change, test }) =>
    change.newFindings.map((title) => ({ title, finding: test.findings.find((it) => it.title === title) })),
  );
  const findings = [...groupBy(found, ({ title }) => title)].map(([title, same]) => {
    const { file, line } = same.find(({ finding }) => finding?.file)?.finding ?? {};
    return `${title}${file ? ` at ${file}:${line}` : ''}, in ${counted(same.length, 'test')}`;
  });
  const errors = tests.filter(({ status }) => status === 'error').map((test) => ({ test, remark: test.side }));
  const broke = of('broke').map(({ test, change }) => ({ test, remark: change.reason }));
  const flaky = of('flaky').map(({ test, change }) => ({ test, remark: describeRuns(change) }));
  return [
    ...section('Broke', failures(broke, folder)),
    ...section('New findings', findings),
    ...section('Flaky', failures(flaky, folder)),
    ...section('Fixed', named('fixed')),
    ...section('Still failing', named('still-failing')),
    ...section('Could not run', failures(errors, folder)),
  ];
}

function eachPatchItems({ patches }: Validation, local: boolean): Item[] {
  const culprit = patches.findIndex(({ status }) => status === 'fail');
  const { subject, message = '' } = patches[culprit] ?? {};
  if (culprit < 0 && !patches.every(({ status }) => status)) return [];
  if (culprit < 0) return [{ item: 'The series builds and breaks nothing after each of its patches.' }];
  const item = `The first that fails is ${culprit + 1}/${patches.length}, "${subject}"`;
  return [{ item, detail: excerpt(message.split('\n'), local) }];
}

function checkpatchBlocks({ patches }: Validation): Block[] {
  const items = patches.flatMap(({ checkpatch = [] }, at) =>
    checkpatch.map((it) => `${patches.length > 1 ? `${at + 1}/${patches.length}: ` : ''}${describeRemark(it)}`),
  );
  const clean = items.length === 0 && patches.every(({ checkpatch }) => checkpatch);
  return section('checkpatch, as advice', clean ? ['no remarks'] : items);
}

function body(results: Results, folder?: string): Block[] {
  const { validation, error, base } = results;
  const local = folder !== undefined;
  const stopped = error ? [{ item: 'The run stopped with this:', detail: excerpt(error.split('\n'), local) }] : [];
  return [
    ...section('Cut short', stopped),
    ...testBlocks(results, folder),
    ...(validation
      ? [
          ...section('Each patch', eachPatchItems(validation, local)),
          ...section('New compiler warnings', describeNewWarnings(validation)),
          ...section('Touched, but not compiled in these profiles, and so not tested', untestedFiles(validation)),
        ]
      : []),
    ...timingBlocks(results),
    ...(validation ? [...sizeBlocks(validation.builds), ...checkpatchBlocks(validation)] : []),
    ...section('Notes', [...(validation?.notes ?? []), ...(base?.notes ?? [])]),
    ...methodBlocks(results),
  ];
}

const titleOf = ({ validation }: Results): string => (validation ? `kernrig on "${validation.title}"` : 'kernrig');

/** The verdict as a reply for a mailing list: at most 72 columns, and kernrig's own text is all ASCII. */
export function verdictText(results: Results): string {
  const blocks = [{ paragraph: `${titleOf(results)}: ${summaryLine(results)}.` }, ...body(results)];
  return renderText(blocks, 72).replaceAll('›', '>');
}

/** The verdict as a comment for a pull request. */
export function verdictMarkdown(results: Results): string {
  return `## ${markdownText(titleOf(results))}\n\n**${markdownText(summaryLine(results))}**\n\n${renderMarkdown(body(results))}`;
}

/** The verdict for a terminal. It adds each failure's log and command, unwrapped so that they can be copied. */
export function verdictLines(results: Results, folder: string): string[] {
  const end = {
    paragraph: `results in ${folder}, after ${formatDuration(results.durationMs)}; to post them, take verdict.txt or verdict.md`,
  };
  return printableInCi(renderText([...body(results, folder), end], 110, Number.POSITIVE_INFINITY))
    .trimEnd()
    .split('\n');
}
