import type { Request } from './connection.js';

/** How the user's commands are started in a guest. */
export interface GuestShell {
  /** The paths of the shell and of the agent. */
  program: string;
  agent: string;
  /** The default is root. */
  user?: string;
  /** The variables that the suite sets. */
  env: Record<string, string>;
  /** The default of PATH. */
  path: string;
}

export const busyboxShell: GuestShell = { program: '/bin/sh', agent: '/init', env: {}, path: '/usr/local/bin:/bin' };

/** Where the initramfs is once a userland has become the root. guest/agent/command.c has the same path. */
export const initramfsMount = '/.kernrig';

/** The request that runs a line. Without `shell` the line is kernrig's own, and busybox runs it as root. */
export function runRequest(line: string, shell?: GuestShell, stopAtFailure = false): Request {
  if (!shell) return { op: 'run', ints: [stopAtFailure], data: [line] };
  const { program, agent, user, env, path } = shell;
  const assignments = (variables: object): string[] => Object.entries(variables).map((pair) => pair.join('='));
  // Becoming a user sets HOME, so the suite's variables are set after that.
  const words = user === undefined || user === 'root' ? [] : [agent, '--as', user, ...assignments(env)];
  const environment = assignments({ HOME: '/root', USER: 'root', PATH: path, ...(words.length === 0 && env) });
  return { op: 'run', ints: [stopAtFailure, words.length + 1], data: [line, ...words, program, ...environment] };
}
