import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { splitWords } from '../harness/action/inputs.js';
import { packageFile } from '../harness/base/package-files.js';
import { createProgram } from '../harness/cli/program.js';
import { verbs } from '../harness/run/steps/verbs.js';
import { Profiles } from '../harness/spec/project/profile.js';
import { readProject } from '../harness/spec/project/project.js';
import { readSuites } from '../harness/spec/suite/suite-files.js';
import { folderWith, writeFiles } from '../harness/testing/cli.js';
import { blocksOf, pages, topics } from '../harness/testing/manual.js';
import { readBaseline } from '../harness/workflows/check/baseline.js';

// These tests pass the manual's YAML and command lines to kernrig's own parsers. docs.slow.ts runs the examples.

const proseOf = (text) => text.replace(/^```.*?^```$/gms, '');
const newProgram = () => createProgram(new AbortController().signal, () => {});
const commandsUnder = (command) => [command, ...command.commands.flatMap(commandsUnder)];

/** The files that the examples refer to, which must exist for an example to be accepted. */
const referencedFiles = [
  ...['tally', 'drivers', 'faults', 'fibdrv', 'myfs', 'sums'].map((module) => `${module}/Kbuild`),
  ...['Kbuild', 'bench.c', 'mkfs.myfs', 'ci/Dockerfile', 'kernel-configs/patches/mysyscall.patch'],
  ...['net', 'new'].map((name) => `kernel-configs/${name}.config`),
  ...['mysyscall/client', 'mysyscall/player', 'switch/switch-cost', 'switch/ring'].map((name) => `guest/${name}.c`),
];
const indent = (text) => text.replace(/^(?=.)/gm, '      ');
const oneTest = (steps) => `tests:\n  - name: t\n    steps:\n      - open: { path: /dev/x, as: dev }\n${indent(steps)}`;

/** Parses a YAML example as the kind of file that its keys suggest. A fragment is first completed to a suite. */
function readBlock(block, root) {
  const write = (name, text) => {
    writeFiles(root, { [name]: text });
    return join(root, name);
  };
  const value = parse(block) ?? {};
  const has = (...keys) => keys.some((key) => key in value);
  if (has('extends')) return write('kernel-configs/mine.yaml', block) && new Profiles(root).get('mine');
  if (has('kernel', 'runners', 'matrix', 'toolchains')) return readProject(write('kernrig.yaml', block));
  if (has('allow')) return readBaseline(write('known.yaml', block));
  let suite = has('tests') ? block : `${block}${oneTest('')}`;
  if (Array.isArray(value) && !value[0].name) suite = oneTest(block.replace(/^- open: .* as: dev }\n/, ''));
  else if (Array.isArray(value))
    suite = `tests:\n${value[0].steps ? block : block.replace(/^- name: .*\n/gm, '$&  steps: [run: ls]\n')}`;
  const file = /^# (suites\/\S+)\n/.exec(block)?.[1] ?? 'suite.yaml';
  return readSuites([write(file, suite)], { verbs, profiles: new Profiles(root).names });
}

t.test('each example of YAML is accepted', async (t) => {
  const root = folderWith(t, Object.fromEntries(referencedFiles.map((path) => [path, ''])));
  const { inputs } = parse(readFileSync(packageFile('action.yml'), 'utf8'));
  for (const [page, text] of pages) {
    for (const block of blocksOf(text, 'yaml')) {
      const name = `${page}: ${block.split('\n')[0]}`;
      const steps = Object.values(parse(block)?.jobs ?? {}).flatMap((job) => job.steps);
      const given = steps.flatMap((step) => (step.uses.includes('kernrig') ? Object.keys(step.with ?? {}) : []));
      if (steps.length > 0)
        t.strictSame(
          given.filter((input) => !(input in inputs)),
          [],
          name,
        );
      else t.doesNotThrow(() => readBlock(block, root), name);
    }
  }
});

t.test('each command line is accepted', async (t) => {
  for (const [page, text] of pages) {
    const shown = blocksOf(text, 'sh').flatMap((block) => block.replaceAll('\\\n', '').split(/\n|&&/));
    const inline = proseOf(text).match(/(?<=`)kernrig [a-z]+ [^`]+/g) ?? [];
    // A word in capitals is a placeholder, so an inline command that has one cannot be parsed.
    for (const line of [...shown, ...inline.filter((it) => !/\b[A-Z]{3,}\b/.test(it))]) {
      const [, words] = /^\s*(?:npx )?kernrig (.*?)(?: +[#<] .*)?$/.exec(line) ?? [];
      if (words === undefined) continue;
      const program = newProgram();
      for (const command of commandsUnder(program)) if (command.commands.length === 0) command.action(() => {});
      t.doesNotThrow(() => program.parse(splitWords(words), { from: 'user' }), `${page}: ${words}`);
    }
  }
});

t.test('each option is described, and each page is listed', async (t) => {
  const manual = [...pages.values()].join('\n');
  const options = commandsUnder(newProgram()).flatMap((command) => command.options.map(({ long }) => long));
  t.strictSame(
    [...new Set(options)].filter((option) => !new RegExp(`${option}(?![\\w-])`).test(manual)),
    [],
  );
  t.strictSame(
    topics.filter((page) => !pages.get('README.md').split('## Documentation')[1].includes(`(${page})`)),
    [],
  );
});

t.test('each link leads somewhere', async (t) => {
  const anchorsOf = (text) =>
    proseOf(text)
      .match(/(?<=^#+ ).*/gm)
      .map((heading) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  for (const [page, text] of pages) {
    const dead = proseOf(text)
      .match(/(?<=\]\()(?!https:)[^)\s]+/g)
      ?.filter((link) => {
        const [path, anchor] = link.split('#');
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(packageFile(target)) || (anchor && !anchorsOf(pages.get(target)).includes(anchor));
      });
    t.strictSame(dead ?? [], [], page);
  }
});
