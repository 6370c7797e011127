import type { Agent } from '../../agent/agent.js';
import { i2cAddress } from '../../spec/suite/board.js';
import { Sysfs } from './sysfs.js';

/** Other adapters, such as that of the chipset, may have taken the lower numbers. */
const mostAdapters = 16;

/** Declares the board's devices on the adapter of i2c-stub. Returns the reason if it cannot. */
export async function addI2cDevices(agent: Agent, names: string[] = []): Promise<string | undefined> {
  if (names.length === 0) return undefined;
  const sysfs = new Sysfs(agent);
  for (let number = 0; number < mostAdapters; number++) {
    const adapter = `/sys/bus/i2c/devices/i2c-${number}`;
    if (!(await sysfs.read(`${adapter}/name`))?.startsWith('SMBus stub driver')) continue;
    for (const [index, name] of names.entries())
      if (!(await sysfs.write(`${adapter}/new_device`, `${name} ${i2cAddress(index)}`)))
        return `the kernel refuses the I2C device ${name}`;
    return undefined;
  }
  return 'i2c-stub made no adapter';
}
