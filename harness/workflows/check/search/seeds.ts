import { basename } from 'node:path';
import { isAttribute } from '../../../run/detectors/misuse.js';
import type { NetlinkFamily } from '../interfaces/network.js';
import type { ModuleNode } from '../interfaces/nodes.js';
import { ProbeFile, defaultWait as wait } from '../probes/calls.js';
import { mountCall, mountPoint } from '../probes/file-systems.js';
import { netlinkCalls } from '../probes/network.js';
import type { ProbedModule } from '../probes/probe.js';
import { accessMode } from '../probes/sequences.js';
import { argumentsFor, markerBytes, markers } from './fields.js';
import type { Call, Program } from './program.js';

// The first programs of a search. Their values are markers, which the module's comparisons then correct.

/** A test can name only a limited number of descriptors. */
export const mostNodes = 48;

const hexOf = (bytes: string | Buffer): string => Buffer.from(bytes).toString('hex');
export const seedTexts = [`${markers.number}\n`, `${markers.word}\n`, '1\n', '0\n'].map(hexOf);

/** The first calls to try on a descriptor. `requests` are ioctl numbers that are known already. */
export function callsOn(fd: string, node: string | undefined, requests: readonly number[] = []): Program[] {
  const call = (verb: string, value: object): Call => ({ verb, value: { fd, ...value }, node, fd, role: 'harsh' });
  const on = (verb: string, value: object): Call => ({ ...call(verb, {}), value: { map: 'map', ...value }, fd: 'map' });
  const [read, ioctl] = [call('read', { count: 77, wait }), call('ioctl', { wait })];
  const map = (pages: number): Call => call('mmap', { length: pages * 4096, offset: 0, as: 'map', wait });
  const touches = [on('touch', { offset: 0, wait }), on('touch', { offset: 4096, hex: '01', wait })];
  const long = call('write', { hex: hexOf('A'.repeat(300)), wait });
  return [
    [read],
    ...[...seedTexts, hexOf(markerBytes(61))].map((hex) => [call('write', { hex, wait }), read]),
    [long, call('read', { count: 3, offset: 0, wait })],
    [call('lseek', { offset: markers.number, whence: 'set' }), read],
    [call('lseek', { offset: 5, whence: 'end' }), call('lseek', { offset: 5, whence: 'cur' }), read],
    [call('poll', { events: ['in', 'out'], wait: '0ms' })],
    ...[markers.request, ...requests].flatMap((request) => argumentsFor(ioctl, request).map((it) => [it])),
    ...[1, 3].map((pages) => [map(pages), ...touches, on('munmap', { offset: 0, length: 4096 })]),
    [map(1), ...touches, { verb: 'fork', value: {}, node, needs: ['map'], role: 'harsh' }],
  ];
}

function nodeSeeds(node: ModuleNode, suffix: string, requests: readonly number[]): Program[] {
  const open = new ProbeFile(node, suffix).open(accessMode(node), 'nonblock') as Call;
  const isPlain = isAttribute(node.path) || node.port !== undefined;
  const wanted = ({ verb }: Call): boolean => !isPlain || verb === 'read' || (verb === 'write' && node.writable);
  const programs = callsOn(`${open.value.as}`, node.path, node.own || node.type !== 'device' ? [] : requests);
  return programs.filter((calls) => calls.every(wanted)).map((calls) => [open, ...calls]);
}

function fileSystemSeeds(type: string, source: string): Program[] {
  const mount = (value: object): Call => ({ ...mountCall(type, { source, ...value }), role: 'harsh' }) as Call;
  const open = new ProbeFile({ path: `${mountPoint}/file` }).open('rdwr', 'creat') as Call;
  const options = [markers.word, `${markers.word}=${markers.number}`].map((text) => [mount({ options: text })]);
  const uses = callsOn('file', open.node).map((calls) => [mount({}), open, ...calls]);
  return [[mount({})], [mount({ source: markers.word })], ...options, ...uses];
}

const netlinkSeeds = (family: NetlinkFamily): Program[] => netlinkCalls(family).map((call) => [call as Call]);

export function seedsOf({ nodes, fileSystems, families, ports }: ProbedModule, requests: readonly number[]): Program[] {
  const used = [...nodes, ...ports].slice(0, mostNodes);
  const names = used.map(({ path }) => basename(path));
  const suffixOf = (index: number): string => (names.indexOf(names[index] as string) < index ? `-${index}` : '');
  return [
    ...used.flatMap((node, index) => nodeSeeds(node, suffixOf(index), requests)),
    ...fileSystems.flatMap(({ type, source }) => fileSystemSeeds(type, source)),
    ...families.flatMap(netlinkSeeds),
  ];
}
