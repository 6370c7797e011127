/** A single log line that always means a defect, although it has no stack and sets no taint. Its kind is `warning`. */
export interface Complaint {
  line: RegExp;
  /** The title, without " in FUNCTION". `$1` stands for the first group of `line`. */
  what: string;
  /** If the line names no module function, the finding is placed on the module's call to these kernel functions. */
  calls?: RegExp;
}

/** The prefix that `dev_err()` and its relatives print: a driver and a device. */
const device = String.raw`^(?:\S* \S+|\(NULL device \*\)): `;
const ofDevice = (message: RegExp): RegExp => new RegExp(device + message.source);

/** Most of these messages have been reworded over time. The patterns cover Linux 6.1 to 7.3. */
export const complaints: readonly Complaint[] = [
  {
    line: /^softirq: huh, entered softirq \d+ (?:HI|TASKLET) /,
    what: 'tasklet returned with another preempt count',
    calls: /^__tasklet_(?:hi_)?schedule$/,
  },
  { line: /^softirq: huh, entered softirq \d+ (\w+) /, what: '$1 softirq returned with another preempt count' },
  {
    line: /^softirq: Attempt to kill tasklet from interrupt/,
    what: 'tasklet killed from an interrupt',
    calls: /^tasklet_kill$/,
  },
  { line: /^note: .*\[\d+\] exited with irqs disabled/, what: 'task exited with interrupts off' },
  { line: /^note: .*\[\d+\] exited with preempt_count /, what: 'task exited with preemption off' },

  {
    line: /^genirq: Threaded irq requested with handler=NULL and !ONESHOT /,
    what: 'threaded IRQ without IRQF_ONESHOT',
    calls: /^(?:devm_)?request_threaded_irq$/,
  },
  { line: /^genirq: exiting task .* is an active IRQ thread /, what: 'IRQ thread exited' },
  {
    line: /^IRQ \d+ device .* returned IRQ_WAKE_THREAD but no thread /,
    what: 'IRQ_WAKE_THREAD without a thread',
    calls: /^(?:devm_)?request_threaded_irq$/,
  },
  {
    line: /^(?:resource: )?Trying to free nonexistent resource </,
    what: 'release of a region that was not requested',
    calls: /^__(?:devm_)?release_region$/,
  },

  { line: /^(?:dev_attr_show|fill_read_buffer): .* returned bad count/, what: 'bad count from a sysfs file' },
  { line: /^seq_file: buggy (?:seq_file )?\.next function /, what: 'seq_file position not advanced' },
  {
    line: /^debugfs: (?:'.*' already exists in |(?:File|Directory) '.*' already present!)/,
    what: 'debugfs name created twice',
    calls: /^debugfs_create_/,
  },
  {
    // The kernel's own test module registers invalid tables on purpose, and its selftest requires these lines.
    line: /^sysctl table check failed: (?!debug\/test_sysctl\/)/,
    what: 'invalid sysctl table',
    calls: /^_*register_(?:net_)?sysctl/,
  },
  { line: /^VFS: Close: file count is 0/, what: 'close of a file that has no reference' },
  { line: /^VFS: Busy inodes after unmount of /, what: 'busy inodes after unmount' },
  {
    line: /^unregister_netdevice: waiting for \S+ to become free/,
    what: 'network device still referenced at unregister',
  },

  { line: ofDevice(/(?:dma_pool_alloc|pool_check_block) .* \(corrupted\)/), what: 'DMA pool block written after free' },
  {
    line: ofDevice(/(?:dma_pool_free|pool_block_err) .* \(bad (?:dma|vaddr)\)/),
    what: 'DMA pool block freed with a wrong address',
    calls: /^dma_pool_free$/,
  },
  {
    line: ofDevice(/(?:dma_pool_free|pool_block_err) .* already free/),
    what: 'DMA pool block freed twice',
    calls: /^dma_pool_free$/,
  },
  { line: ofDevice(/dma_pool_destroy .* busy$/), what: 'DMA pool destroyed while in use', calls: /^dma_pool_destroy$/ },
  { line: ofDevice(/Runtime PM usage count underflow!/), what: 'runtime PM usage count underflow' },
  {
    line: ofDevice(/Unbalanced pm_runtime_enable!/),
    what: 'unbalanced pm_runtime_enable',
    calls: /^(?:devm_)?pm_runtime_enable$/,
  },
  { line: ofDevice(/Resources present before probing/), what: 'managed resources present before probing' },
];
