import { picture } from './rules.js';

/** Something that kxo did wrong, as opposed to a bug in an oracle. */
export class Foul extends Error {
  constructor(reason, board) {
    super(board === undefined ? reason : `${reason}${picture(board)}`);
  }
}

/** Makes a `verify` function of a check that throws a Foul. It knows the options, so none is silently misspelt. */
export function oracle(known, check) {
  return (text, { bytes, with: options = {} }) => {
    const unknown = Object.keys(options).find((key) => !known.includes(key));
    if (unknown) throw new Error(`unknown option "${unknown}"; this oracle takes ${known.join(', ')}`);
    try {
      check({ text, bytes, options });
      return true;
    } catch (error) {
      if (error instanceof Foul) return error.message;
      throw error;
    }
  };
}
