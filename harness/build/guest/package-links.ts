/** A link that a package's script would have made. */
interface Alternative {
  link: string;
  target: string;
  priority: number;
}

const installation = /update-alternatives(?: +--[a-z-]+)*? +--install +([^\n;&|]+)/g;

function alternativesIn(script: string): Alternative[] {
  const text = script
    .replaceAll('\\\n', ' ')
    .replace(/^\s*#.*|["']/gm, '')
    .replaceAll('\t', ' ');
  return [...text.matchAll(installation)].flatMap(([, words = '']) => {
    const [main = [], ...followers] = words.split('--slave').map((part) => part.trim().split(/ +/));
    return [main, ...followers].map(([link = '', , target = '']) => ({ link, target, priority: Number(main[3]) || 0 }));
  });
}

/**
 * Reads from packages' postinst scripts which links, such as awk and cc, update-alternatives would make. Returns the
 * target of each link. A path that the script computes is left out.
 */
export function alternativeLinks(scripts: string[]): Map<string, string> {
  const isPlain = (path: string): boolean => /^(\/[\w+-][\w+.-]*)+$/.test(path);
  const all = scripts.flatMap(alternativesIn).filter(({ link, target }) => isPlain(link) && isPlain(target));
  return new Map(all.sort((a, b) => a.priority - b.priority).map(({ link, target }) => [link, target]));
}
