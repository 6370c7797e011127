import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { binutilFor } from '../../host/elf.js';
import type { Frame } from '../../results/finding.js';
import { BinutilError } from './unplaced.js';

/** A function or a variable in an ELF file. In a module, `value` counts from the start of its section. */
interface CodeSymbol {
  name: string;
  section: string;
  value: bigint;
  size: number;
}

export interface SymbolTable {
  /** The symbols that a module imports from the kernel or from other modules. */
  imports: Set<string>;
  /** Static functions of different files may share a name. */
  functions: Map<string, CodeSymbol[]>;
  /** A module's variables in .data and .bss. */
  variables: CodeSymbol[];
  /** The sections that hold code. */
  sections: Map<string, { address: bigint; size: bigint }>;
}

export type SourcePlace = Partial<Pick<Frame, 'function' | 'file' | 'line'>>;

const options = { env: { LC_ALL: 'C' }, stdin: 'ignore', reject: false, timeout: 120_000 } as const;
const tables = new Map<string, Promise<SymbolTable>>();
const cachedTables = 16;

/** Runs a tool on a file. Throws a `BinutilError` if the tool fails, as do all the functions in this file. */
async function runTool(tool: string, file: string, args: string[]): Promise<{ stdout: string; stderr: string }> {
  // Most runs have no finding, and execa is slow to load.
  const { execa } = await import('execa');
  const { failed, stdout = '', stderr = '', code, signal, exitCode } = await execa(tool, args, options);
  if (!failed) return { stdout, stderr };
  const how = code === 'ENOENT' ? 'it is not installed' : (code ?? signal ?? `exit ${exitCode}`);
  throw new BinutilError(`${tool} failed on ${basename(file)}: ${stderr.split('\n')[0] || how}`);
}

export async function readSymbolTable(file: string): Promise<SymbolTable> {
  const identity = await stat(file).catch(() => undefined);
  const key = `${file}:${identity?.ino}:${identity?.ctimeMs}`;
  const table = tables.get(key) ?? loadSymbolTable(file);
  tables.delete(key);
  tables.set(key, table);
  for (const oldest of [...tables.keys()].slice(0, -cachedTables)) tables.delete(oldest);
  // Do not cache a failure, since the host may only have been short of a resource.
  table.catch(() => tables.delete(key));
  return table;
}

async function loadSymbolTable(file: string): Promise<SymbolTable> {
  const { stdout } = await runTool('readelf', file, ['--wide', '--sections', '--syms', file]);
  const imports = new Set([...stdout.matchAll(/ UND (\S+)$/gm)].map(([, name = '']) => name));
  const table: SymbolTable = { imports, functions: new Map(), variables: [], sections: new Map() };
  const names = new Map<string, string>();
  const sectionRow = /^ +\[ *(\d+)\] (\S+) +PROGBITS +([0-9a-f]+) [0-9a-f]+ ([0-9a-f]+) [0-9a-f]+ +\w*X/gm;
  for (const [, number = '', name = '', address, size] of stdout.matchAll(sectionRow)) {
    names.set(number, name);
    table.sections.set(name, { address: BigInt(`0x${address}`), size: BigInt(`0x${size}`) });
  }
  const symbolRow = /^ *\d+: ([0-9a-f]+) +(\w+) (?:FUNC|NOTYPE) +\w+ +\w+ +(\d+) (\S+)$/gm;
  for (const [, value, size, number = '', name = ''] of stdout.matchAll(symbolRow)) {
    const section = names.get(number);
    if (!section) continue;
    const symbol = { name, section, value: BigInt(`0x${value}`), size: Number(size) };
    table.functions.set(name, [...(table.functions.get(name) ?? []), symbol]);
  }
  // Only a module has imports. A kernel's variables are many, and are not needed.
  for (const [, number, section = ''] of imports.size > 0 ? stdout.matchAll(/^ +\[ *(\d+)\] (\.data|\.bss) /gm) : []) {
    const row = new RegExp(`^ *\\d+: ([0-9a-f]+) +(\\w+) OBJECT +\\w+ +\\w+ +${number} (\\S+)$`, 'gm');
    for (const [, value, size, name = ''] of stdout.matchAll(row))
      table.variables.push({ name, section, value: BigInt(`0x${value}`), size: Number(size) });
  }
  return table;
}

/**
 * Resolves each address to its source lines, one for each inlined call, innermost first. If `section` is given, the
 * addresses are offsets into it. An address that cannot be resolved gets an empty list.
 */
export async function resolveAddresses(file: string, addresses: bigint[], section?: string): Promise<SourcePlace[][]> {
  const flags = ['--addresses', '--functions', '--inlines', '--exe', file, ...(section ? ['--section', section] : [])];
  const tool = binutilFor(file, 'addr2line');
  const { stdout, stderr } = await runTool(tool, file, [...flags, ...addresses.map((it) => `0x${it.toString(16)}`)]);
  // addr2line exits with 0 even if it cannot read the debug information.
  if (stderr !== '' && !/:[1-9]\d*\b/.test(stdout))
    throw new BinutilError(`${tool} failed on ${basename(file)}: ${stderr.split('\n')[0]}`);
  const answers = stdout.split(/^0x[0-9a-f]+\n/m).slice(1);
  return addresses.map((_, index) =>
    [...(answers[index] ?? '').matchAll(/^(.+)\n(.*):(\d+|\?)(?: \(discriminator \d+\))?$/gm)].map(
      ([, name, path, line]) => ({
        ...(name !== '??' && { function: name }),
        ...(Number(line) > 0 && path !== '??' && { file: path, line: Number(line) }),
      }),
    ),
  );
}

/** The bytes of a module's .rodata sections. */
export async function readConstants(file: string): Promise<Buffer> {
  const [{ stdout }, bytes] = await Promise.all([
    runTool('readelf', file, ['--wide', '--sections', file]),
    readFile(file),
  ]);
  const rows = [...stdout.matchAll(/\] \.rodata\S* +PROGBITS +\w+ (\w+) (\w+)/g)];
  const places = rows.map((row) => row.slice(1).map((digits) => Number.parseInt(digits, 16)));
  return Buffer.concat(places.map(([start = 0, size = 0]) => bytes.subarray(start, start + 4 * Math.ceil(size / 4))));
}

/** A call from a module's code to a function of the kernel or of another module. */
interface ExternalCall {
  callee: string;
  section: string;
  /** The offset that the call returns to. */
  returnsTo: bigint;
}

/** With `own`, calls of the module's own global functions count too. */
export async function findCalls(file: string, callee: string | RegExp, { own = false } = {}): Promise<ExternalCall[]> {
  const table = await readSymbolTable(file);
  const sections = [...table.sections.keys()];
  const isCallee = (name: string): boolean =>
    typeof callee === 'string' ? name === callee : callee.test(name) && (own || !table.functions.has(name));
  if (sections.length === 0) return [];
  const only = sections.map((name) => `--section=${name}`);
  const { stdout } = await runTool(binutilFor(file, 'objdump'), file, ['--reloc', ...only, file]);
  return stdout.split('RELOCATION RECORDS FOR [').flatMap((part) =>
    // The relocation is the call's last four bytes on x86, and the whole instruction on arm64.
    [...part.matchAll(/^([0-9a-f]+) R_\w+(?:PLT32|PC32|CALL26) +([\w.]+)/gm)]
      .filter(([, , name = '']) => isCallee(name))
      .map((row) => ({
        callee: row[2] ?? '',
        section: part.slice(0, part.indexOf(']')),
        returnsTo: BigInt(`0x${row[1]}`) + 4n,
      })),
  );
}
