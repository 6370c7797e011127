/** The exit codes of the command line. Where several apply, the highest wins. */
export const exitCodes = { pass: 0, code: 1, usage: 2, environment: 3, internal: 4 } as const;

/** The code under test is at fault: it does not apply, build or boot. */
export class CodeError extends Error {}

/** The command line, a suite or a config is wrong. */
export class UsageError extends Error {}

/** The host is at fault: a missing tool, a full disk, an unreachable source. */
export class EnvironmentError extends Error {}

const hostFaults: Record<string, string> = {
  ENOSPC: 'the disk is full; free some space, or run "kernrig cache prune"',
  EDQUOT: 'the disk quota is used up; free some space, or run "kernrig cache prune"',
  EFBIG: 'a file grew past the size that this process may write',
  EROFS: 'the file system is read-only',
  EACCES: 'permission was denied',
  EPERM: 'permission was denied',
  EMFILE: 'too many files are open; lower --jobs or raise "ulimit -n"',
  ENOMEM: 'the host is out of memory',
  EIO: 'the disk reported an error',
};

/** The errno name of a failed system call, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function errorText(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Chooses the exit code and the message for an error. */
export function classifyError(error: unknown): { exitCode: number; message: string } {
  // When a clean-up fails too, `using` wraps the first error, which is the cause.
  if (error instanceof Error && 'suppressed' in error) return classifyError(error.suppressed);
  const message = errorText(error);
  if (error instanceof CodeError) return { exitCode: exitCodes.code, message };
  if (error instanceof UsageError) return { exitCode: exitCodes.usage, message };
  if (error instanceof EnvironmentError) return { exitCode: exitCodes.environment, message };
  const fault = hostFaults[errorCode(error) ?? ''];
  if (fault) return { exitCode: exitCodes.environment, message: `${fault} (${message})` };
  const detail = error instanceof Error ? error.stack : message;
  return { exitCode: exitCodes.internal, message: `this is a bug in kernrig; please report it:\n${detail}` };
}

/** Recognises a failure of the host, such as a full disk, in a tool's output. */
export function hostFaultIn(output: string): string | undefined {
  if (/No space left on device/.test(output)) return hostFaults.ENOSPC;
  if (/Disk quota exceeded/.test(output)) return hostFaults.EDQUOT;
  if (/File size limit exceeded|File too large/.test(output)) return hostFaults.EFBIG;
  if (/Cannot allocate memory|memory exhausted/.test(output)) return hostFaults.ENOMEM;
  if (/Killed signal terminated program|\] Killed$/m.test(output))
    return 'a compiler was killed; is the host out of memory?';
  const sandbox = /^bwrap: (.*)/.exec(output)?.[1];
  return sandbox && `the sandbox did not start: ${sandbox}`;
}

/** A value is invalid. The catcher puts the key's name before the message. */
export class InvalidValue extends Error {}
