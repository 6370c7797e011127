import * as z from 'zod';
import { oneOrMore } from '../yaml/schema.js';
import type { InTreeModuleSpec } from './payload.js';

/** Devices that no bus can discover, by the names that their drivers match. */
export interface BoardSpec {
  platform?: string[];
  i2c?: string[];
}

const names = (longest: number): z.ZodType<string[]> =>
  oneOrMore(
    z.string().regex(new RegExp(`^[\\w.+-]{1,${longest}}$`), `must be a device's name of up to ${longest} characters`),
  ).refine((all) => all.length <= 8 && new Set(all).size === all.length, 'can list at most 8 different names');

export const boardSchema: z.ZodType<BoardSpec> = z.strictObject({
  platform: names(64).optional(),
  i2c: names(19).optional(),
});

/** The address on the stub adapter of the board's I2C device with an index. */
export const i2cAddress = (index: number): string => `0x${(0x48 + index).toString(16)}`;

/** The kernel's modules that a board needs. */
export function modulesOfBoard({ i2c = [] }: BoardSpec = {}): InTreeModuleSpec[] {
  const params = { chip_addr: i2c.map((_, index) => i2cAddress(index)).join() };
  return i2c.length > 0 ? [{ name: 'i2c-stub', params }] : [];
}
