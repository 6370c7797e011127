import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../../base/package-files.js';
import { folderWith, kernrig, runPaths } from '../../../testing/cli.js';

const suite = `
profile: preempt
board: { platform: meter-mk2 }
modules: [{ path: ${packageFile('kmod/faults/interfaces')}, params: { fixed: 1 } }]
tests:
  - name: pointers and handles
    steps:
      - open: { path: /dev/blobs, as: dev }
      - ioctl: { fd: dev, request: 0xc0086201, hex: eeffc051, size: 8, as: blob }
        expect: { data: { hex: eeffc051 01730000 } }
      - ioctl:
          fd: dev
          request: 0x40106202
          hex: 00000000 02000000 0000000000000000 6869
          fields: { 0: { from: blob, at: 4 }, 8: { pointer: 16 } }
      - { close: { fd: blob }, expect: { errno: EBADF } }
      - ioctl: { fd: dev, request: 0x6203, arg: { from: blob, at: 4 } }
      - { ioctl: { fd: dev, request: 0x6203, arg: { from: blob, at: 4 } }, expect: { errno: ENOENT } }
  - name: mappings
    steps:
      - run: printf abcdef >/tmp/file
      - open: { path: /tmp/file, as: file }
      - mmap: { fd: file, length: 8192, as: view }
      - touch: { map: view, offset: 1, data: X }
      - fork: {}
      - { read: { fd: file, count: 3 }, expect: { data: aXc } }
      - { touch: { map: view, offset: 4, count: 2 }, expect: { data: ef } }
      - { touch: { map: view, offset: 4096 }, expect: { errno: EFAULT } }
      - munmap: { map: view }
      - { touch: { map: view }, expect: { errno: EFAULT } }
  - name: a mount that is left does not keep its module loaded
    steps:
      - mount: { type: shelf, path: /mnt }
      - umount: { path: /mnt }
      - { mount: { type: shelf, path: /mnt, options: colour }, expect: { errno: EINVAL } }
      - mount: { type: shelf, path: /mnt, options: label, readonly: true }
      - run: grep -q '/mnt shelf ro' /proc/mounts
  - name: the board's device is bound
    steps: [open: { path: /dev/meter }]
`;

t.test('the verbs for ioctls with structures, mappings and mounts', async (t) => {
  const { results } = await runPaths(t, [join(folderWith(t, { 'suite.yaml': suite }), 'suite.yaml')]);
  t.equal(results.tests.length, 4);
  for (const { name, status, message } of results.tests) t.equal(status, 'pass', name, { message });
});

t.test('their mistakes are named', async (t) => {
  const mistakes = {
    'ioctl: { fd: dev, request: 1, size: 8, fields: { 4: { pointer: 0 } } }':
      'the field at 4 does not fit a buffer of 8',
    'ioctl: { fd: dev, request: 1, arg: { from: own }, as: own }': 'no ioctl before this has "as: own"',
    'touch: { map: view }': 'no step before this opens "view"',
    'netlink: { family: routes, command: 256 }': 'has a command above 255',
    'interleave: { a: [run: x], b: background }': '"background" needs "at: accesses"',
    '{ interleave: { a: [run: x], b: [run: x], c: [run: x] }, at: accesses }': 'takes two threads',
    '{ run: x, at: accesses }': 'only an "interleave" step does',
  };
  const tests = Object.keys(mistakes).map(
    (step, at) => `- { name: t${at}, steps: [open: { path: /x, as: dev }, ${step}] }`,
  );
  const { stderr } = await kernrig(['lint', 'bad.yaml'], {
    cwd: folderWith(t, { 'bad.yaml': `tests:\n${tests.join('\n')}` }),
  });
  for (const message of Object.values(mistakes)) t.match(stderr, message);
});
