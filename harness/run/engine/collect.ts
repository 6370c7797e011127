import { isUtf8 } from 'node:buffer';
import { errnoName, errnos } from '../../agent/errno.js';
import { workers } from '../../agent/protocol.js';
import { SideProcess } from '../../agent/side-process.js';
import { unmountCall } from '../../agent/syscall.js';
import { shellJoin } from '../../base/shell-line.js';
import type { CollectedFiles } from '../../results/store/collected-files.js';
import type { Detector, Job } from '../plan/job.js';
import type { Session } from './session.js';

/** The limits for one test. */
const [mostFiles, mostBytes] = [10_000, 256 * 2 ** 20];

function asText(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  return name.toString('latin1').replace(/[\x80-\xff]/g, (it) => `%${it.charCodeAt(0).toString(16)}`);
}

/**
 * Copies files from the guest, and returns what was left out and why. Links are followed in the guest, where they
 * cannot reach the host's files.
 */
async function collect(side: SideProcess, paths: string[], into: CollectedFiles): Promise<string[]> {
  const { stdout, stderr } = await side.run(shellJoin(['find', '-L', ...paths, '-type', 'f', '-print0']));
  const leftOut = stderr ? stderr.split('\n').map((line) => line.replace(/^find: /, '')) : [];
  // A file name may not be valid UTF-8, so it goes back to the guest as the same bytes.
  const names = [...new Set(stdout.toString('latin1').split('\0').slice(0, -1))].sort();
  if (names.length > mostFiles) leftOut.push(`${names.length - mostFiles} files past the limit of 10,000`);
  const wanted = names.slice(0, mostFiles).map((name) => Buffer.from(name, 'latin1'));
  into.clear();
  await side.readFiles(wanted, mostBytes, (index, content) => {
    const path = asText(wanted[index] as Buffer);
    if (typeof content !== 'number') into.set(path, content);
    else if (content === errnos.EFBIG) leftOut.push(`${path}: past the limit of 256 MiB for a test`);
    else leftOut.push(`${path}: ${errnoName(content)}`);
  });
  return leftOut;
}

async function clearUp({ agent, notes }: Session, { devices, test, collected }: Job): Promise<string | undefined> {
  const paths = collected ? test.collect : [];
  if (!paths?.length && !devices.some(({ release }) => release)) return undefined;
  const side = await SideProcess.start(agent);
  if (collected && paths?.length)
    for (const why of (await collect(side, paths, collected)).slice(0, 10)) notes.push(`not collected: ${why}`);
  let failed: string | undefined;
  for (const device of devices) failed ??= await device.release?.(side);
  await agent.reset();
  return failed;
}

/** Collects a test's files and releases its devices and mounts, after its last process has ended and before the unload. */
export const collectAndRelease: Detector = {
  async afterSteps(session, job) {
    const failed = await clearUp(session, job);
    // A mount that is still busy shows when its module cannot be unloaded.
    for (const path of session.mounts.toReversed()) await session.agent.call(workers.admin, unmountCall(path));
    return failed;
  },
};
