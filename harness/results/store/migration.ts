import { describeFinding, firstErrorPlace } from '../failures.js';
import type { CodedNote, Failure, FailureKind, Phase, TestResult } from '../results.js';

// Release 0.1.0 stored failures and notes only as text. This migration parses that text when such a file is opened. The
// patterns match the wording of that release, so do not update them when today's messages change.

const stepHeading =
  /^(setup|teardown|step (\d+))(?:, (?:((?:(?:round|warm-up|thread) [^,]*, )*)(.+?):(\d+): )?(.*)|: (.*))?$/;

const kindsByReason: [RegExp, FailureKind][] = [
  [/^timed out .*it could be killed, and was waiting in/, 'wait'],
  [/^timed out .*(it could be killed|the kernel still answers|it was slow)/, 'timeout'],
  [/^timed out /, 'hang'],
  [/^the (guest (rebooted|powered off)|kernel reported a fatal|agent|connection to the agent)/, 'stop'],
  [/^cannot load /, 'load'],
  [/ cannot be unloaded: /, 'unload'],
  [/^the expected finding /, 'missing-finding'],
  [/^the kernel is tainted by /, 'taint'],
  [/^the kernel did not boot/, 'boot'],
  [/^\d+ of \d+ orders fail/, 'orders'],
  [/expected at (least|most)/, 'bound'],
];

function kindOf(text: string, { status, target }: TestResult): FailureKind {
  if (status === 'error') return 'environment';
  return kindsByReason.find(([reason]) => reason.test(text))?.[1] ?? (target ? 'answer' : 'build');
}

/** Parses the lines of a message that describe one failure. */
function failureOf([first = '', ...rest]: string[], test: TestResult): Failure {
  const [, place, number, within, file, line, name, reason] = stepHeading.exec(first) ?? [];
  const phase = (number ? Number(number) : place) as Phase | undefined;
  const [text = '', ...detail] = place && reason === undefined ? rest : [reason ?? first, ...rest];
  const kind = kindOf(text, test);
  return {
    kind,
    source: kind === 'build' ? firstErrorPlace(detail.join('\n')) : undefined,
    phase,
    step: name === undefined ? undefined : { name, ...(file && { file, line: Number(line) }) },
    within: within ? within.split(', ').slice(0, -1) : undefined,
    text,
    detail,
  };
}

function failuresOf(test: TestResult): Failure[] {
  const lines = test.message?.split('\n') ?? [];
  const variant = /^in the order (.*):$/.exec(lines[0] ?? '')?.[1];
  const described = test.findings.map(describeFinding);
  const groups: string[][] = [];
  for (const line of lines.slice(variant ? 1 : 0)) {
    const last = groups.at(-1);
    if (last && !described.includes(line) && !/^teardown[,:] |^the kernel is tainted by /.test(line)) last.push(line);
    else groups.push([line]);
  }
  return groups.map((group): Failure => {
    const [text = '', ...detail] = group;
    const finding = described.indexOf(text);
    if (finding < 0) return { ...failureOf(group, test), variant };
    return { kind: 'finding', phase: test.findings[finding]?.step, finding, variant, text, detail };
  });
}

function codedNotesOf({ notes }: TestResult): CodedNote[] {
  return notes.flatMap((text): CodedNote[] => {
    if (text.startsWith('advice: ')) return [{ code: 'advice', text }];
    return text.includes(' switched itself off') ? [{ code: 'detector-off', text }] : [];
  });
}

/** Adds `failures` and `codedNotes` to a stored test that lacks them. Its `message` and `notes` are not changed. */
export function migrateTest(test: TestResult): TestResult {
  const failures = test.failures ?? (test.status === 'fail' || test.status === 'error' ? failuresOf(test) : []);
  const codedNotes = test.codedNotes ?? codedNotesOf(test);
  return { ...test, ...(failures.length > 0 && { failures }), ...(codedNotes.length > 0 && { codedNotes }) };
}
