import { basename, dirname, extname } from 'node:path';
import * as z from 'zod';
import { Budget, child, type Node, parseYaml } from './document.js';
import { type Faults, faultsSchema } from './faults.js';
import { type FindingRules, findingRulesSchema } from './finding-rules.js';
import { collectSchema, type DiskSpec, diskSchema, type ToolSpec } from './guest-extras.js';
import { type KconfigOption, readOptions } from './kconfig-option.js';
import { type LeakCheck, leakChecks } from './leak-check.js';
import { type ModuleSpec, type ProgramSpec, payloadShape } from './payload.js';
import { formatPosition, type Position, type Problems } from './problems.js';
import { profileName } from './profile.js';
import { addRequirements, type Requirements, readRequirements } from './requirements.js';
import { mostTests, type Row, readRows, substitute } from './rows.js';
import { readLater, validate } from './schema.js';
import { type Step, StepReader, type Verb } from './steps.js';
import { boolean, choice, duration, formatVersion, integer, line, memory } from './values.js';

/** A test, with what it inherits from its suite. */
export interface Test<Action> {
  name: string;
  at: Position;
  vars: Row;
  steps: Step<Action>[];
  timeout?: number;
  leaks: LeakCheck;
  leftovers: boolean;
  faults: Faults;
  /** Paths in the guest, whose files go into the results. */
  collect?: string[];
  requires: Requirements;
  findings: FindingRules;
}

export type SuiteKind = 'functional' | 'timing';

export interface Suite<Action> {
  file: string;
  name: string;
  kind: SuiteKind;
  profile?: string;
  kconfig: KconfigOption[];
  cmdline?: string;
  vm: { cpus: number; memory?: number; disk?: DiskSpec };
  modules: ModuleSpec[];
  /** Modules of the kernel itself. */
  modprobe: string[];
  programs: ProgramSpec[];
  tools?: ToolSpec[];
  files: Record<string, string>;
  tests: Test<Action>[];
}

/** What the reader must be told: the verbs, and the names of the profiles. */
export interface Vocabulary<Action> {
  verbs: Record<string, Verb<Action>>;
  profiles: string[];
}

const inheritable = {
  timeout: duration.optional(),
  leaks: choice(leakChecks).optional(),
  leftovers: boolean.optional(),
  faults: faultsSchema.optional(),
  collect: collectSchema.optional(),
  findings: findingRulesSchema.optional(),
  requires: readLater,
};

export const testSchema = z.strictObject({ name: line, for: readLater, steps: readLater, ...inheritable });

const mostCpus = 64;

/** The keys of a suite in `folder`. */
export function suiteSchema(folder: string, profiles: string[]) {
  return z.strictObject({
    version: formatVersion.optional(),
    name: line.optional(),
    kind: choice(['functional', 'timing']).default('functional'),
    profile: profileName(profiles).optional(),
    kconfig: readLater,
    cmdline: line.optional(),
    vm: z
      .strictObject({
        cpus: integer(1, mostCpus).default(2),
        memory: memory.optional(),
        disk: diskSchema(folder).optional(),
      })
      .default({ cpus: 2 }),
    ...payloadShape(folder),
    ...inheritable,
    tests: readLater,
  });
}

/** One node for each test that an entry of `tests` stands for. */
function expand(node: Node, problems: Problems, budget: Budget): { node: Node; vars: Row }[] {
  const rows = child(node, 'for');
  if (!rows || node.kind !== 'map') return [{ node, vars: {} }];
  const template: Node = { ...node, entries: new Map([...node.entries].filter(([key]) => key !== 'for')) };
  const expanded = (readRows(rows, problems) ?? []).map((vars) => ({ node: substitute(template, vars, budget), vars }));
  // A name that leaves out a variable would name several tests, so those get their rows added.
  const nameOf = (test: Node): string => JSON.stringify(child(test, 'name'));
  if (new Set(expanded.map((it) => nameOf(it.node))).size === expanded.length) return expanded;
  for (const { node: test, vars } of expanded) {
    const name = child(test, 'name');
    if (name?.kind === 'text')
      name.text += ` (${Object.entries(vars)
        .map((pair) => pair.join('='))
        .join(', ')})`;
  }
  return expanded;
}

/** Reads a suite's text. Mistakes go to `problems`, and the result counts only if there are none. */
export function parseSuite<Action>(
  text: string,
  file: string,
  vocabulary: Vocabulary<Action>,
  problems: Problems,
): Suite<Action> | undefined {
  const budget = new Budget();
  const root = parseYaml(text, file, problems, budget);
  return root && readSuite(root, file, vocabulary, problems, budget);
}

/** The same, for a suite that has been parsed. */
export function readSuite<Action>(
  root: Node,
  file: string,
  vocabulary: Vocabulary<Action>,
  problems: Problems,
  budget = new Budget(),
): Suite<Action> | undefined {
  if (root.kind !== 'map') return problems.add(root.at, 'a suite must be a map with a "tests" list');
  const folder = dirname(file);
  const suite = validate(suiteSchema(folder, vocabulary.profiles), root, 'a suite', problems, ['tests']);
  const kconfig = readOptions(child(root, 'kconfig'), problems);
  const requires = readRequirements(child(root, 'requires'), problems);
  const list = child(root, 'tests');
  if (list?.kind !== 'list' || list.items.length === 0) {
    return problems.add(list?.at ?? root.at, '"tests" must be a list of at least one test, each starting with "- "');
  }

  const reader = new StepReader(vocabulary.verbs, folder, problems);
  const tests = new Map<string, Test<Action>>();
  let count = 0;
  for (const entry of list.items) {
    const expanded = expand(entry, problems, budget);
    count += expanded.length;
    if (count > mostTests) return problems.add(entry.at, 'this suite has more tests than the limit of 10,000');
    for (const { node, vars } of expanded) {
      const test = validate(testSchema, node, 'a test', problems, ['steps']);
      if (node.kind !== 'map') continue;
      const own = readRequirements(child(node, 'requires'), problems);
      const scope = { descriptors: [], inside: [], earlier: [], cpus: suite?.vm.cpus ?? mostCpus };
      const steps = reader.list(child(node, 'steps'), node.at, scope) ?? [];
      if (!test) continue;
      const twin = tests.get(test.name);
      if (twin)
        problems.add(node.at, `the test at ${formatPosition(twin.at)} is called "${test.name}" too; rename one`);
      const rules = (key: keyof FindingRules) => [...(suite?.findings?.[key] ?? []), ...(test.findings?.[key] ?? [])];
      tests.set(test.name, {
        name: test.name,
        at: node.at,
        vars,
        steps,
        timeout: test.timeout ?? suite?.timeout,
        leaks: test.leaks ?? suite?.leaks ?? 'auto',
        leftovers: test.leftovers ?? suite?.leftovers ?? false,
        faults: test.faults ?? suite?.faults ?? [],
        collect: [...(suite?.collect ?? []), ...(test.collect ?? [])],
        requires: addRequirements(requires, own),
        findings: { expect: rules('expect'), allow: rules('allow') },
      });
    }
  }
  if (!suite) return undefined;
  const { name = basename(file, extname(file)), kind, profile, cmdline, vm } = suite;
  const { modules, modprobe, programs, tools, files } = suite;
  const payload = { modules, modprobe, programs, tools, files };
  return { file, name, kind, profile, kconfig, cmdline, vm, ...payload, tests: [...tests.values()] };
}
