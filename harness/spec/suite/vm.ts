import { statSync } from 'node:fs';
import * as z from 'zod';
import { displayPath } from '../../base/display-path.js';
import { InvalidValue } from '../../base/errors.js';
import { scalar } from '../yaml/schema.js';
import { hostPath, integer, memory, parseSize } from '../yaml/values.js';

export const maxCpus = 64;
const sector = 512;

/** A scratch disk: `size` zero bytes, or the contents of an image. */
export type DiskSpec = { size: number; image?: undefined } | { image: string };

/** The machine that a suite asks for. */
export interface VmSpec {
  cpus: number;
  memory?: number;
  disk?: DiskSpec;
}

/** The user's files that the machine is made from. */
export function imagesOf({ disk }: VmSpec): string[] {
  return disk?.image ? [disk.image] : [];
}

function diskSchema(folder: string): z.ZodType<DiskSpec> {
  return scalar((text): DiskSpec => {
    if (/^\d+(\.\d+)? ?[a-z]*$/i.test(text)) {
      const size = Math.ceil(parseSize(text) / sector) * sector;
      if (size < 2 ** 16 || size > 2 ** 40) throw new InvalidValue(`must be from 64K to 1T, not ${text}`);
      return { size };
    }
    const { data: image, error } = hostPath(folder, 'file').safeParse(text);
    if (image === undefined)
      throw new InvalidValue(`must be a size such as 64M, or an image; it ${error?.issues[0]?.message}`);
    const { size } = statSync(image);
    if (size === 0 || size % sector !== 0)
      throw new InvalidValue(
        `names ${displayPath(image)}, whose ${size} bytes are no whole number of ${sector}-byte sectors`,
      );
    return { image };
  });
}

/** The schema of `vm` for a suite in `folder`. */
export function vmSchema(folder: string): z.ZodType<VmSpec> {
  return z
    .strictObject({
      cpus: integer(1, maxCpus).default(2),
      memory: memory.optional(),
      disk: diskSchema(folder).optional(),
    })
    .default({ cpus: 2 });
}
