import { CodeError } from '../../base/errors.js';

/** The modules of a folder that did build, although another one did not. */
export interface PartialBuild {
  folder: string;
  built: string[];
}

/** A module does not build. */
export class ModuleBuildError extends CodeError {
  constructor(
    message: string,
    readonly partial?: PartialBuild,
  ) {
    super(message);
  }
}

/** A module does not build, and uses symbols that the kernel would export if it had some further options. */
export class MissingOptions extends ModuleBuildError {
  constructor(
    message: string,
    readonly options: string[],
    partial?: PartialBuild,
  ) {
    super(message, partial);
  }
}
