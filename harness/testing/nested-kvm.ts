// Runs kernrig under KVM on a host that need not have KVM: an emulated AMD processor offers it to the machine's own
// kernel. This needs a Debian host and bubblewrap. Times that are measured in there mean nothing.
import { readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { defaultArchitecture } from '../base/architecture.js';
import { packageFile } from '../base/package-files.js';
import { shellJoin } from '../base/shell-line.js';
import { cacheFolder } from '../build/cache/location.js';
import { cpio } from '../build/guest/initramfs.js';
import { openDistributionKernel } from '../build/kernel/prebuilt/distribution-kernel.js';
import { findToolchain } from '../build/toolchain/toolchain.js';
import { findBusybox } from '../host/checks.js';
import { attempt } from '../host/subprocess.js';
import { readIfThere } from '../host/whole-file.js';
import { parseKernelSource } from '../spec/project/kernel-source.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { folderWith, kernrig, withResults, writeFiles } from './cli.js';
import { debianRoot } from './debian-root.js';

const withResultsFolder = ['run', 'check', 'validate', 'bisect'];
const withGuests = [...withResultsFolder, 'shell'];

/** Adds the options after the command's name, so that they stay in front of any `--`. */
function withOptions([command, ...rest], accel, out) {
  const options = [
    ...(withGuests.includes(command) ? ['--accel', accel] : []),
    ...(withResultsFolder.includes(command) ? ['--out', out] : []),
  ];
  return [command, ...options, ...rest];
}

/** Writes the outer machine's initramfs, and returns its kernel, which is the distribution's. */
async function prepareBoot(t, folder) {
  const context = openWorkspace({}, new AbortController().signal);
  t.teardown(() => context[Symbol.asyncDispose]());
  const source = parseKernelSource('prebuilt:linux-image-amd64', '.');
  const kernel = await openDistributionKernel(source, await findToolchain(), true, context);
  const modules = await kernel.inTreeModules(['virtio_pci', '9pnet_virtio', '9p', 'overlay', 'kvm_amd']);
  const file = (name, path) => ({ name, mode: 0o100755, content: readFileSync(path) });
  const entries = [
    ...['bin', 'modules'].map((name) => ({ name, mode: 0o040755 })),
    file('init', packageFile('harness/testing/nested-kvm-init.sh')),
    file('bin/busybox', findBusybox()),
    ...modules.map((it, index) => file(`modules/${String(index).padStart(2, '0')}-${it.name}.ko`, it.file)),
    { name: 'shared', mode: 0o100644, content: folder },
  ];
  writeFileSync(join(folder, 'initramfs'), cpio(entries));
  return kernel.image;
}

/** The shell script that runs the commands in the outer machine. */
function scriptFor(commands, folder) {
  // A build would take hours in there, so a command that starts one fails at once.
  writeFiles(folder, { make: '#!/bin/sh\necho "the rehearsal did not build this" >&2\nexit 1\n' });
  const lines = commands.map(({ args, accel = 'kvm', cwd = process.cwd(), env }, index) => {
    const at = (name) => join(folder, `${index}.${name}`);
    const variables = { PATH: process.env.PATH, HOME: homedir(), KERNRIG_CACHE: cacheFolder().folder, ...env };
    const words = [
      ...['env', '-i', '-C', cwd, ...Object.entries(variables).map((pair) => pair.join('='))],
      ...[process.execPath, packageFile('bin/kernrig.js'), ...withOptions(args, accel, at('out'))],
    ];
    const [stdout, stderr, exit] = ['stdout', 'stderr', 'exit'].map((name) => shellJoin([at(name)]));
    return `${shellJoin(words)} </dev/null >${stdout} 2>${stderr}; echo $? >${exit}`;
  });
  const noMake = `install ${shellJoin([join(folder, 'make')])} /usr/bin/make`;
  return ['export PATH=/usr/bin:/bin', noMake, ...lines, 'sync', ''].join('\n');
}

/**
 * The outer kernel is told that its TSC runs at 10 GHz. Its clock and its guests' clocks then run several times slower
 * than the host's, so kernrig's usual timeouts are long enough in there.
 */
const slowClock = 'tsc_early_khz=10000000 tsc=reliable clocksource=tsc no_timer_check';

/** The outer machine has no network device, and can write only to `folder`. */
function machineArguments(image, folder) {
  const share = (tag, path, more) => [
    ...['-fsdev', `local,id=${tag},path=${path.replaceAll(',', ',,')},security_model=none,${more}`],
    ...['-device', `virtio-9p-pci,fsdev=${tag},mount_tag=${tag}`],
  ];
  return [
    ['-nodefaults', '-no-user-config', '-no-reboot', '-display', 'none', '-serial', `file:${folder}/console`],
    ['-machine', 'q35', '-accel', 'tcg', '-cpu', 'EPYC,+svm,+npt', '-smp', '2', '-m', '6G'],
    ['-kernel', image, '-initrd', join(folder, 'initramfs')],
    ['-append', `console=ttyS0 quiet panic=-1 norandmaps mitigations=off cryptomgr.notests ${slowClock}`],
    share('host', '/host', 'readonly=on,multidevs=remap'),
    share('writable', folder, 'multidevs=warn'),
  ].flat();
}

/**
 * Runs kernrig commands one after another under KVM, and returns for each what `runPaths` would. They see the host's
 * files, and share a copy of its cache. Whatever they write outside their results is lost. A command has these keys:
 *
 * - `args`, without `--accel` and `--out`, and optionally `cwd` and `env`.
 * - `accel` replaces `kvm`.
 * - `rehearsal`. Nothing is built in the outer machine, so each command first runs here under emulation. To save time,
 *   give other arguments that build the same, or false if an earlier command builds it all.
 */
export async function underNestedKvm(t, commands) {
  const folder = folderWith(t);
  for (const [index, { args, cwd, env, rehearsal = args }] of commands.entries()) {
    if (!rehearsal) continue;
    const { exitCode, stderr } = await kernrig(withOptions(rehearsal, 'tcg', join(folder, `${index}.tcg`)), {
      cwd,
      env,
    });
    if (exitCode !== 0 && exitCode !== 1) throw new Error(`the rehearsal of ${args.join(' ')} failed:\n${stderr}`);
  }
  // Under QEMU 7.2's emulation the inner guest reboots, so the outer machine gets the QEMU of Debian 13.
  const { enter } = await debianRoot(t, 'trixie', ['qemu-system-x86']);
  const [bwrap, ...mounts] = enter.toSpliced(-1, 0, '--ro-bind', '/', '/host');
  writeFileSync(join(folder, 'script'), scriptFor(commands, folder));
  const machine = machineArguments(await prepareBoot(t, folder), folder);
  const qemu = await attempt(bwrap, [...mounts, defaultArchitecture.qemu.program, ...machine]);

  const read = (name) => readIfThere(join(folder, name))?.replace(/\n$/, '');
  return Promise.all(
    commands.map(({ args }, index) => {
      const [stdout, stderr, exit] = ['stdout', 'stderr', 'exit'].map((name) => read(`${index}.${name}`));
      if (!exit) {
        const evidence = [stderr, qemu.stderr, read('console')].filter(Boolean).join('\n');
        throw new Error(`the outer machine stopped before ${args.join(' ')} ended:\n${evidence}`);
      }
      return withResults({ exitCode: Number(exit), stdout, stderr }, join(folder, `${index}.out`));
    }),
  );
}
