// All that the package exports. It names no other file, so that it is shipped as it is.

/** Which kernel, and how to run it. Each is the option of `kernrig run` that has its name. */
export interface KernelOptions {
  config?: string;
  kernel?: string;
  profile?: string;
  patch?: string[];
  arch?: string;
  toolchain?: string;
  cmdline?: string;
  target?: string;
  accel?: 'auto' | 'kvm' | 'tcg';
  leaks?: 'auto' | 'kmemleak' | 'off';
  jobs?: number;
}

export type ModuleParams = Record<string, string | number | bigint | boolean | (string | number | bigint)[]>;

/** What machines hold. Each is the key of a suite that has its name; paths start from the working folder. */
export interface BuildOptions extends KernelOptions {
  modules?: (string | { path: string; params?: ModuleParams; load?: boolean })[];
  modprobe?: string[];
  programs?: (string | { name?: string; sources: string[]; cflags?: string[] })[];
  files?: Record<string, string>;
  kconfig?: string[];
  vm?: { cpus?: number; memory?: string; disk?: string };
  /** For each call on a machine, such as `5s`. */
  timeout?: string;
}

/** A defect that the kernel reported. Each key is that of results.json. */
export interface Finding {
  kind: string;
  title: string;
  /** Which of the machine's calls caused it, counted from 1. */
  step: number | 'setup' | 'teardown';
  file?: string;
  line?: number;
  /** Where `file` is from the working folder, if it is a module's. */
  path?: string;
  /** The text of that line. */
  source?: string;
  /** The failure of a tool that kept kernrig from finding the place. */
  unplaced?: string;
  stack: { function: string; module?: string; file?: string; line?: number }[];
  report: string;
  /** How often the kernel reported it. */
  count: number;
}

/** What a call rejects with, where the same step of a suite would fail. */
export interface CallError extends Error {
  /** The errno of a system call, such as `EPERM`. */
  code?: string;
  /** How a command ended, and what it printed. */
  exit?: number;
  signal?: string;
  stdout?: string;
  stderr?: string;
}

/** A system call's return value, and its buffer afterwards. */
export interface Answer {
  ret: bigint;
  data: Buffer;
}

/** An open file in the guest. */
export interface Descriptor {
  read(count: number, offset?: number | bigint): Promise<Answer>;
  write(data: string | Uint8Array, offset?: number | bigint): Promise<bigint>;
  lseek(offset: number | bigint, whence?: 'set' | 'cur' | 'end' | 'data' | 'hole'): Promise<bigint>;
  /** `arg` is an integer, or a buffer whose copy the call gets a pointer to. */
  ioctl(request: number, arg?: number | bigint | Uint8Array): Promise<Answer>;
  /** Gives `revents`, which is 0 if `wait`, such as `100ms`, passes first. */
  poll(events?: string[], wait?: string): Promise<number>;
  close(): Promise<void>;
}

/**
 * A fresh kernel. Calls are made one at a time, in order. Disposing of it is `finish`, and rejects on any finding
 * or failure that the caller has not been given.
 */
export interface Machine extends AsyncDisposable {
  load(module: string, params?: ModuleParams): Promise<void>;
  unload(module: string): Promise<void>;
  /** Runs a line in the guest's shell. */
  run(line: string): Promise<{ stdout: string; stderr: string }>;
  /** `flags` are those of the `open` step; the default is `rdwr`. */
  open(path: string, flags?: string[]): Promise<Descriptor>;
  /** What the kernel has logged since the machine started. */
  log(): Promise<string[]>;
  /** What the kernel has reported so far. */
  findings(): Promise<Finding[]>;
  /** Unloads the modules, looks for leaks and stops the machine. Gives every finding; rejects on any other failure. */
  finish(): Promise<Finding[]>;
}

/** A built kernel, with its modules and programs. */
export interface Rig extends AsyncDisposable {
  /** As `uname -r` prints it. */
  readonly release: string;
  start(): Promise<Machine>;
  /** Lets go of the cache. If machines still run, it stops them and rejects, since nobody has judged them. */
  close(): Promise<void>;
}

/** Builds what the cache lacks, and boots the kernel once. */
export function build(options?: BuildOptions): Promise<Rig>;

export interface SuiteOptions extends KernelOptions {
  grep?: string;
  clock?: 'wall' | 'instructions';
  /** Where the logs and reports go. */
  out?: string;
}

/** What `runSuites` needs of tap's `t`. */
export interface TapTest {
  test(name: string, extra: { skip?: string }, body: (t: TapTest) => Promise<void>): PromiseLike<unknown>;
  pass(message: string): unknown;
  fail(message: string, extra: Record<string, unknown>): unknown;
}

/** Runs suite files or folders, with a subtest of `t` for each test. It rejects if none could run. */
export function runSuites(t: TapTest, paths: string | string[], options?: SuiteOptions): Promise<void>;
