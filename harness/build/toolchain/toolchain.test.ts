import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { architectures } from '../../base/architecture.js';
import { packageFile } from '../../base/package-files.js';
import { findBusybox } from '../../host/checks.js';
import { findProgram, packagesOf } from '../../host/tools.js';
import { readProject } from '../../spec/project/project.js';
import { parseToolchain } from '../../spec/project/toolchains.js';
import { folderWith } from '../../testing/cli.js';
import { tinyProject, tinyTree } from '../../testing/tiny-kernel.js';
import { appletsIn } from '../guest/busybox.js';
import { identifyCompiler } from './compiler.js';

t.test('toolchains are named on the command line or in kernrig.yaml', async (t) => {
  const read = (yaml) => {
    const root = folderWith(t, { 'kernrig.yaml': `toolchains:\n${yaml}`, 'ci/build': '' });
    return { root, named: readProject(join(root, 'kernrig.yaml')).toolchains };
  };
  const { root, named } = read(`
    gcc: { image: gcc:14 }
    own: { dockerfile: ci/build, compiler: clang }
    local: { compiler: ./bin/cc }`);
  for (const [name, spec] of Object.entries({
    gcc: { image: 'gcc:14', compiler: undefined },
    own: { dockerfile: join(root, 'ci/build'), compiler: 'clang' },
    local: { compiler: join(root, 'bin/cc') },
    'clang-19': { compiler: 'clang-19' },
    constructor: { compiler: 'constructor' },
    'image:localhost:5000/a/b@sha256:0f': { image: 'localhost:5000/a/b@sha256:0f' },
    'container:clang': { dockerfile: packageFile('toolchains/clang.Dockerfile') },
    [packageFile('toolchains/gcc.Dockerfile')]: { dockerfile: packageFile('toolchains/gcc.Dockerfile') },
  }))
    t.strictSame(parseToolchain(name, named), spec, name);

  for (const [yaml, message] of Object.entries({
    '  a: {}': /:2:\d+: "a" needs an "image", a "dockerfile" or a "compiler"/,
    '  a: { image: x, dockerfile: ci/build }': /"a" has both/,
    '  a: { imgae: x }': /unknown key "imgae"; did you mean "image"/,
    '  a: { image: x/../../containers }': /"image" must name an image/,
    '  a: { dockerfile: absent }': /"dockerfile" names .*absent, which does not exist/,
    '  a b: { image: x }': /"a b" is not a name for a toolchain/,
  }))
    t.throws(() => read(yaml), message, yaml);
});

t.test('a wrong toolchain or architecture is refused with the right one', async (t) => {
  const { root, start } = tinyProject(t, {
    'kernrig.yaml': 'kernel: ./linux\ntoolchains: { pinned: { image: x } }',
    'suites/a.yaml': 'tests: [{ name: a, steps: [run: "true"] }]',
  });
  const env = { DOCKER_HOST: `unix://${root}/none.sock` };
  for (const [line, stderr] of Object.entries({
    'build --arch aarch64': /--arch cannot be "aarch64"; write arm64/,
    'build --toolchain gcc:14': /for an image, write image:gcc:14/,
    'build --toolchain container:clnag': /did you mean "container:clang"/,
    'build --toolchain pined': /did you mean "pinned"/,
    'build --toolchain ci/Dockerfile': /ci\/Dockerfile, which is not a file/,
    'run --arch arm64 --accel kvm': /--arch arm64 needs the emulator/,
  }))
    t.match(await start(line.split(' '), env), { exitCode: 2, stderr }, line);
});

t.test('a compiler must build for the architecture', async (t) => {
  const { arm64, x86_64 } = architectures;
  const clang = ['Debian clang version 19.1.7 (3~deb12u1)\n', 'x86_64-pc-linux-gnu\n'];
  t.strictSame(identifyCompiler('clang', x86_64, ...clang), { description: 'clang 19.1.7', flags: [] });
  t.strictSame(identifyCompiler('clang', arm64, ...clang).flags, ['--target=aarch64-linux-gnu']);
  t.throws(() => identifyCompiler('cc', x86_64, 'cc 12.2.0', 'aarch64-linux-gnu\n'), /pass --arch arm64/);
  t.strictSame(
    ['aarch64-linux-gnu-gcc', 'aarch64-linux-gnu-addr2line', 'qemu-system-aarch64'].map((it) => packagesOf(it).apt),
    ['gcc-aarch64-linux-gnu', 'binutils-aarch64-linux-gnu', 'qemu-system-arm'],
  );
});

t.test('each architecture gets its own fragments, tools and kernel', async (t) => {
  const tools = ['gcc', 'ld', 'as'].map((name) => `bin/aarch64-linux-gnu-${name}`);
  const image =
    'Image: $(objects)\n\tmkdir -p $(O)/arch/arm64/boot $(O)/include/config\n\techo 1.2.3 > $(O)/include/config/kernel.release\n\techo $(ARCH) $(CC) $(CROSS_COMPILE) | cat - $(O)/.config | tee $(O)/vmlinux > $(O)/arch/arm64/boot/Image\n';
  const { root, build } = tinyProject(t, {
    ...Object.fromEntries(tools.map((path) => [path, '#!/bin/sh\necho aarch64-linux-gnu\n'])),
    'linux/Makefile': tinyTree.Makefile + image,
    'linux/arch/arm64/Makefile': '',
    'kernel-configs/mine.yaml': 'fragments: [all.config, net.arm64.config, x86_64.config]',
    'kernel-configs/all.config': 'CONFIG_FOR_ALL=y',
    'kernel-configs/net.arm64.config': 'CONFIG_FOR_ARM=y',
    'kernel-configs/x86_64.config': 'CONFIG_FOR_PC=y',
  });
  for (const path of tools) chmodSync(join(root, path), 0o755);
  const env = { PATH: `${root}/bin:${process.env.PATH}` };
  const options = ({ image }) => image.match(/FOR_\w+|PL011(?==)|8250(?==)/g);
  const arm = await build(['--profile', 'mine', '--arch', 'arm64'], env);
  t.match(arm, { stdout: /\/Image$/, image: /^arm64 \S+\/aarch64-linux-gnu-gcc aarch64-linux-gnu-\n/ });
  t.strictSame(options(arm), ['PL011', 'FOR_ALL', 'FOR_ARM']);
  t.strictSame(options(await build(['--profile', 'mine'], env)), ['8250', 'FOR_ALL', 'FOR_PC']);
  t.match(await build(['--profile', 'timing', '--arch', 'arm64'], env), {
    exitCode: 2,
    stderr: /x86_64_defconfig, which is for x86_64/,
  });
  t.match(await build(['--kernel', 'host', '--arch', 'arm64'], env), {
    exitCode: 2,
    stderr: /host is a kernel for this host/,
  });
});

t.test("a busybox's commands are read without running it", async (t) => {
  const busybox = findBusybox();
  t.strictSame(appletsIn(busybox), (await execa(busybox, ['--list'])).stdout.split('\n'));
  t.throws(() => appletsIn(findProgram('true')), /is not a busybox/);
});
