import { realpathSync } from 'node:fs';
import { basename, dirname, extname, relative } from 'node:path';
import * as z from 'zod';
import { type KconfigOption, readOptions } from '../project/kconfig-option.js';
import { profileName } from '../project/profile.js';
import { Budget } from '../yaml/budget.js';
import { child, type Node, parseYaml } from '../yaml/document.js';
import { formatPosition, type Position, type Problems } from '../yaml/problems.js';
import { readLater, validateNode } from '../yaml/schema.js';
import { boolean, choice, duration, formatVersion, line } from '../yaml/values.js';
import { type BoardSpec, boardSchema, modulesOfBoard } from './board.js';
import { envSchema, userSchema } from './command-settings.js';
import { type Faults, faultsSchema } from './faults.js';
import { type FindingRules, findingRulesSchema } from './finding-rules.js';
import { collectSchema, type ToolSpec } from './guest-extras.js';
import { type LeakCheck, leakChecks } from './leak-check.js';
import { type InTreeModuleSpec, type ModuleSpec, type ProgramSpec, payloadShape } from './payload.js';
import { addRequirements, type Requirements, readRequirements } from './requirements.js';
import { fillIn, maxTests, readRows, substitute, type Variables } from './rows.js';
import { type Scope, type Step, StepReader, type Verb } from './steps.js';
import { type UserlandSpec, userlandSchema } from './userland.js';
import { maxCpus, type VmSpec, vmSchema } from './vm.js';

/** A test, including the settings that it inherits from its suite. */
export interface Test<Action> {
  name: string;
  at: Position;
  vars: Variables;
  /** The suite's `setup`, and then the test's own steps. */
  steps: Step<Action>[];
  env?: Record<string, string>;
  timeout?: number;
  leaks: LeakCheck;
  /** If this is undefined, leftovers are checked only on kernels where the check is quick. */
  leftovers?: boolean;
  /** Whether to look for uninitialized memory that reaches the user. */
  uninitialized?: boolean;
  faults: Faults;
  /** Guest paths whose files are copied into the results. */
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
  vm: VmSpec;
  board?: BoardSpec;
  modules: ModuleSpec[];
  /** In-tree modules to load. */
  modprobe: InTreeModuleSpec[];
  programs: ProgramSpec[];
  tools?: ToolSpec[];
  /** The host's file or folder for each path in the guest. */
  files: Record<string, string>;
  /** The default is `busybox`. */
  userland?: UserlandSpec;
  user?: string;
  /** A folder of the host, without symbolic links in its path. Its copy in the guest has the same path. */
  workdir?: string;
  env?: Record<string, string>;
  setup?: Step<Action>[];
  tests: Test<Action>[];
}

export interface Vocabulary<Action> {
  verbs: Record<string, Verb<Action>>;
  profiles: string[];
}

const inheritable = {
  timeout: duration.optional(),
  leaks: choice(leakChecks).optional(),
  leftovers: boolean.optional(),
  uninitialized: boolean.optional(),
  faults: faultsSchema.optional(),
  collect: collectSchema.optional(),
  findings: findingRulesSchema.optional(),
  requires: readLater,
  env: envSchema.optional(),
};

export const testSchema = z.strictObject({ name: line, for: readLater, steps: readLater, ...inheritable });

export function suiteSchema(folder: string, profiles: string[]) {
  return z.strictObject({
    version: formatVersion.optional(),
    name: line.optional(),
    kind: choice(['functional', 'timing']).default('functional'),
    profile: profileName(profiles).optional(),
    kconfig: readLater,
    cmdline: line.optional(),
    vm: vmSchema(folder),
    board: boardSchema.optional(),
    userland: userlandSchema.optional(),
    user: userSchema.optional(),
    ...payloadShape(folder),
    ...inheritable,
    setup: readLater,
    tests: readLater,
  });
}

