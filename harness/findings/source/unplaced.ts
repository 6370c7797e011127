import { EnvironmentError } from '../../base/errors.js';
import type { Report } from '../report.js';

/** readelf, objdump or addr2line failed. A check that needs the tool is an error, but a finding only loses its line. */
export class BinutilError extends EnvironmentError {}

export async function unlessToolFails<T>(work: Promise<T>, failures: string[] = []): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof BinutilError)) throw error;
    failures.push(error.message);
    return undefined;
  }
}

export async function locationOrError(
  search: Promise<Report['location']>,
): Promise<Pick<Report, 'location' | 'unplaced'>> {
  const failures: string[] = [];
  const location = await unlessToolFails(search, failures);
  return { location, unplaced: failures[0] };
}
