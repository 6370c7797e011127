import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../../base/package-files.js';
import { assertPassed, folderWith, kernrig, runSuite, writeFiles } from '../../../testing/cli.js';
import { Cache } from '../../cache/cache.js';
import { copyModules, installedModules, openInTreeModules } from '../in-tree-modules.js';
import { hostInstallation } from './installed.js';
import { kernelPackages } from './packages.js';

t.test("a package is followed to its kernel's parts, and no further", async (t) => {
  const archive = [
    ['linux-image-amd64', '2', 'linux-image-7.3-amd64 (= 2), linux-firmware'],
    ['linux-image-7.3-amd64', '2', 'dracut | tool, linux-base (>= 4), linux-binary-7.3-amd64 (= 2), linux-modules-7.3'],
    ['linux-image-7.3-amd64', '3'],
    ['linux-binary-7.3-amd64', '2'],
    ['linux-modules-7.3', '2'],
    ['linux-modules-7.3', '3'],
    ['linux-headers-7.3-amd64', '3'],
    [
      'linux-headers-7.3-amd64',
      '2',
      'gcc-14, linux-headers-7.3-common (= 2), linux-kbuild-7.3 (>= 2), linux-image-amd64',
    ],
    ['linux-headers-7.3-common', '2'],
    ['linux-kbuild-7.3', '9'],
    ['linux-kbuild-7.3', '10'],
    ['linux-image-broken', '1', 'linux-image-7.3-amd64 (= 1)'],
  ].map(([name, version, depends]) => ({ name, version, depends, sha256: '' }));
  const lookup = async (name) => archive.filter((it) => it.name === name);
  const { image, headers } = await kernelPackages(archive[0], lookup);
  const listed = (packages) => packages.map(({ name, version }) => `${name.slice(6)}=${version}`).join(' ');
  t.equal(listed(image), 'image-amd64=2 image-7.3-amd64=2 binary-7.3-amd64=2 modules-7.3=2');
  t.equal(listed(headers), 'headers-7.3-amd64=2 headers-7.3-common=2 kbuild-7.3=10');
  await t.rejects(kernelPackages(archive.at(-1), lookup), /needs linux-image-7.3-amd64 1, which is not there/);
  await t.rejects(kernelPackages(archive.at(-2), lookup), /is not a kernel's image/);
});

t.test("a kernel's modules come uncompressed, each after what it needs", async (t) => {
  const modinfo = { 'top-fs': 'depends=mid,low\\0softdep=pre: crc post: late', mid: 'depends=low', low: 'depends=' };
  const names = [...Object.keys(modinfo), 'crc_generic', 'late'];
  const out = folderWith(t, {
    'modules.order': names.map((name) => `${name}.o\n`).join(''),
    'modules.builtin': 'kernel/fs/built-in.ko\n',
  });
  for (const name of names)
    await execa('as', ['-o', `${name}.ko`], { cwd: out, input: `.section .modinfo\n.asciz "${modinfo[name]}"\n` });
  const folder = folderWith(t);
  copyModules(out, folder);
  await execa('xz', [join(folder, 'kernel/mid.ko')]);
  await execa('gzip', [join(folder, 'kernel/low.ko')]);
  const { signal } = new AbortController();
  using cache = new Cache(folderWith(t), undefined, signal);
  const find = openInTreeModules({ release: '1.2', folder, list: installedModules }, { cache, signal });

  const found = await find(['top-fs', 'built_in', 'mid']);
  t.same(
    found.map(({ name }) => name),
    ['crc_generic', 'low', 'mid', 'top_fs'],
  );
  t.same(readFileSync(found[2].file), readFileSync(join(out, 'mid.ko')));
  await t.rejects(find(['topfs']), /Linux 1.2 has no module "topfs"; did you mean "top_fs"/);
});

t.test('a .deb boots without being installed, and results say what it cannot detect', async (t) => {
  const { stdout: image } = await kernrig(['build'], { cwd: packageFile(), reject: true });
  const cwd = folderWith(t);
  writeFiles(join(cwd, 'deb'), {
    'DEBIAN/control':
      'Package: linux-image-1.2\nVersion: 3\nArchitecture: all\nMaintainer: kernrig\nDescription: a test\n',
    'DEBIAN/postinst': `#!/bin/sh\nrm -r ${cwd}\n`,
  });
  for (const path of ['deb/DEBIAN', 'deb/DEBIAN/postinst']) chmodSync(join(cwd, path), 0o755);
  mkdirSync(join(cwd, 'deb/boot'));
  cpSync(image, join(cwd, 'deb/boot/vmlinuz-1.2'));
  cpSync(join(dirname(image), 'config'), join(cwd, 'deb/boot/config-1.2'));
  await execa('dpkg-deb', ['-Znone', '--build', 'deb', 'image.deb'], { cwd, env: { SOURCE_DATE_EPOCH: '1' } });
  const run = (head, ...args) =>
    runSuite(t, `${head}\ntests: [{ name: t, steps: [run: "true"] }]`, {
      args: ['--kernel', `prebuilt:${cwd}/image.deb`, ...args],
      files: { 'mod/a.c': '', 'mod/Kbuild': 'obj-m := a.o' },
    });

  const passing = await run('');
  assertPassed(t, passing);
  t.match(passing.stdout, /lacks these detectors: kasan, ubsan, kcsan, lockdep/);
  t.match(passing.named('t').kernel, { release: '1.2', lacks: ['kasan'] });
  t.match(await run('modules: ./mod'), { exitCode: 2, stderr: /no linux-headers-1.2_\*.deb beside it/ });
  t.match(await run('modules: ./mod', '--coverage'), { exitCode: 2, stderr: /needs CONFIG_GCOV_KERNEL=y/ });
  t.match((await run('vm: { disk: 1M }')).named('t'), { status: 'skip', message: /CONFIG_VIRTIO_BLK/ });
  t.match(await run('', '--patch', 'suite.yaml'), { exitCode: 2, stderr: /cannot take --patch/ });

  const root = join(cwd, 'deb');
  await t.rejects(hostInstallation(root, '1.2').headers(), /without \/lib\/modules\/1.2\/build; install /);
  rmSync(join(root, 'boot/vmlinuz-1.2'));
  t.throws(() => hostInstallation(root, '1.2'), /the running kernel, 1.2, has no image at .*boot\/vmlinuz-1.2/);
});

t.test('a source that cannot be a package is refused before apt is asked', async (t) => {
  const refusals = {
    'prebuilt:': /must name a package or a .deb file/,
    'prebuilt:-oDir=x': /must name a package or a .deb file/,
    'prebuilt:./none.deb': /does not exist/,
    'linux-image-amd64': /write prebuilt:linux-image-amd64/,
  };
  for (const [source, stderr] of Object.entries(refusals))
    t.match(await kernrig(['build', '--kernel', source]), { exitCode: 2, stderr }, source);
});
