import { passesThrough, type UnfreedMemory } from './tracker.js';

// The kernel calls by which a module makes nodes, device numbers and threads.

/** Nodes of one sort, and the calls that make them. */
interface Sort {
  paths: RegExp;
  makers: RegExp[];
}

/**
 * The places where nodes appear, each with the kernel functions that allocate a node there. One missing call leaves
 * many paths behind, so only the first sort that matches is reported.
 */
export const families: { allocators: RegExp; sorts: Sort[] }[] = [
  {
    allocators: /^(?:__proc_create|__register_sysctl_table)$/,
    sorts: [{ paths: /^\/proc\//, makers: [/^(proc_(create|mkdir|symlink)|_*register_(net_)?sysctl)/] }],
  },
  {
    allocators: /^_*debugfs_(?:create|start_creating)/,
    sorts: [{ paths: /^\/sys\/kernel\/debug\//, makers: [/^debugfs_create_dir$/, /^debugfs_create_/] }],
  },
  {
    allocators: /^_*kernfs_new_node$/,
    sorts: [
      { paths: /^\/dev\//, makers: [/^(misc_register|device_(create(_with_groups)?|add|register)|cdev_device_add)$/] },
      { paths: /^\/sys\/class\/[^/]+$/, makers: [/^_*class_(create|register)$/] },
      {
        paths: /^\/sys\/(?!kernel\/debug\/)/,
        makers: [
          /^(kobject_\w*add|kset_create_and_add)$|_register(_full)?$|^device_create$/,
          /^sysfs_create_/,
          /register|_add|_create/,
        ],
      },
    ],
  },
];
/** The calls that start a thread, and those that take a device number. */
export const threadMakers = /^(kthread_create|alloc_workqueue)/;
export const numberMakers = /^_*(alloc|register)_chrdev/;

/** These calls create no node that the kernel keeps for itself, so anything left of them is the module's fault. */
export const singleNodeMakers =
  /^(proc_(create|mkdir|symlink)|_*register_(net_)?sysctl|sysfs_create_|device_create_(bin_)?file|kobject_\w*add)/;

/** The memory that was left by the first of `makers` that left any. */
export const madeBy = (makers: RegExp[], unfreed: UnfreedMemory[]): UnfreedMemory | undefined =>
  makers.map((callees) => unfreed.find(({ callee }) => callees.test(callee))).find(Boolean);

/** Whether a memory is part of a node, a device number or a thread, which a listing of the machine shows. */
export function makesNodes(memory: UnfreedMemory): boolean {
  return (
    [threadMakers, numberMakers].some((callees) => callees.test(memory.callee)) ||
    families.some(
      ({ allocators, sorts }) =>
        passesThrough(memory, allocators) &&
        sorts.some(({ makers }) => madeBy(makers, [memory])) &&
        !memory.callee.includes('kmem_cache'),
    )
  );
}
