import type { Scalar } from 'yaml';

// Detects valid YAML that does not mean what its author intended. Such a test could pass with half its checks missing.

/** Keys whose value is a shell command. */
const commandKey = /^(run|ktap|console|reset)$/;
/** Keys whose value means the same on one line as on several. */
const proseKey = /^(name|reason|cmdline|cflags)$/;
/** Keys whose value is compared or written character by character. */
const literalKey = /^(contains|matches|stdout|stderr|data|log|source|pattern)$/;

/** A line ending after which the shell keeps reading, and a line start that cannot begin a command. */
const readsOn = /(?:&&|(?<!\\)[|;]|(?:^|;)\s*(?:do|then|else))$/;
const continues = /^(?:[|<>;]|&&|--?\w)/;

const indentation = 'is indented too far, so YAML takes it for a part of the value above; move it to the left';

interface SourceScalar {
  scalar: Scalar;
  /** The key whose value is this scalar, or a list that holds it. */
  key: string;
  /** The scalar's source text. `after` is the rest of its last line. */
  text: string;
  after: string;
}

function swallowedLine({ scalar: { type }, key, text }: SourceScalar): string | undefined {
  // In a block scalar, only lines that look exactly like a step count. A here-document may hold even those.
  const inScript = commandKey.test(key) && !text.includes('<<');
  const sign = type === 'PLAIN' ? /^-\s/ : inScript ? /^(- (\{ *)?\w+|expect|timeout):(\s|$)/ : undefined;
  const [, ...lines] = text.split('\n').map((line) => line.trim());
  const line = lines.find((it) => sign?.test(it));
  return line && `"${line}" ${indentation}`;
}

function foldedLines({ scalar: { type }, key, text }: SourceScalar): string | undefined {
  const isCommand = commandKey.test(key);
  if (type?.startsWith('BLOCK') || proseKey.test(key) || (type !== 'PLAIN' && !isCommand)) return undefined;
  const lines = text.split('\n').map((line) => line.trim());
  const joined = lines.slice(1).some((line, above) => {
    const before = lines[above] as string;
    // YAML keeps the line break at an empty line, and drops it after a backslash in double quotes.
    if (!/[^'"]/.test(line) || !/[^'"]/.test(before) || (type === 'QUOTE_DOUBLE' && before.endsWith('\\')))
      return false;
    return !isCommand || before.endsWith('\\') || !(readsOn.test(before) || continues.test(line));
  });
  if (!joined) return undefined;
  const what = isCommand ? 'command' : 'line';
  return `YAML joins these lines into one ${what}; write "${key}: |" above them to keep them apart, or "${key}: >-" to join them`;
}

function cutByComment({ scalar: { type }, key, text, after }: SourceScalar): string | undefined {
  const comment = /^\s+#.*/.exec(after)?.[0].trimEnd();
  if (type !== 'PLAIN' || comment === undefined) return undefined;
  const isNumbered = /^\s+#\d/.test(comment) && (literalKey.test(key) || !/^-?\d\w*$/.test(text));
  const isLiteral =
    literalKey.test(key) && (/^ #[^\s#]/.test(comment) || /^((not )?ok|1\.\.0)\b.* # (SKIP|TODO)/.test(text + comment));
  // If a quote is open at the "#" and closes after it, the value was meant to continue.
  const [open] = /['"]/.exec(text.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"/g, '')) ?? [];
  const isInQuotes = open !== undefined && comment.includes(open) && (open === '"' || commandKey.test(key));
  if (!isNumbered && !isLiteral && !isInQuotes) return undefined;
  const whole = `'${`${text}${comment}`.replaceAll("'", "''")}'`;
  const forComment = /^\s+#\S/.test(comment) && !isInQuotes ? ', or put a space after the "#" if it is a comment' : '';
  return `YAML ends this value at " #" and takes the rest for a comment; write ${whole}${forComment}`;
}

/** Returns a message with the right spelling if YAML misreads the scalar. */
export function findPitfall(typed: SourceScalar): string | undefined {
  return (typed.text.includes('\n') && (swallowedLine(typed) ?? foldedLines(typed))) || cutByComment(typed);
}
