import { formatLogLine, parseConsole } from '../../base/log-line.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { parseReports } from '../../findings/parse.js';
import { failureFields, failuresOfFindings } from '../../results/failures.js';
import type { Failure } from '../../results/results.js';
import type { BootError } from '../../target/target.js';
import { symbolsOf } from '../engine/evidence.js';
import { judge } from '../engine/judge.js';
import type { Verdict } from '../engine/verdict.js';

const explained = new WeakMap<BootError, Promise<Verdict>>();

async function explain(error: BootError, kernel: Kernel): Promise<Verdict> {
  const lines = parseConsole(error.console);
  const reports = parseReports(lines).map((report) => ({ report, step: 'setup' as const }));
  const { findings } = await judge(reports, { expect: [], allow: [] }, symbolsOf(kernel));
  const lastWords = lines.length > 0 ? lines.slice(-4).map(({ text }) => `console: ${text}`) : ['its console is empty'];
  const boot: Failure = { kind: 'boot', text: error.message, detail: findings.length > 0 ? undefined : lastWords };
  return {
    status: 'fail',
    unbooted: true,
    ...failureFields([boot, ...failuresOfFindings(findings)]),
    findings,
    log: lines.map((line) => `${formatLogLine(line)}\n`).join(''),
  };
}

/** The verdict for the tests of a kernel that does not boot. It holds the findings that the console shows. */
export function bootFailure(error: BootError, kernel: Kernel): Promise<Verdict> {
  if (!explained.has(error)) explained.set(error, explain(error, kernel));
  return explained.get(error) as Promise<Verdict>;
}
