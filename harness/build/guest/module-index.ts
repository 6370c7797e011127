// Writes the binary form of modules.dep and its kin, which is the only form that kmod's modprobe reads.
// libkmod/libkmod-index.c in kmod's source describes the format: a trie, with big-endian numbers.

const [magic, version] = [0xb007f457, 0x00020001];
const [hasValues, hasChildren] = [0x40000000, 0x20000000];

function numbers(...values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes.writeUInt32BE(value, 4 * index);
  return bytes;
}

/** An index with one value for each key. */
export function moduleIndex(entries: [key: string, value: string][]): Buffer {
  const nodes: Buffer[] = [];
  let size = 3 * 4;

  /** Adds the node of the keys that share their first `depth` letters, and returns its offset and flags. */
  function add(below: typeof entries, depth: number): number {
    const letters = below.flatMap(([key]) => (key.length > depth ? key.charCodeAt(depth) : []));
    const [first, last] = [Math.min(...letters), Math.max(...letters)];
    const children = Array.from({ length: letters.length > 0 ? last - first + 1 : 0 }, (_, index) => {
      const next = below.filter(([key]) => key.charCodeAt(depth) === first + index);
      return next.length > 0 ? add(next, depth + 1) : 0;
    });
    const value = below.find(([key]) => key.length === depth)?.[1];
    const node = Buffer.concat([
      ...(children.length > 0 ? [Buffer.of(first, last), numbers(...children)] : []),
      // The numbers are the count of values and this value's priority.
      ...(value === undefined ? [] : [numbers(1, 0), Buffer.from(`${value}\0`)]),
    ]);
    const offset = size;
    nodes.push(node);
    size += node.length;
    return offset + (children.length > 0 ? hasChildren : 0) + (value === undefined ? 0 : hasValues);
  }

  const root = add(entries, 0);
  return Buffer.concat([numbers(magic, version, root), ...nodes]);
}
