// The package's whole API. This file imports nothing, so that it can be shipped unchanged.

/** Which kernel to use, and how to run it. Each key is the `kernrig run` option of the same name. */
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
  unconfined?: boolean;
}

export type ModuleParams = Record<string, string | number | bigint | boolean | (string | number | bigint)[]>;

/** What each machine contains. Each key is the suite key of the same name. Paths are relative to the working folder. */
export interface BuildOptions extends KernelOptions {
  modules?: (string | { path: string; params?: ModuleParams; load?: boolean; make?: string[]; only?: string[] })[];
  modprobe?: (string | { module: string; params?: ModuleParams; tested?: boolean })[];
  programs?: (string | { name?: string; sources: string[]; cflags?: string[] })[];
  tools?: (string | { name?: string; path: string })[];
  files?: Record<string, string>;
  userland?: 'busybox' | 'host' | { packages: string[] } | { image: string };
  user?: string;
  workdir?: string;
  env?: Record<string, string>;
  kconfig?: string[];
  board?: { platform?: string | string[]; i2c?: string | string[] };
  vm?: {
    cpus?: number;
    memory?: string;
    disk?: string | string[];
    devices?: (string | { name: string; disk?: string; driver?: boolean })[];
    qemu?: string | string[];
  };
  /** The timeout of each call on a machine, such as `5s`. */
  timeout?: string;
}

/** A defect that the kernel reported. The keys are the same as in results.json. */
export interface Finding {
  kind: string;
  title: string;
  /** Which of the machine's calls caused it, counted from 1. */
  step: number | 'setup' | 'teardown';
  file?: string;
  line?: number;
  /** The path of `file` from the working folder, if it belongs to a module. */
  path?: string;
  /** The text of that line. */
  source?: string;
  /** The error of a tool that kept kernrig from finding the file and line. */
  unplaced?: string;
  stack: { function: string; module?: string; file?: string; line?: number }[];
  report: string;
  /** How often the kernel reported it. */
  count: number;
}

/** The error of a call. A call rejects whenever the same step in a suite would fail. */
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
  /** `arg` is an integer, or a buffer, in which case the ioctl gets a pointer to a copy of it. */
  ioctl(request: number, arg?: number | bigint | Uint8Array): Promise<Answer>;
  /** Returns `revents`, which is 0 if `wait`, such as `100ms`, passes first. */
  poll(events?: string[], wait?: string): Promise<number>;
  close(): Promise<void>;
}

/**
 * A fresh kernel. Calls are made one at a time, in order. Disposal finishes the machine, and rejects on any
 * finding or failure that the caller has not yet seen.
 */
export interface Machine extends AsyncDisposable {
  load(module: string, params?: ModuleParams): Promise<void>;
  unload(module: string): Promise<void>;
  /** Runs a line in the guest's shell. */
  run(line: string): Promise<{ stdout: string; stderr: string }>;
  /** `flags` are those of the `open` step; the default is `rdwr`. */
  open(path: string, flags?: string[]): Promise<Descriptor>;
  /** Returns the lines that the kernel has logged since the machine started. */
  log(): Promise<string[]>;
  /** Returns the defects that the kernel has reported so far. */
  findings(): Promise<Finding[]>;
  /** Unloads the modules, looks for leaks and stops the machine. Returns every finding; rejects on any other failure. */
  finish(): Promise<Finding[]>;
}

/** A built kernel, with its modules and programs. */
export interface Rig extends AsyncDisposable {
  /** As `uname -r` prints it. */
  readonly release: string;
  start(): Promise<Machine>;
  /** Releases the cache. If machines are still running, it stops them and rejects, as nobody read their findings. */
  close(): Promise<void>;
}

/** Builds what the cache lacks, and boots the kernel once. */
export function build(options?: BuildOptions): Promise<Rig>;

export interface SuiteOptions extends KernelOptions {
  grep?: string;
  clock?: 'wall' | 'instructions';
  /** Either of these overrides the suites' `userland`. */
  userland?: 'busybox' | 'host' | `image:${string}`;
  packages?: string[];
  /** Where the logs and reports go. */
  out?: string;
}

/** The part of tap's `t` that `runSuites` uses. */
export interface TapTest {
  test(name: string, extra: { skip?: string }, body: (t: TapTest) => Promise<void>): PromiseLike<unknown>;
  pass(message: string): unknown;
  fail(message: string, extra: Record<string, unknown>): unknown;
}

/** Runs suite files or folders, with a subtest of `t` for each test. Rejects if no test could run. */
export function runSuites(t: TapTest, paths: string | string[], options?: SuiteOptions): Promise<void>;
