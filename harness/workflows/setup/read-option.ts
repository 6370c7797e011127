import { Refusal, UsageError } from '../../base/errors.js';

/** Parses an option with one of the suite format's parsers, and puts the option's name in front of its error message. */
export function readOption<T>(name: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof Refusal ? new UsageError(`${name} ${error.message}`) : error;
  }
}
