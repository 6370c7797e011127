import type { Finding } from './finding.js';

/** The parts of a finding that identify it. */
export type FindingIdentity = Pick<Finding, 'kind' | 'title' | 'file' | 'path' | 'line' | 'source' | 'stack'>;

/** Whether a finding is a hang or a stall, whose line is only where the CPU happened to be when it was sampled. */
export const isSampled = ({ kind }: Pick<Finding, 'kind'>): boolean => kind === 'hang' || kind === 'stall';

/** Whether a finding explains why the kernel or a step stopped. */
export const isCrash = ({ kind }: Pick<Finding, 'kind'>): boolean => ['panic', 'oops', 'bug', 'hang'].includes(kind);

/** Equal for repeats of a finding in one build of the code. */
export function keyWithinBuild({ kind, title, file, path = file, line }: FindingIdentity): string {
  return JSON.stringify([kind, title, path, line]);
}

/** Equal for one finding in two builds. It holds the text of the source line, because patches move line numbers. */
export function keyAcrossBuilds(finding: FindingIdentity): string {
  return JSON.stringify([finding.title, isSampled(finding) ? undefined : finding.source]);
}

/**
 * Whether two findings from different builds may be the same one even if their keys differ. A patch may edit the
 * finding's line, or change what is inlined and so the function in its title.
 */
export function matchesAcrossBuilds(a: FindingIdentity, b: FindingIdentity): boolean {
  const origin = ({ kind, title, file, source, stack }: FindingIdentity): string =>
    JSON.stringify([kind, title.replace(/(^| )in \w+(, .*)?$/, ''), file, source, stack?.[0]?.function]);
  return a.title === b.title || (a.source !== undefined && origin(a) === origin(b));
}
