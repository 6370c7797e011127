import { Refusal, UsageError } from '../../base/errors.js';

/** Reads an option's value with one of the spec's parsers, whose refusals read on from a name. */
export function readOption<T>(name: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof Refusal ? new UsageError(`${name} ${error.message}`) : error;
  }
}
