import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { Profiles } from './profile.js';

const has = (profile, wanted) => profile.options.some(({ name, value }) => `${name}=${value}` === wanted);

t.test('the built-in profiles build on each other', async (t) => {
  const debug = new Profiles(folderWith(t)).get('debug');
  for (const option of ['PREEMPT=y', 'HZ=100', 'BUG=y', 'KASAN=y', 'SLUB_TINY=n', 'VIRTIO_CONSOLE=y'])
    t.ok(has(debug, option), option);
  t.notOk(debug.defining.some(({ name }) => name === 'NR_CPUS'));
});

t.test("a project's profile hides a built-in one, and may extend it", async (t) => {
  const profiles = new Profiles(
    folderWith(t, {
      'kernel-configs/debug.yaml': 'version: 1\nextends: debug\nfragments: mine.config\ncmdline: quiet',
      'kernel-configs/mine.config': Buffer.from(
        '\ufeff# a comment\r\nKUNIT=y\r\n# CONFIG_UBSAN\u00a0is not set\r\nCONFIG_LOCALVERSION="-a b"',
        'utf16le',
      ),
      'kernel-configs/newer.yaml': 'version: 2',
      'kernel-configs/loop.yaml': 'extends: loop',
      'kernel-configs/bad.yaml': 'fragments: [bad.config]',
      'kernel-configs/bad.config': 'CONFIG_A=y\nCONFIG_B: y\n',
    }),
  );
  const debug = profiles.get('debug');
  for (const option of ['KASAN=y', 'KUNIT=y', 'UBSAN=n', 'LOCALVERSION="-a b"']) t.ok(has(debug, option), option);
  t.match(debug.cmdline, /^kasan_multi_shot.* quiet$/);
  t.throws(() => profiles.get('newer'), /needs a newer kernrig/);
  t.throws(() => profiles.get('loop'), /extends itself/);
  t.throws(() => profiles.get('bad'), /bad.config:2:1: an option must look like CONFIG_NAME=y/);
  t.throws(() => profiles.get('debgu'), /did you mean "debug"/);
});
