import { z } from 'zod';
import { hostPath, line } from './values.js';

/** A compiler in a container, which comes from an image or from a Dockerfile. */
export interface ToolchainSpec {
  image?: string;
  dockerfile?: string;
  compiler?: string;
}

/** `toolchains:` of `kernrig.yaml`. */
export function toolchainsSchema(folder: string): z.ZodType<Record<string, ToolchainSpec>> {
  return z.record(
    z.string(),
    z.strictObject({
      image: line.optional(),
      dockerfile: hostPath(folder, 'file').optional(),
      compiler: line.optional(),
    }),
  );
}
