import { errnos } from '../../agent/errno.js';
import { workers } from '../../agent/protocol.js';
import { parseAddress } from '../../findings/frames.js';
import type { StepContext } from '../engine/action.js';
import { trackerFile } from './leaks/tracker-file.js';

// The host's side of guest/tracker/mappings.c.

const foreignUses: Record<string, string> = {
  slab: 'holds other slab objects',
  table: 'is a page table',
  free: 'is not allocated',
};

const mappers = /^(?:remap_pfn_range|vm_iomap_memory|vm_insert_pages?|vmf_insert_(?:pfn|mixed)\w*)$/;

/** Adds a finding if the test's process can reach kernel memory that is not the driver's. Without the tracker it finds none. */
export async function checkMappings({ session, worker, repetition }: StepContext): Promise<void> {
  // Other workers get their calls ahead, so their mappings may have changed by now.
  if (worker !== workers.test || repetition) return;
  if ((await session.agent.writeSetting(trackerFile, 'mappings', worker)) !== errnos.ERANGE) return;
  const listed = (await session.agent.readText(trackerFile)) ?? '';
  const [, use = '', offset, handler = ''] = /^mapping (\w+) (\d+)\n (.*)/m.exec(listed) ?? [];
  const frame = parseAddress(handler);
  session.report({
    kind: 'bad-mapping',
    title: `a mapping exposes memory that is not the driver's${frame?.module ? ` in ${frame.symbol}` : ''}`,
    text: `the page at offset ${offset} of the mapping ${foreignUses[use]}; check the length and vm_pgoff against the buffer`,
    frames: frame?.module ? [{ ...frame, exact: true, whole: true }] : [],
    calls: mappers,
    fatal: false,
  });
}
