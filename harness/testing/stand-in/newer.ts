import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { shellJoin } from '../../base/shell-line.js';
import { folderWith, writeFiles } from '../cli.js';
import { debianRoot } from '../debian-root.js';
import { startStandIn } from './stand-in.js';

const packages = ['openssh-client', 'openssh-server', 'kexec-tools', 'kmod', 'iproute2', 'mount', 'sudo'];

/** QEMU emulates x2APIC from version 9 on. */
const x2apic = ['-cpu', 'qemu64,+x2apic', '-device', 'intel-iommu,intremap=on,eim=on'];

/**
 * Starts a stand-in with the programs of a suite such as `sid`. Like most servers, it runs in x2APIC mode. In `env`, the
 * host's ssh is that suite's too.
 */
export async function startNewerStandIn(t, suite) {
  const { root, enter } = await debianRoot(t, suite, packages);
  const bin = folderWith(t);
  for (const name of ['ssh', 'ssh-keygen']) {
    writeFiles(bin, { [name]: `#!/bin/sh\nexec ${shellJoin([...enter, name])} "$@"\n` });
    chmodSync(join(bin, name), 0o755);
  }
  const trixie = await debianRoot(t, 'trixie', ['qemu-system-x86']);
  const qemu = [...trixie.enter, 'qemu-system-x86_64', ...x2apic];
  const standIn = await startStandIn(t, folderWith(t), { newer: root, qemu });
  return { standIn, env: { PATH: `${bin}:${process.env.PATH}` } };
}
