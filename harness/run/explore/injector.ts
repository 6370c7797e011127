import { errnoName } from '../../agent/errno.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { faultingFrames } from '../../findings/frames.js';
import type { RawFrame } from '../../findings/report.js';
import type { FaultPoint, FaultSeries } from '../../spec/suite/faults.js';
import { withinBound } from '../../spec/suite/requirements.js';
import type { Capabilities } from '../../target/target.js';
import type { Session } from '../engine/session.js';
import type { Detector } from '../plan/job.js';

/**
 * An allocation counts if a module is within `depth` frames of it. Deeper in the kernel, caches and pools make the
 * count differ from run to run. Ten frames leave those out, and still reach into helpers such as sysfs_create_group().
 */
const seriesOf: Record<FaultSeries, { injector: string; depth: number }> = {
  direct: { injector: 'failslab', depth: 10 },
  nested: { injector: 'failslab', depth: 32 },
  page: { injector: 'fail_page_alloc', depth: 8 },
};
const needed = ['FAILSLAB', 'FAIL_PAGE_ALLOC', 'FAULT_INJECTION_DEBUG_FS', 'FAULT_INJECTION_STACKTRACE_FILTER'];

/** Where a kernel without KASLR puts its modules. */
function moduleArea({ config, release }: Kernel): [start: bigint, end: bigint] {
  if (config.has('X86_64'))
    return [config.has('RANDOMIZE_BASE') ? 0xffffffffc0000000n : 0xffffffffa0000000n, 0xffffffffff000000n];
  const large = withinBound(release, { text: '', operator: '>=', version: [6, 5] });
  return [0xffff800000000000n, large ? 0xffff800080000000n : 0xffff800008000000n];
}

/** The reason to skip a fault sweep on this kernel and machine, if there is one. */
export function whyNoFaults({ config }: Kernel, { isolate }: Capabilities): string | undefined {
  const option = needed.find((name) => !config.has(name));
  if (option) return `needs CONFIG_${option}=y to fail allocations, as in the debug profile since Linux 6.2`;
  // Allocations fail in every module, which would include the driver of the agent's port.
  if (!isolate || config.get('VIRTIO_CONSOLE') !== 'y')
    return 'needs a guest with virtio built in, to fail allocations';
  return undefined;
}

/**
 * The kernel subtracts the size of each allocation from `space` before it fails any, so a smaller value shows that
 * there were some.
 */
const room = 2 ** 31 - 1;

/** Fails one allocation in each trial on a machine, whichever task makes that allocation. */
export class Injector implements Detector {
  /** The allocation that fails in the next trial. Without one, the trial only shows which series have allocations. */
  point?: FaultPoint;
  /** Whether the last trial reached its allocation. It is undefined if the kernel stopped. */
  reached?: boolean;
  session?: Session;
  /** The last value of each debugfs file, to avoid needless writes. */
  readonly #written = new Map<string, string>();
  /**
   * The kernel fails the allocation that brings its count to `interval`. That count cannot be reset or read, so it is
   * mirrored here.
   */
  readonly #counts = new Map<string, number>();
  readonly #used = new Set<string>();

  constructor(
    private readonly kernel: Kernel,
    /** Whether the kernel prints the allocation's stack, which is slow. */
    private readonly verbose: boolean,
  ) {}

  /** Whether the trial without a fault made any allocation of a series. */
  has(series: FaultSeries): boolean {
    return this.#used.has(seriesOf[series].injector);
  }

  /** The stack of the allocation that failed, if the kernel printed it. */
  stack(): RawFrame[] {
    const lines = this.session?.agent.log.lines ?? [];
    const start = lines.findIndex(({ text }) => text.startsWith('FAULT_INJECTION: '));
    const own = start < 0 ? [] : lines.slice(start).filter(({ caller }) => caller === lines[start]?.caller);
    return faultingFrames(own.map(({ text }) => text));
  }

  async beforeLoad(session: Session): Promise<undefined> {
    [this.session, this.reached] = [session, undefined];
  }

  async beforeSteps(session: Session): Promise<string | undefined> {
    const [start, end] = moduleArea(this.kernel).map((address) => `0x${address.toString(16)}`);
    for (const { injector: name, depth } of this.#armed) {
      const settings = {
        'require-start': start,
        'require-end': end,
        'stacktrace-depth': depth,
        'ignore-gfp-wait': 'N',
        ...(name === 'fail_page_alloc' && { 'min-order': 0 }),
        verbose: this.verbose ? 2 : 0,
        space: this.point ? 0 : room,
        interval: (this.#counts.get(name) ?? 0) + (this.point?.nth ?? 1),
        times: 1,
        probability: 100,
      };
      const failed = await this.#write(session, name, settings);
      if (failed) return failed;
    }
    return undefined;
  }

  async afterSteps(session: Session): Promise<string | undefined> {
    const { point } = this;
    const file = point ? 'times' : 'space';
    for (const { injector: name } of this.#armed) {
      const failed = await this.#write(session, name, { probability: 0 });
      const left = await session.agent.readText(`/sys/kernel/debug/${name}/${file}`);
      if (failed || left === undefined) return failed ?? `cannot read ${name}/${file}`;
      this.#written.set(`${name}/${file}`, left.trim());
      const interval = Number(this.#written.get(`${name}/interval`));
      if (point) this.reached = Number(left) === 0;
      else if (Number(left) < room) this.#used.add(name);
      // A trial that does not reach its allocation ends one short of `interval`. With an interval of 1 the kernel does
      // not count.
      if (point && interval > 1) this.#counts.set(name, this.reached ? interval : interval - 1);
    }
    const [start, end] = moduleArea(this.kernel);
    const code = session.modules.symbols.flatMap(({ loads }) => loads.flatMap((load) => load['.text'] ?? []));
    return code.every((address) => address >= start && address < end)
      ? undefined
      : 'the modules are not where kernrig expects them, so none of their allocations can be failed';
  }

  get #armed(): (typeof seriesOf)[FaultSeries][] {
    return this.point ? [seriesOf[this.point.series]] : [seriesOf.nested, seriesOf.page];
  }

  async #write({ agent }: Session, injector: string, settings: object): Promise<string | undefined> {
    for (const [name, value] of Object.entries(settings)) {
      const file = `${injector}/${name}`;
      if (this.#written.get(file) === `${value}`) continue;
      const errno = await agent.writeSetting(`/sys/kernel/debug/${file}`, `${value}`);
      if (errno !== 0) return `cannot set ${file}, so no allocation was failed: ${errnoName(errno)}`;
      this.#written.set(file, `${value}`);
    }
    return undefined;
  }
}
