import { givenName, namesUsedBy, type ProbeCall } from '../probes/calls.js';

/** A call of a generated program. Its value can be stored as JSON, and its bytes are always under `hex`. */
export interface Call extends ProbeCall {
  value: Record<string, unknown>;
}

/** A short sequence of calls. `completed` adds the calls that close what it leaves open. */
export type Program = Call[];

const longestProgram = 48;

export const changed = (call: Call, value: object): Call => ({ ...call, value: { ...call.value, ...value } });

/** The call that undoes what `call` opens, maps or mounts. */
export function undoing(call: Call): Call | undefined {
  const [{ verb, node, value }, name] = [call, givenName(call)];
  if (verb === 'mount') return value.remount ? undefined : { verb: 'umount', value: { path: value.path }, node };
  if (name === undefined) return undefined;
  return verb === 'mmap'
    ? { verb: 'munmap', value: { map: name }, node, fd: name }
    : { verb: 'close', value: { fd: name }, node, fd: name };
}

/** Drops the calls that use a name which is not open, or open one that is. Also returns what is left to undo. */
function walk(program: Program): { valid: Program; open: Call[] } {
  const open = new Map<unknown, Call>();
  const valid = program.slice(0, longestProgram).filter((call) => {
    const { verb, value, fd } = call;
    const undo = undoing(call);
    const key = undo && (undo.fd ?? undo.value.path);
    if (!namesUsedBy(call).every((name) => open.has(name)) || (open.has(key) && verb !== 'ioctl')) return false;
    if (verb === 'umount') return open.delete(value.path);
    if (verb === 'close' || (verb === 'munmap' && value.length === undefined)) open.delete(fd);
    if (undo) open.set(key, undo);
    return true;
  });
  return { valid, open: [...open.values()].reverse() };
}

export const normalized = (program: Program): Program => walk(program).valid;

export const leftOpen = (program: Program): Call[] => walk(program).open;

export const completed = (program: Program): Program => [...program, ...leftOpen(program)];

/** A call of a program, after the earlier calls that give it its descriptors, mappings and handles. */
export function withOpens(program: Program, index: number): Program {
  const chosen = [program[index] as Call];
  const needed = new Set(namesUsedBy(chosen[0] as Call));
  for (const call of program.slice(0, index).reverse()) {
    const isMountFor =
      call.verb === 'mount' && chosen.some(({ value }) => `${value.path}`.startsWith(`${call.value.path}/`));
    if (!needed.delete(givenName(call) as string) && !isMountFor) continue;
    chosen.unshift(call);
    for (const name of namesUsedBy(call)) needed.add(name);
  }
  return chosen;
}

/** The same calls on a second descriptor of each node, or with another name for each mapping and handle. */
export function renamed(program: Program, suffix: string): Program {
  const rename = (name: unknown): string => `${name}`.replace(/(\+\w)?$/, `+${suffix}`);
  const inValue = (value: unknown): unknown =>
    typeof value !== 'object' || Array.isArray(value)
      ? value
      : Object.fromEntries(
          Object.entries(value as object).map(([key, inner]) => [
            key,
            ['fd', 'as', 'map', 'from'].includes(key) && inner !== undefined ? rename(inner) : inValue(inner),
          ]),
        );
  return program.map((call) => ({
    ...call,
    value: inValue(call.value) as Call['value'],
    fd: call.fd && rename(call.fd),
    needs: call.needs?.map(rename),
  }));
}

/** A call as a person would write it: text as text, a run of one byte as a count, and no zeroes at a buffer's end. */
export function readable(call: Call): Call {
  const { hex, ...rest } = call.value;
  if (typeof hex !== 'string') return call;
  const text = Buffer.from(hex, 'hex').toString('latin1');
  if (call.verb === 'ioctl')
    return { ...call, value: { ...rest, hex: hex.replace(/(00)+$/, '') || undefined, size: text.length } };
  if (call.verb === 'write' && /^(.)\1{16,}$/s.test(text))
    return readable({ ...call, value: { ...rest, hex: hex.slice(0, 2), count: text.length } });
  return /^[\n -~]*$/.test(text) ? { ...call, value: { ...rest, data: text } } : call;
}

/** The calls that run some programs one after another. Each is a new object, since a probe tells its calls apart by identity. */
export const callsOf = (programs: readonly Program[]): Call[] =>
  programs.flatMap(completed).map((call) => ({ ...readable(call) }));
