import { dirname } from 'node:path';
import type { Agent } from '../../agent/agent.js';
import { runRequest } from '../../agent/guest-shell.js';
import { workers } from '../../agent/protocol.js';
import { EnvironmentError } from '../../base/errors.js';
import { shellJoin } from '../../base/shell-line.js';
import type { Payload } from '../plan/job.js';
import { notCopied } from '../plan/workdir.js';

/** The first id above those that people get, so that on a runner a test's user is nobody else. */
const firstId = 60_001;

const ancestorsOf = (path: string): string[] =>
  dirname(path) === '/' ? [] : [dirname(path), ...ancestorsOf(dirname(path))];

/** Adds the users that the guest lacks, lets them use sudo, and gives the workdir to the suite's user. */
export async function addAccounts(agent: Agent, { users, shell, workdir }: Payload): Promise<void> {
  const rowsOf = async (file: string): Promise<string[][]> =>
    ((await agent.readText(file)) ?? '').split('\n').map((line) => line.split(':'));
  const [passwd, groups] = await Promise.all([rowsOf('/etc/passwd'), rowsOf('/etc/group')]);
  const taken = new Set([...passwd, ...groups].map(([, , id]) => Number(id)));
  const lines = [shellJoin(['chmod', 'u+s', shell.agent])];
  for (const name of users.filter((it) => !passwd.some(([known]) => known === it))) {
    let id = firstId;
    while (taken.has(id)) id++;
    taken.add(id);
    const group = groups.find(([known]) => known === name)?.[2];
    const row = [name, 'x', `${id}`, group ?? `${id}`, '', `/home/${name}`, shell.program];
    passwd.push(row);
    lines.push(`${shellJoin(['echo', row.join(':')])} >>/etc/passwd`);
    if (group === undefined) lines.push(`echo ${name}:x:${id}: >>/etc/group`);
    lines.push(`mkdir -p /home/${name}`, `chown ${id}:${row[3]} /home/${name}`);
  }
  if (workdir !== undefined) {
    lines.push(shellJoin(['chmod', 'a+x', workdir, ...ancestorsOf(workdir)]));
    const [, , uid = '0', gid] = passwd.find(([name]) => name === shell.user) ?? [];
    const skipped = notCopied.flatMap((name) => ['-name', name, '-prune', '-o']);
    if (uid !== '0')
      lines.push(`${shellJoin(['find', workdir, ...skipped, '-print0'])} | xargs -0 chown -h ${uid}:${gid}`);
  }
  const output: Buffer[] = [];
  const onOutput = (_: number, bytes: Buffer): void => void output.push(bytes);
  const { ret } = await agent.call(workers.test, { ...runRequest(lines.join('\n'), undefined, true), onOutput });
  if (ret !== 0n)
    throw new EnvironmentError(`cannot add ${users.join(' and ')} to the guest: ${Buffer.concat(output)}`.trim());
}
