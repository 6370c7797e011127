import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { packageFile } from '../../base/package-files.js';
import { checkHost } from '../../host/checks.js';
import type { BuildContext } from '../context.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { listApplets, obtainBusybox } from './busybox.js';
import { buildProgram } from './programs.js';

/** A guest's root file system: the agent and busybox. */
export interface Initramfs {
  id: string;
  file: string;
  /** The agent's executable, which also runs on the host. */
  agent: string;
  busybox: string;
  applets: string[];
}

interface CpioEntry {
  name: string;
  mode: number;
  content?: Buffer | string;
  device?: [major: number, minor: number];
}

/** Writes a "newc" archive. Unlike cpio(1), this needs no root for a device node, and is reproducible. */
export function cpio(entries: CpioEntry[]): Buffer {
  const padded = (bytes: Buffer): Buffer => Buffer.concat([bytes], (bytes.length + 3) & ~3);
  return Buffer.concat(
    [...entries, { name: 'TRAILER!!!', mode: 0 }].flatMap(
      ({ name, mode, content = '', device = [0, 0] }: CpioEntry, index) => {
        const body = Buffer.from(content);
        const fields = [index + 1, mode, 0, 0, 1, 0, body.length, 0, 0, ...device, name.length + 1, 0];
        const header = `070701${fields.map((field) => field.toString(16).padStart(8, '0')).join('')}${name}\0`;
        return [padded(Buffer.from(header)), padded(body)];
      },
    ),
  );
}

export const hostsFile = '127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n';

function contents(agent: string, busybox: string, applets: string[]): CpioEntry[] {
  const folder = (name: string, permissions = 0o755): CpioEntry => ({ name, mode: 0o040000 | permissions });
  const link = (name: string, content: string): CpioEntry => ({ name, mode: 0o120777, content });
  return [
    ...['bin', 'dev', 'etc', 'lib', 'mnt', 'root', 'run', 'usr', 'usr/local', 'usr/local/bin'].map((name) =>
      folder(name),
    ),
    folder('tmp', 0o1777),
    { name: 'dev/console', mode: 0o020600, device: [5, 1] },
    { name: 'init', mode: 0o100755, content: readFileSync(agent) },
    { name: 'bin/busybox', mode: 0o100755, content: readFileSync(busybox) },
    { name: 'etc/passwd', mode: 0o100644, content: 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' },
    { name: 'etc/group', mode: 0o100644, content: 'root:x:0:\nnogroup:x:65534:\n' },
    { name: 'etc/hosts', mode: 0o100644, content: hostsFile },
    { name: 'etc/nsswitch.conf', mode: 0o100644, content: 'hosts: files dns\n' },
    link('bin/sudo', '../init'),
    ...['sbin', 'usr/bin', 'usr/sbin'].map((name) => link(name, '/bin')),
    ...applets.map((name) => link(`bin/${name}`, 'busybox')),
  ];
}

export async function buildInitramfs(toolchain: Toolchain, context: BuildContext): Promise<Initramfs> {
  await checkHost('guests', toolchain.arch);
  const busybox = await obtainBusybox(toolchain.arch, context);
  const agentFolder = packageFile('guest', 'agent');
  const sources = readdirSync(agentFolder).filter((name) => name.endsWith('.c'));
  const program = { name: 'agent', sources: sources.sort(), cflags: [], folder: agentFolder };
  const agent = await buildProgram(program, toolchain, context);
  const recipe = { kind: 'initramfs', label: 'the agent and busybox', inputs: [agent.id, digestFile(busybox)] };
  const { folder, facts, key, files } = await context.cache.artifact(recipe, async (draft) => {
    const applets = await listApplets(busybox, toolchain.arch);
    writeFileSync(join(draft, 'initramfs'), cpio(contents(agent.file, busybox, applets)));
    return { applets };
  });
  return {
    id: files.initramfs?.digest ?? key,
    file: join(folder, 'initramfs'),
    agent: agent.file,
    busybox,
    applets: facts.applets,
  };
}
