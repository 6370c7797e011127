import { EnvironmentError } from '../base/errors.js';
import type { Report } from './report.js';

/** readelf, objdump or addr2line failed. A check that needs it is an error; a finding stands without its place. */
export class BinutilError extends EnvironmentError {}

/** Gives nothing if a tool fails during the work, and adds its message to `failures`. */
export async function unlessToolFails<T>(work: Promise<T>, failures: string[] = []): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof BinutilError)) throw error;
    failures.push(error.message);
    return undefined;
  }
}

/** The keys of a report for a search of its place: what it found, or why it could not be made. */
export async function placedBy(search: Promise<Report['location']>): Promise<Pick<Report, 'location' | 'unplaced'>> {
  const failures: string[] = [];
  const location = await unlessToolFails(search, failures);
  return { location, unplaced: failures[0] };
}