/** Expands an entry of `tests` into one node for each row of its `for`. The nodes are created lazily. */
function* expand(node: Node, problems: Problems, budget: Budget): Generator<{ node: Node; vars: Variables }> {
  const table = child(node, 'for');
  if (!table || node.kind !== 'map') return yield { node, vars: {} };
  const template: Node = { ...node, entries: new Map([...node.entries].filter(([key]) => key !== 'for')) };
  const rows = readRows(table, problems, budget) ?? [];
  // If the name leaves out a variable, several tests would share it, so the row's values are appended.
  const pattern = child(node, 'name');
  const names = new Set(rows.map((vars) => pattern?.kind === 'text' && fillIn(pattern.text, vars, node.at, budget)));
  for (const vars of rows) {
    const test = substitute(template, vars, budget);
    const name = child(test, 'name');
    const pairs = Object.entries(vars).map((pair) => pair.join('='));
    if (names.size < rows.length && name?.kind === 'text') name.text += ` (${pairs.join(', ')})`;
    yield { node: test, vars };
  }
}

function placedIn(workdir: string | undefined, module: ModuleSpec): ModuleSpec {
  const inWorkdir = workdir && relative(workdir, realpathSync(module.path));
  return inWorkdir === undefined || /^\.\.(\/|$)/.test(inWorkdir) ? module : { ...module, inWorkdir };
}

/** Parses a suite's text. Mistakes go to `problems`, and the result is valid only if there are none. */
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

export function readSuite<Action>(
  root: Node,
  file: string,
  vocabulary: Vocabulary<Action>,
  problems: Problems,
  budget = new Budget(),
): Suite<Action> | undefined {
  if (root.kind !== 'map') return problems.add(root.at, 'a suite must be a map with a "tests" list');
  const folder = dirname(file);
  const suite = validateNode(suiteSchema(folder, vocabulary.profiles), root, 'a suite', problems, ['setup', 'tests']);
  const kconfig = readOptions(child(root, 'kconfig'), problems);
  const requires = readRequirements(child(root, 'requires'), problems);
  const list = child(root, 'tests');
  if (list?.kind !== 'list' || list.items.length === 0) {
    return problems.add(list?.at ?? root.at, '"tests" must be a list of at least one test, each starting with "- "');
  }

  const reader = new StepReader(vocabulary.verbs, folder, problems, budget);
  const afterSetup: Scope = { descriptors: [], inside: [], earlier: [], cpus: suite?.vm.cpus ?? maxCpus };
  const setupNode = child(root, 'setup');
  const setup = (setupNode && reader.list(setupNode, root.at, afterSetup, 'setup')) ?? [];
  if (setupNode && afterSetup.earlier.includes('interleave'))
    problems.add(setupNode.at, '"setup" cannot hold an "interleave"; move it into a test');
  const lists = [
    setup,
    suite?.collect,
    suite?.findings?.expect,
    suite?.findings?.allow,
    requires.kconfig,
    requires.kernel,
  ];
  const inherited = lists.reduce((sum, items) => sum + (items?.length ?? 0), 0);
  const tests = new Map<string, Test<Action>>();
  let count = 0;
  for (const entry of list.items) {
    for (const { node, vars } of expand(entry, problems, budget)) {
      if (++count > maxTests) return problems.add(entry.at, 'this suite has more tests than the limit of 10,000');
      budget.spend(node.at, 0, inherited);
      const test = validateNode(testSchema, node, 'a test', problems, ['steps']);
      if (node.kind !== 'map') continue;
      const own = readRequirements(child(node, 'requires'), problems);
      const scope = { ...afterSetup, descriptors: [...afterSetup.descriptors], earlier: [...afterSetup.earlier] };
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
        steps: [...setup, ...steps],
        env: test.env,
        timeout: test.timeout ?? suite?.timeout,
        leaks: test.leaks ?? suite?.leaks ?? 'auto',
        leftovers: test.leftovers ?? suite?.leftovers,
        uninitialized: test.uninitialized ?? suite?.uninitialized,
        faults: test.faults ?? suite?.faults ?? [],
        collect: [...(suite?.collect ?? []), ...(test.collect ?? [])],
        requires: addRequirements(requires, own),
        findings: { expect: rules('expect'), allow: rules('allow') },
      });
    }
  }
  if (!suite) return undefined;
  const { name = basename(file, extname(file)), kind, profile, cmdline, vm } = suite;
  const { board, programs, tools, files, userland, user, workdir, env } = suite;
  const modprobe = [...suite.modprobe, ...modulesOfBoard(board)];
  const modules = suite.modules.map((module) => placedIn(workdir, module));
  const guest = { modules, modprobe, programs, tools, files, userland, user, workdir, env, setup };
  return { file, name, kind, profile, kconfig, cmdline, vm, board, ...guest, tests: [...tests.values()] };
}
