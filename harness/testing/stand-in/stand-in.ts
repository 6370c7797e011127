import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { digestFile } from '../../base/digest.js';
import { packageFile } from '../../base/package-files.js';
import { Cache } from '../../build/cache/cache.js';
import { cacheFolder } from '../../build/cache/location.js';
import { streamProgress } from '../../host/progress.js';
import { attempt, capture, spawnTethered } from '../../host/subprocess.js';
import { osRelease } from '../../host/tools.js';
import { Qmp } from '../../target/qemu/qmp.js';

const scriptOf = (name) => packageFile('harness/testing/stand-in', name);

/** The drivers for the stand-in's network card and watchdog. The default config has neither. */
export const standInOptions = ['CONFIG_VMXNET3=y', 'CONFIG_I6300ESB_WDT=y'];

/** These arguments speed up emulation. With address randomisation, QEMU translates a program anew at every start. */
export const standInCmdline = 'norandmaps mitigations=off tsc=reliable no_timer_check cryptomgr.notests';

/** Returns the folder with the stand-in's disk. The first call needs root, debootstrap and a few minutes. */
async function standInImage(cache, newer) {
  const [debian, disk] = [scriptOf('debian.sh'), scriptOf('disk.sh')];
  const inputs = [digestFile(debian), osRelease('VERSION_CODENAME')];
  const root = await cache.artifact({ kind: 'debian', label: 'Debian for the stand-in', inputs }, async (draft) => {
    await capture('sh', [debian, draft]);
    return {};
  });
  const recipe = { kind: 'stand-in', label: 'the disk of the stand-in', inputs: [root.key, digestFile(disk), newer] };
  const image = await cache.artifact(recipe, async (draft) => {
    await capture('sh', [disk, join(root.folder, 'root.tar'), draft, ...(newer ? [newer] : [])]);
    return {};
  });
  return image.folder;
}

function standInAt(folder, qmp) {
  const ssh = (line) => attempt('ssh', ['-F', join(folder, 'ssh_config'), '-o', 'ConnectTimeout=20', 'stand-in', line]);
  /** Runs a shell command on the stand-in, and retries until ssh connects. */
  async function run(line) {
    for (;;) {
      const { exitCode, stdout, stderr } = await ssh(line);
      if (exitCode === 0) return stdout;
      if (exitCode !== 255) throw new Error(`${line} failed on the stand-in: ${stderr}`);
      await setTimeout(1000);
    }
  }
  return {
    folder,
    run,
    boot: async () => (await run('cat /proc/sys/kernel/random/boot_id')).trim(),
    console: () => readFileSync(join(folder, 'console.log'), 'latin1'),
    cable: (plugged) => qmp.execute('set_link', { name: 'net', up: plugged }),
    /** Returns the stand-in's entry for `runners`. */
    runner: (more) => ({
      host: 'stand-in',
      ssh: ['-F', join(folder, 'ssh_config')],
      console: `tail -n 0 -s 0.2 -f ${folder}/console.log`,
      reset: `printf 'system_reset\\nset_link net on\\n' >${folder}/monitor.in`,
      ...more,
    }),
  };
}

/**
 * Starts a stand-in for a bare-metal runner: Debian in QEMU, with sshd on a loopback port and no other network. Disk
 * writes are discarded.
 *
 * - `newer` is the root of another Debian suite, whose programs it then has.
 * - `qemu` is the command that starts QEMU, with any further hardware.
 * - `kernel` replaces Debian's kernel, and `systemd` boots with systemd as init.
 */
export async function startStandIn(t, folder, { newer, qemu: command = ['qemu-system-x86_64'], kernel, systemd } = {}) {
  const cache = new Cache(cacheFolder().folder, streamProgress(process.stderr), new AbortController().signal);
  const image = await standInImage(cache, newer);
  await capture('mkfifo', ['monitor.in', 'monitor.out'], { cwd: folder });
  const cmdline = [
    'root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet preempt=full watchdog.stop_on_reboot=0',
    standInCmdline,
    systemd ? '' : 'init=/usr/local/sbin/quick-init',
  ];
  const args = [
    // TCG gets one thread. With one per CPU, a CPU spins while it waits for another that a busy host has not run.
    ['-machine', 'q35', '-accel', 'tcg,thread=single', '-smp', '2', '-m', '768M'],
    ['-nodefaults', '-no-user-config', '-display', 'none', '-device', 'i6300esb'],
    ['-kernel', kernel ?? join(image, 'vmlinuz'), '-append', cmdline.join(' ')],
    ['-drive', `id=disk,if=none,format=raw,snapshot=on,file=${join(image, 'disk')}`],
    ['-device', 'nvme,drive=disk,serial=0', '-device', 'vmxnet3,netdev=net,romfile='],
    ['-netdev', 'user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:0-:22'],
    ['-serial', 'file:console.log', '-monitor', 'pipe:monitor'],
    ['-chardev', 'socket,id=qmp,fd=4', '-qmp', 'chardev:qmp'],
  ];
  const qemu = spawnTethered(command[0], [...command.slice(1), ...args.flat()], { cwd: folder, descriptors: ['pipe'] });
  const complaints = text(qemu.stderr);
  t.teardown(async () => {
    qemu.kill();
    await qemu.exited;
    cache[Symbol.dispose]();
  });
  const qmp = new Qmp(qemu.sockets[0]);
  const asked = qmp.execute('human-monitor-command', { 'command-line': 'info usernet' });
  const network = await Promise.race([asked, complaints]);
  const port = /HOST_FORWARD\] +\d+ +127\.0\.0\.1 +(\d+)/.exec(network)?.[1];
  if (!port) throw new Error(`the stand-in did not start: ${network}`);

  copyFileSync(join(image, 'key'), join(folder, 'key'));
  writeFileSync(join(folder, 'known_hosts'), `stand-in ${readFileSync(join(image, 'host-key.pub'))}`);
  const settings = [
    'HostName 127.0.0.1',
    `Port ${port}`,
    'User root',
    `IdentityFile ${folder}/key`,
    'IdentitiesOnly yes',
    'HostKeyAlias stand-in',
    `UserKnownHostsFile ${folder}/known_hosts`,
    // The default key exchange takes a second under emulation.
    'KexAlgorithms curve25519-sha256',
    'BatchMode yes',
  ];
  writeFileSync(join(folder, 'ssh_config'), `Host stand-in\n${settings.join('\n')}\n`);
  const standIn = standInAt(folder, qmp);
  await standIn.boot();
  return standIn;
}
