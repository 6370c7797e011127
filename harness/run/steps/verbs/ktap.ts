import * as z from 'zod';
import { InvalidValue } from '../../../base/errors.js';
import type { SelftestChoice } from '../../../build/guest/selftests.js';
import type { CaseResult } from '../../../results/results.js';
import type { Verb } from '../../../spec/suite/steps.js';
import { forms, oneOrMore, scalar } from '../../../spec/yaml/schema.js';
import { choice } from '../../../spec/yaml/values.js';
import { type Action, failure, type StepContext } from '../../engine/action.js';
import { commandSchema, firstLine } from '../command.js';
import { describeFailedCases, leavesOf, listCases } from '../ktap/cases.js';
import { type KtapReport, parseKtap } from '../ktap/parse.js';
import { skipStatus } from '../ktap/selftests.js';
import { describeSkippedPrograms } from '../ktap/skips.js';
import { commandSource, type KtapSource, logSource, type SourceEnd, selftestSource } from '../ktap/sources.js';
import { firstMismatch } from '../match.js';

const maxCases = 100_000;

const selftest = scalar((text): SelftestChoice => {
  const bare = text.replace(/^(tools\/testing\/)?selftests\//, '');
  const [, folder, program] = /^(\w[\w.-]*(?:\/\w[\w.-]*)*)\/?(?::(\w[\w.+-]*))?$/.exec(bare) ?? [];
  if (folder === undefined)
    throw new InvalidValue(
      `must be a folder in tools/testing/selftests, or FOLDER:PROGRAM, not ${JSON.stringify(text)}`,
    );
  return { folder, program };
});

const longForm = z.strictObject({
  run: commandSchema.optional(),
  from: choice(['stdout', 'log']).optional(),
  kselftest: oneOrMore(selftest)
    .refine((all) => all.length > 0, 'is empty; name a folder')
    .optional(),
});

type KtapOptions = z.output<typeof longForm>;

const schema = forms<KtapOptions>({
  string: commandSchema.transform((run) => ({ run })),
  object: longForm
    .refine(({ run, from, kselftest }) => run || from === 'log' || kselftest, 'needs "run", "from: log" or "kselftest"')
    .refine(({ run, from, kselftest }) => !(kselftest && (run || from)), 'takes no "run" or "from" beside "kselftest"'),
});

function openSource({ run, from, kselftest }: KtapOptions, context: StepContext): KtapSource {
  if (kselftest) return selftestSource(kselftest, context);
  return from === 'log' || run === undefined ? logSource(run, context) : commandSource(run, context, skipStatus);
}

function summarise({ run, kselftest }: KtapOptions): string {
  const names = kselftest?.map(({ folder, program }) => (program ? `${folder}:${program}` : folder));
  return `ktap ${firstLine(names?.join(', ') ?? run ?? 'from the kernel log')}`;
}

/** Returns the reasons that a report, or the exit status of its command, fails the step. */
function failureReasons(report: KtapReport, cases: CaseResult[], { problem, exit = 0, tails }: SourceEnd): string[] {
  const failures = describeFailedCases(cases);
  const skipped = cases.at(-1)?.status === 'skip';
  const explained = exit === 0 || failures.length > 0 || (exit === skipStatus && skipped);
  const others = [
    ...report.problems.slice(0, 5),
    ...(cases.length === 0 && report.problems.length === 0 ? ['no case ran: there is no KTAP result'] : []),
    ...(problem ? [problem] : explained ? [] : [`the command exited with status ${exit}`]),
  ];
  return [...failures, ...others, ...(others.length > 0 ? tails : [])];
}

/** Reports KUnit and kselftest results case by case. */
export const ktap: Verb<Action> = (source) => {
  const options = source.value(schema);
  const expect = source.expect(() => ({ passed: source.matchers.integer, skipped: source.matchers.integer }));
  if (!options || !expect) return undefined;
  return {
    summary: summarise(options),
    uses: { matchers: [expect.passed, expect.skipped], selftests: options.kselftest },
    async perform(context) {
      const { session, vars } = context;
      const input = openSource(options, context);
      const index = session.ktap.push(() => parseKtap(input.lines()).cases) - 1;
      const ending = await input.finish();
      const report = parseKtap(input.lines(), { skipped: ending.exit === skipStatus });
      const { cases: trees, skip } = report;
      if (trees.length === 0 && skip !== undefined)
        trees.push({ name: 'all', status: 'skip', message: skip || undefined, children: [] });
      const cases = listCases(trees);
      session.caseCount += cases.length;
      const tooMany = session.caseCount > maxCases;
      session.ktap[index] = () => (tooMany ? [] : trees);
      if (tooMany) return failure('the test has more cases than the limit of 100,000');
      // The reason for skipping a test's only selftest is the test's own message.
      const isAlone = trees.length === 1 && context.selftests?.size === 1;
      if (options.kselftest && !isAlone) session.notes.push(...describeSkippedPrograms(trees));
      const reasons = failureReasons(report, cases, ending);
      if (reasons.length > 0) return failure(reasons.join('\n'));
      const count = (status: CaseResult['status']): bigint =>
        BigInt(leavesOf(cases).filter((it) => it.status === status).length);
      return firstMismatch({ passed: [expect.passed, count('pass')], skipped: [expect.skipped, count('skip')] }, vars);
    },
  };
};
