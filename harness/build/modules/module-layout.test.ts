import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { optionsEnabling } from '../kernel/kconfig/makefiles.js';
import { readDkms } from './dkms.js';
import { movedInterfaces } from './module-hints.js';
import { layoutOf } from './module-layout.js';
import { headersToMake } from './own-steps.js';

const layout = (t, files, config = []) => layoutOf(folderWith(t, files), files, new Map(config));
const init = 'module_init(start);\n';

t.test("a folder's own list of modules is used as it is", async (t) => {
  const own = { kbuild: undefined, variables: [], home: '.' };
  t.strictSame(layout(t, { Makefile: 'ifneq ($(KERNELRELEASE),)\n  obj-m := a.o\nendif\n', 'a.c': init }), own);
  t.strictSame(layout(t, { Kbuild: 'obj-m += x/\n', 'x/Kbuild': 'obj-m := a.o\n' }), own);
  t.match(layout(t, { makefile: 'obj-m := a.o\n' }), { kbuild: 'obj-m := a.o\n' });
});

t.test('modules in subfolders are found, and dkms.conf chooses among them', async (t) => {
  const files = { Makefile: '# obj-m := no.o\nall:\n\tmake -C src\n', 'src/Makefile': 'obj-m := a.o\n' };
  t.match(layout(t, files), { kbuild: 'obj-m += src/\n', home: 'src' });
  const two = { ...files, 'demo/Kbuild': 'obj-m := b.o\n' };
  t.match(layout(t, two), { kbuild: 'obj-m += src/\nobj-m += demo/\n', home: '.' });
  const conf =
    'BUILT_MODULE_LOCATION[0]="./src/"\r\nMAKE[0]="\'make\' KVER=$kernelver ARCH=arm \\\r\n FAST=1 M=x all"\r\n';
  t.strictSame(layout(t, { ...two, 'dkms.conf': conf }), {
    variables: ['FAST=1'],
    home: 'src',
    kbuild: 'obj-m += src/\n',
  });
});

t.test("dkms.conf's variables are expanded, and its commands are never run", async (t) => {
  const conf = String.raw`kernelver=$(uname -r)
PACKAGE_VERSION="1.2" # a comment
PRE_BUILD="gen.sh $kernel_source_dir $(date)"
MAKE[0]="make A=\"$PACKAGE_VERSION\" B='x y' C=$(id -u) D=$unset V=1 E=/lib/modules/$kernelver/build; make F=$dkms_tree/a/1.2/build/src"`;
  const places = { release: '7.3', headers: '/h', copy: '/c' };
  const { variables, preBuild } = readDkms(folderWith(t, { 'dkms.conf': conf }), places);
  t.equal(preBuild, 'gen.sh /h $(date)');
  t.strictSame(variables, ['A=1.2', 'B=x y', 'E=/h', 'F=/c/src']);
});

t.test('a header is made only if it has a rule, is included and is absent', async (t) => {
  const files = {
    Makefile: 'a.h b.h: gen\n\t./gen\nthere.h:\n$(obj)/own.h:\nvar.h := 1\n',
    'm.c': ['a', 'there', 'own', 'var', 'none'].map((name) => `#include "${name}.h"\n`).join(''),
    'there.h': '',
  };
  t.strictSame(headersToMake(folderWith(t, files), files, '.'), ['a.h']);
});

t.test("the options of a kernel tree's Makefile are set", async (t) => {
  const Makefile = 'obj-$(CONFIG_A) += a.o\nobj-$(CONFIG_B) += b.o\n';
  t.strictSame(layout(t, { Makefile }).variables, ['CONFIG_A=m', 'CONFIG_B=m']);
  t.strictSame(layout(t, { Makefile, 'dkms.conf': 'MAKE="make CONFIG_B=m"' }).variables, ['CONFIG_B=m']);
  t.strictSame(layout(t, { Makefile: `obj-m := c.o\n${Makefile}` }).variables, []);
});

t.test('bare C files make modules, and programs among them do not', async (t) => {
  const client = { 'client.c': 'int main(void)\n{\n}\n' };
  t.match(layout(t, { 'a.c': init, ...client }).kbuild, /^obj-m \+= a\.o\n$/m);
  t.match(layout(t, { 'a.c': init, 'b.c': init }).kbuild, /^obj-m \+= a\.o b\.o$/m);
  t.match(layout(t, { 'a.c': init, 'src/b.c': '' }).kbuild, /^obj-m \+= (\w+)\.o\n\1-y := a\.o src\/b\.o$/m);
  t.throws(() => layout(t, client), /holds no module/);
});

t.test('an interface that moved is named only on a kernel where it has', async (t) => {
  const gcc = "a.c:9:2: error: implicit declaration of function 'del_timer_sync'";
  const clang = "a.c:9:2: error: call to undeclared function 'del_timer_sync'";
  const kernel = { release: '7.3.8', source: 'v7.3.8' };
  for (const log of [gcc, clang])
    t.match(movedInterfaces(log, kernel), [/6\.15.*timer_delete_sync/, /--kernel v6\.12$/]);
  t.match(movedInterfaces(`${gcc}\n${gcc.replace('del_timer_sync', 'strlcpy')}`, kernel)[2], /--kernel v6\.6$/);
  const call = (header) =>
    `a.c:3:9: error: too few arguments to function 'dm_io'\n    3 | x\n${header}:8:5: note: declared here`;
  t.match(movedInterfaces(call('/k/include/linux/dm-io.h'), kernel), [/dm_io\(\) takes other.*--kernel v6\.18$/]);
  t.strictSame(movedInterfaces(call('own.h'), kernel), []);
  const removed = "a.c:1:1: error: variable 'driver' has initializer but incomplete type";
  t.match(movedInterfaces(removed, kernel, true), [/some types differ.*--kernel v6\.18$/]);
  t.strictSame(movedInterfaces(removed, kernel), [], 'in code that was never released, that is more likely a mistake');
  t.strictSame(movedInterfaces(gcc, { release: '6.12.30' }), []);
  const newer = 'a.c:3:9: error: macro "class_create" requires 2 arguments, but only 1 given';
  t.match(movedInterfaces(newer, { release: '6.1.0' }), [/for Linux 6\.4 or later/]);
});

t.test('the options behind a file are followed through objects and folders', async (t) => {
  const tree = {
    Kbuild: 'obj-y += drivers/\n',
    'drivers/Makefile': 'obj-$(CONFIG_OTHER) += other/\nobj-$(CONFIG_WATCHDOG)\t+= watchdog/\n',
    'drivers/watchdog/Makefile':
      'obj-$(CONFIG_CORE) += dog.o\ndog-objs += dev.o \\\n\tcore.o\ndog-$(CONFIG_GOV) += gov.o\n',
  };
  t.strictSame(
    optionsEnabling('drivers/watchdog/core.c', (path) => tree[path]),
    ['WATCHDOG', 'CORE'],
  );
  t.strictSame(
    optionsEnabling('drivers/watchdog/gov.c', (path) => tree[path]),
    ['WATCHDOG', 'CORE', 'GOV'],
  );
});
