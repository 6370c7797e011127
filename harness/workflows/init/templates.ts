import { stringify } from 'yaml';
import type { Action } from './action.js';

/** The folder for the JSON Schemas, relative to the module's folder. Git ignores it. */
export const schemaFolder = '.kernrig/schemas';

/** Quotes text as a one-line YAML scalar. */
const quoted = (text: string): string => stringify(text, { lineWidth: 0, blockQuote: false }).trimEnd();

/** `reloadable` is the module's name, if the name is known and the module can be unloaded. */
export function starterSuite(reloadable: string | undefined): string {
  const reload = `
  - name: loads again
    steps:
      - unload: ${quoted(reloadable ?? '')}
      - load: ${quoted(reloadable ?? '')}
`;
  return `# yaml-language-server: $schema=../${schemaFolder}/suite.schema.json
version: 1
modules: [..]

# Each test gets a fresh kernel with the module loaded. It also fails if the kernel
# reports anything, or if the module leaks or cannot be unloaded afterwards.
tests:
  - name: loads and unloads
    steps:
      - run: cat /proc/modules
        expect: { stdout: { contains: Live } }
${reloadable === undefined ? '' : reload}
  # - name: reads back what was written
  #   steps:
  #     - open: { path: /dev/example, as: dev }
  #     - write: { fd: dev, data: hello }
  #     - read: { fd: dev, count: 16, offset: 0 }
  #       expect: { data: hello }
`;
}

export const starterProject = `# yaml-language-server: $schema=${schemaFolder}/kernrig.schema.json
version: 1

# The default is the newest linux-source package on a host with apt, and linux-next elsewhere.
# Others are mainline, v6.12.30, git+URL#REF, a path, or prebuilt for your distribution's kernel.
# kernel: next

# The default is debug, with KASAN, lockdep and the other detectors. On preempt, tests run faster and find less.
# profile: preempt
`;

/** GitHub would evaluate an expression in a folder's name. */
const literal = (folder: string): string => quoted(folder.replaceAll('${{', () => `$\{{ '$\{{' }}`));

/** `folder` is the module's path within its repository, and is empty at the top. */
export function starterWorkflow({ uses, installIn }: Action, folder: string): string {
  const steps = [
    ...(installIn ? ['- run: npm ci', `  working-directory: ${literal(installIn)}`] : []),
    `- uses: ${quoted(uses)}`,
    ...(folder ? ['  with:', `    working-directory: ${literal(folder)}`] : []),
  ];
  return `name: kernrig

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # On Debian the default kernel is Debian's source, which kernrig is tested with.
    # The container is privileged for KVM and for the sandbox around builds.
    container:
      image: node:20-bookworm
      options: --init --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
${steps.map((line) => `      ${line}\n`).join('')}`;
}
