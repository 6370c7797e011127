import type { Scalar } from 'yaml';

// Text that is valid YAML, but that YAML reads otherwise than its writer meant. A test could then pass on half its checks.

/** The keys whose value is a line for a shell. */
const commandKey = /^(run|ktap|console|reset)$/;
/** The keys whose value means the same on one line or on several. */
const proseKey = /^(name|reason|cmdline|cflags)$/;
/** The keys whose value is compared or written, character by character. */
const literalKey = /^(contains|matches|stdout|stderr|data|log|source|pattern)$/;

/** The end of a line after which the shell reads on, and the start of a line that cannot be a command. */
const readsOn = /(?:&&|(?<!\\)[|;]|(?:^|;)\s*(?:do|then|else))$/;
const continues = /^(?:[|<>;]|&&|--?\w)/;

const indentation = 'is indented too far, so YAML takes it for a part of the value above; move it to the left';

/** A scalar as it stands in its file. */
export interface Typed {
  scalar: Scalar;
  /** The key that it is the value of, or of whose list it is an item. */
  key: string;
  /** Its own characters, and the rest of its last line. */
  text: string;
  after: string;
}

function swallowedLine({ scalar: { type }, key, text }: Typed): string | undefined {
  // In a block, only what looks exactly like a step counts, and a here-document may hold even that.
  const inScript = commandKey.test(key) && !text.includes('<<');
  const sign = type === 'PLAIN' ? /^-\s/ : inScript ? /^(- (\{ *)?\w+|expect|timeout):(\s|$)/ : undefined;
  const [, ...lines] = text.split('\n').map((line) => line.trim());
  const line = lines.find((it) => sign?.test(it));
  return line && `"${line}" ${indentation}`;
}

function foldedLines({ scalar: { type }, key, text }: Typed): string | undefined {
  const isCommand = commandKey.test(key);
  if (type?.startsWith('BLOCK') || proseKey.test(key) || (type !== 'PLAIN' && !isCommand)) return undefined;
  const lines = text.split('\n').map((line) => line.trim());
  const joined = lines.slice(1).some((line, above) => {
    const before = lines[above] as string;
    // YAML keeps a break at an empty line, and drops one after a backslash in double quotes.
    if (!/[^'"]/.test(line) || !/[^'"]/.test(before) || (type === 'QUOTE_DOUBLE' && before.endsWith('\\')))
      return false;
    return !isCommand || before.endsWith('\\') || !(readsOn.test(before) || continues.test(line));
  });
  if (!joined) return undefined;
  const what = isCommand ? 'command' : 'line';
  return `YAML joins these lines into one ${what}; write "${key}: |" above them to keep them apart, or "${key}: >-" to join them`;
}

function cutByComment({ scalar: { type }, key, text, after }: Typed): string | undefined {
  const comment = /^\s+#.*/.exec(after)?.[0].trimEnd();
  if (type !== 'PLAIN' || comment === undefined) return undefined;
  const isNumbered = /^\s+#\d/.test(comment) && (literalKey.test(key) || !/^-?\d\w*$/.test(text));
  const isLiteral =
    literalKey.test(key) && (/^ #[^\s#]/.test(comment) || /^((not )?ok|1\.\.0)\b.* # (SKIP|TODO)/.test(text + comment));
  // A quote that is still open at the "#", and is closed after it, shows that the value went on.
  const [open] = /['"]/.exec(text.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"/g, '')) ?? [];
  const isInQuotes = open !== undefined && comment.includes(open) && (open === '"' || commandKey.test(key));
  if (!isNumbered && !isLiteral && !isInQuotes) return undefined;
  const whole = `'${`${text}${comment}`.replaceAll("'", "''")}'`;
  const forComment = /^\s+#\S/.test(comment) && !isInQuotes ? ', or put a space after the "#" if it is a comment' : '';
  return `YAML ends this value at " #" and takes the rest for a comment; write ${whole}${forComment}`;
}

/** Why a scalar is not what it seems to be, with the spelling to use. */
export function slipIn(typed: Typed): string | undefined {
  return (typed.text.includes('\n') && (swallowedLine(typed) ?? foldedLines(typed))) || cutByComment(typed);
}
