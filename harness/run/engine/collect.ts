import { isUtf8 } from 'node:buffer';
import { errnoName, errnos } from '../../agent/errno.js';
import { SideProcess } from '../../agent/side-process.js';
import { shellLine } from '../../base/shell-line.js';
import type { Collected } from '../../results/store/collected-files.js';
import type { Detector, Job } from '../plan/job.js';
import type { Session } from './session.js';

/** For one test. */
const [mostFiles, mostBytes] = [10_000, 256 * 2 ** 20];

function asText(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  return name.toString('latin1').replace(/[\x80-\xff]/g, (it) => `%${it.charCodeAt(0).toString(16)}`);
}

/** Links are followed here, where they can lead nowhere but to the guest's own files. Returns what was left out. */
async function collect(side: SideProcess, paths: string[], into: Collected): Promise<string[]> {
  const { stdout, stderr } = await side.run(shellLine(['find', '-L', ...paths, '-type', 'f', '-print0']));
  const leftOut = stderr ? stderr.split('\n').map((line) => line.replace(/^find: /, '')) : [];
  // A name need not be text, so it goes back as the bytes that it came as.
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

/** Between a test's last process and the unloading: fetches its files, then unmounts its disk. */
export const clearingUp: Detector = { afterSteps: clearUp };
