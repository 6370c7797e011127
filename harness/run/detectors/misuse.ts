import { basename } from 'node:path';
import type { Reply } from '../../agent/connection.js';
import type { ModuleSymbols, Report } from '../../findings/report.js';
import { locationOrError } from '../../findings/source/unplaced.js';
import type { OpenFile, Session } from '../engine/session.js';
import { characterDrivers } from './listings.js';

// Finds defects that show only in a system call's effect, and that the kernel does not report.

/** This module is loaded late, to keep `lint` fast. */
const placing = (): Promise<typeof import('../../findings/source/call-sites.js')> =>
  import('../../findings/source/call-sites.js');

/** Adds the finding for a call that wrote into its guard bytes. */
export async function reportOverrun(session: Session, verb: string, slot: number, text: string): Promise<void> {
  const path = session.openFiles.findLast((file) => file.slot === slot)?.path;
  const { likelyCall } = await placing();
  const copy = likelyCall(session.modules.symbols, /copy_to_user|^__put_user/, (site) => site.function.includes(verb));
  const title = `${verb}${path ? ` of ${path}` : ''} writes past the end of its buffer`;
  const place = await locationOrError(copy.then((site) => site?.location));
  session.report({ kind: 'overrun', title, text, frames: [], ...place, fatal: false });
}

/** Whether a path is in sysfs, where the kernel does the copying and the seeking for the module. */
export function isAttribute(path: string): boolean {
  return /^\/sys\/(?!kernel\/debug\/)/.test(path);
}

/** Adds the finding for a write to a sysfs attribute that took no byte and gave no error. */
export async function reportEmptyStore(session: Session, path: string): Promise<void> {
  if (!isAttribute(path)) return;
  const { storeFunction } = await import('../../findings/source/attributes.js');
  const place = await locationOrError(storeFunction(session.modules.symbols, basename(path)));
  const text = 'a program that writes until all is written, as echo does, never ends; return the count or an error';
  session.report({
    kind: 'endless-write',
    title: `the store of ${path} returns 0`,
    text,
    frames: [],
    ...place,
    fatal: false,
  });
}

const miscMajor = 10;

/**
 * Keeps the files whose driver is still registered. Only a major number or a misc device counts. A subsystem such as
 * input keeps its major and has file operations of its own, so its drivers may go while a node is open.
 */
async function withDriver({ agent }: Session, files: OpenFile[]): Promise<OpenFile[]> {
  if (files.length === 0) return [];
  const majors = (await characterDrivers(agent)).map(({ major }) => major);
  const registered = async ({ major = 0, minor }: OpenFile): Promise<boolean> =>
    major === miscMajor
      ? (await agent.readText(`/sys/dev/char/${major}:${minor}/dev`)) !== undefined
      : majors.includes(major);
  const answers = await Promise.all(files.map(registered));
  return files.filter((_, index) => answers[index]);
}

/** The line of the file operations that lack an owner, or else of the call that registers them. */
async function placeMissingOwner(module: ModuleSymbols): Promise<Report['location']> {
  const { callSites, sourceOf } = await placing();
  const sites = await callSites(module, /^(misc_register|cdev_add|cdev_device_add|__register_chrdev)$/);
  for (const { location } of sites) {
    const text = await sourceOf(module, location.file);
    const tables = [...text.matchAll(/\bstruct\s+file_operations\s+\w+\s*=\s*\{[^}]*/g)];
    const [table, rival] = tables.filter(([body]) => !/\bowner\b/.test(body.replace(/\/\/[^\n]*|\/\*.*?\*\//gs, '')));
    if (table && !rival) return { ...location, line: text.slice(0, table.index).split('\n').length };
  }
  return sites.length === 1 ? sites[0]?.location : undefined;
}

/** Unloads a module, and reports a finding if that removes the driver of a device that the test has open. */
export async function unloadWatchingFiles(session: Session, name: string, worker: number): Promise<Reply> {
  const devices = session.openFiles.filter(({ major }) => major);
  const before = await withDriver(session, devices);
  const reply = await session.modules.unload(name, worker);
  const after = reply.errno === 0 ? await withDriver(session, before) : before;
  const orphan = before.find((file) => !after.includes(file));
  const module = session.modules.symbols.find((it) => it.name === name);
  if (orphan && module) {
    const title = `${name} unloads while ${orphan.path} is open`;
    const text = `the next call on ${orphan.path} runs code that is gone; set ".owner = THIS_MODULE" in its file_operations`;
    const place = await locationOrError(placeMissingOwner(module));
    session.report({ kind: 'unload-while-open', title, text, frames: [], ...place, fatal: true });
  }
  return reply;
}
