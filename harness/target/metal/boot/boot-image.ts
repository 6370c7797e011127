import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { digestFile } from '../../../base/digest.js';
import { EnvironmentError, UsageError } from '../../../base/errors.js';
import { shellJoin } from '../../../base/shell-line.js';
import type { Kernel } from '../../../build/kernel/kernel.js';
import { capture } from '../../../host/subprocess.js';
import type { Lease } from '../ssh/lease.js';
import type { RunnerFacts } from '../ssh/runner-facts.js';
import { bannerFor } from '../ssh/runner-state.js';
import { inSeconds, linesOf, script, withVariables } from '../ssh/scripts.js';

/** An initramfs that has been prepared on a runner for one boot. */
export interface BootImage {
  /** The public name of this boot, which its sshd shows in its banner. */
  tag: string;
  /** The ssh settings that reach this boot, and accept no other. */
  settings: string[];
  /** The names of the network card and of its driver on the runner's own kernel. */
  card: string;
  driver: string;
  /** The version of the runner's OpenSSH, such as 10.4. */
  openssh: string;
}

/** Converts routes to arguments for `ip route add`. The route to a gateway comes before the routes through it. */
export function replayableRoutes(shown: string[]): string[] {
  const routes = shown.flatMap((line) => {
    const [, destination, gateway] = /^(default|[\da-f.:/]+)(?: via ([\da-f.:]+))?(?: |$)/.exec(line) ?? [];
    return destination === undefined ? [] : [{ destination, gateway }];
  });
  const via = routes.flatMap(({ destination, gateway }) => {
    const everywhere = gateway?.includes(':') ? '::/0' : '0.0.0.0/0';
    return gateway ? `${destination === 'default' ? everywhere : destination} via ${gateway}` : [];
  });
  // A gateway outside the card's subnet is still directly on the link.
  const direct = routes.map(({ destination, gateway }) => gateway ?? destination);
  return [...new Set([...direct, ...via])];
}

async function describeNetwork(
  lease: Lease,
  { address }: RunnerFacts,
  signal: AbortSignal,
): Promise<{ network: Record<string, string>; drivers: string[] }> {
  const answer = await lease.run('read the network', withVariables({ address }, script('network')), signal);
  const facts = Object.fromEntries(
    ['card', 'mac', 'mtu', 'port', 'bus', 'driver'].map((name) => [name, linesOf(answer, name)[0] ?? '']),
  );
  if (!facts.mac) {
    throw new EnvironmentError(
      `ssh reaches the runner ${lease.link.spec.name} at ${address} on ${facts.card || 'an unknown interface'}, which ` +
        'is no network card; a kernel under test cannot take over a bridge, a bond, a VLAN or a tunnel',
    );
  }
  const routes = replayableRoutes(linesOf(answer, 'route')).join('\n');
  const network = { ...facts, addresses: linesOf(answer, 'address').join(' '), routes };
  return { network, drivers: linesOf(answer, 'module') };
}

/** Sends those of the card's drivers that a kernel has as modules. Returns their paths on the runner, in load order. */
async function sendDrivers(lease: Lease, kernel: Kernel, drivers: string[], signal: AbortSignal): Promise<string[]> {
  const paths = new Set<string>();
  for (const driver of drivers) {
    // A driver that is built in may have no module's name. If the card has none at all, init says so.
    const modules = await kernel.inTreeModules([driver]).catch((error: unknown) => {
      if (error instanceof UsageError) return [];
      throw error;
    });
    for (const { file } of modules) paths.add(await lease.send({ id: digestFile(file), file }, signal));
  }
  return [...paths];
}

async function makeKey(file: string, signal: AbortSignal): Promise<{ secret: string; known: string }> {
  await capture('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', file], { signal });
  return { secret: readFileSync(file, 'utf8'), known: readFileSync(`${file}.pub`, 'utf8') };
}

function sshdConfig(port: string, tag: string): string {
  return `Port ${port}
HostKey /kernrig/host-key
AuthorizedKeysFile /kernrig/authorized-key
AuthenticationMethods publickey
PermitRootLogin yes
DisableForwarding yes
StrictModes no
PidFile none
VersionAddendum ${bannerFor(tag)}
`;
}

/**
 * Creates keys for one boot in `folder`, and builds an initramfs on the runner with the runner's network and sshd.
 * Without a `kernel`, the initramfs has no drivers and serves only as a check.
 */
export async function packBootImage(
  lease: Lease,
  own: RunnerFacts,
  folder: string,
  signal: AbortSignal,
  kernel?: Kernel,
): Promise<BootImage> {
  const { timeout, watchdog } = lease.link.spec;
  const { network, drivers } = await describeNetwork(lease, own, signal);
  const modules = kernel ? await sendDrivers(lease, kernel, drivers, signal) : [];
  const tag = randomBytes(8).toString('hex');
  const [identity, knownHosts] = [`${folder}/${tag}-client`, `${folder}/${tag}-known`];
  const [client, host] = await Promise.all([makeKey(identity, signal), makeKey(`${folder}/${tag}-host`, signal)]);
  writeFileSync(knownHosts, `kernrig-boot ${host.known}`);

  // The login name stays the same, so that the user's ssh config still applies, but here it has uid 0.
  const roots = [...new Set(['root', own.user])].map((name) => `${name}:x:0:0::/:/bin/sh\n`).join('');
  const files = {
    'kernrig/init': script('init'),
    'kernrig/settings': withVariables({ ...network, patience: inSeconds(timeout), watchdog: watchdog ? 'yes' : '' }),
    'kernrig/sshd_config': sshdConfig(own.port, tag),
    'kernrig/host-key': host.secret,
    'kernrig/authorized-key': client.known,
    'etc/passwd': `${roots}sshd:x:100:65534::/:/bin/false\nnobody:x:65534:65534::/:/bin/false\n`,
    'etc/group': 'root:x:0:\nnogroup:x:65534:\n',
    'etc/nsswitch.conf': 'passwd: files\ngroup: files\n',
  };
  const writes = Object.entries(files).map(([path, text]) => `printf %s ${shellJoin([text])} >${path}`);
  const copies = modules.map((path, index) => `cp ${path} kernrig/modules/${`${index}`.padStart(2, '0')}.ko`);
  const start = 'umask 022; rm -rf $work/boot; mkdir -p $work/boot/kernrig/modules $work/boot/etc; cd $work/boot';
  // The keys go through stdin, since any user of the runner can read a process's arguments.
  const lines = [start, ...writes, ...copies, script('pack')];
  const [openssh = ''] = linesOf(
    await lease.run('pack its sshd', 'eval "$(cat)"', signal, lines.join('\n')),
    'openssh',
  );

  const settings = [
    ...[`IdentityFile=${identity}`, 'IdentitiesOnly=yes', 'IdentityAgent=none', 'PubkeyAuthentication=yes'],
    ...['PreferredAuthentications=publickey', 'PubkeyAcceptedKeyTypes=ssh-ed25519', 'HostKeyAlgorithms=ssh-ed25519'],
    ...[`UserKnownHostsFile=${knownHosts}`, 'GlobalKnownHostsFile=/dev/null', 'HostKeyAlias=kernrig-boot'],
    ...['StrictHostKeyChecking=yes', 'CheckHostIP=no', 'UpdateHostKeys=no', 'VerifyHostKeyDNS=no'],
  ];
  return { tag, settings, card: network.card ?? '', driver: network.driver ?? '', openssh };
}
