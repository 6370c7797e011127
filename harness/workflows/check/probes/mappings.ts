import type { ModuleNode } from '../interfaces/nodes.js';
import { type ProbeCall, ProbeFile, defaultWait as wait } from './calls.js';
import { type ProbeKind, probe } from './probe.js';
import { accessMode } from './sequences.js';

const page = 4096;

function mappingCalls(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node);
  const open = file.open(accessMode(node), 'nonblock');
  const prot = node.writable ? undefined : ['read'];
  const on = (verb: string, value: object): ProbeCall => ({
    verb,
    value: { ...value },
    node: node.path,
    fd: 'map',
    role: 'harsh',
  });
  const map = (pages: number, more?: object): ProbeCall => ({
    ...on('mmap', { fd: file.fd, length: pages * page, prot, ...more, as: 'map', wait }),
    fd: file.fd,
  });
  const unmap = (more?: object): ProbeCall => ({ ...on('munmap', { map: 'map', ...more }), role: undefined });
  const touches = (pages: number): ProbeCall[] =>
    [...new Set([0, 1, 2, pages / 2, pages - 1].filter((it) => Number.isInteger(it) && it < pages))].flatMap((at) => [
      on('touch', { map: 'map', offset: at * page, wait }),
      on('touch', { map: 'map', offset: at * page + page - 1, hex: '01', wait }),
    ]);
  // A driver may take only the exact size of its buffer, and the larger sizes reach past the end of most.
  const sizes = [1, 2, 4, 5, 16, 17, 256, 1025].flatMap((pages) => [map(pages), ...touches(pages), unmap()]);
  const offsets = [1, 5, 17, 257, 1025, 2 ** 20].map((pages) => ({ offset: pages * page }));
  const variants = [...offsets, { private: true }].flatMap((more) => [map(1, more), ...touches(1), unmap()]);
  const lives = [1, 4].flatMap((pages) => [
    ...[{ ...open }, map(pages), ...touches(1), on('fork', {}), file.close(), ...touches(pages)],
    ...[unmap({ offset: page, length: page }), unmap({ length: page }), ...touches(pages), unmap()],
  ]);
  return [open, ...sizes, ...variants, file.close(), ...lives];
}

/** Maps each node that can be mapped, touches it inside and past its end, forks, closes first and unmaps in parts. */
export const mappingProbes: ProbeKind = {
  stage: 1,
  bars: true,
  covers: true,
  probes(module) {
    const handlers = module.source.match(/(?<=\.(?:proc_)?mmap\w*\s*=\s*&?)\w+/g) ?? [];
    const hasHandler = handlers.some((name) => module.symbols.has(name));
    const nodes = module.nodes.filter(({ type, path, block }) =>
      type === 'device'
        ? !block
        : /^\/(proc|sys\/kernel\/debug)\//.test(path) || /\bbin_attribute\b/.test(module.source),
    );
    return (hasHandler ? nodes : [])
      .slice(0, 8)
      .map((node) => probe(`map ${node.path}`, module, [node], mappingCalls(node)));
  },
};
