import { digest } from '../base/digest.js';
import { UsageError } from '../base/errors.js';
import { axes } from '../spec/project/cell.js';
import { suggest } from '../spec/yaml/problems.js';

/** The inputs of action.yml. An input that the workflow does not set is empty. */
export type Inputs = Partial<Record<string, string | null>>;

const options = [...axes, 'shard'];

/** Splits text at white space outside quotes. Nothing is expanded, because no shell interprets the text. */
export function splitWords(text: string): string[] {
  const quoted = /'([^']*)'|"([^"]*)"/g;
  if (/['"]/.test(text.replace(quoted, ''))) throw new UsageError(`the input "args" has a quote that is not closed`);
  return (text.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((word) => word.replace(quoted, '$1$2'));
}

/** Returns the name and the arguments of the command that the inputs ask for. */
export function commandOf<Name extends string>(inputs: Inputs, commands: Name[]): { name: Name; words: string[] } {
  const name = (inputs.command?.trim() || 'run') as Name;
  if (!commands.includes(name))
    throw new UsageError(`the input "command" cannot be "${name}"${suggest(name, commands)}`);
  const flags = options.flatMap((option) => (inputs[option]?.trim() ? `--${option}=${inputs[option].trim()}` : []));
  const words = [...flags, ...splitWords(inputs.args ?? '')];
  if (words.some((word) => word.includes('\0'))) throw new UsageError('an input has a NUL character');
  return { name, words };
}

/** Names the uploaded results. Steps that differ in their job, matrix index or any input get different names. */
export function artifactName(inputs: Inputs, job = '', index = ''): string {
  if (inputs.name) return inputs.name;
  const readable = [job, ...options.map((option) => inputs[option])].join(' ').match(/[\w.]+/g) ?? [];
  return ['kernrig', readable.join('-').slice(0, 100), digest(job, index, inputs).slice(0, 8)]
    .filter(Boolean)
    .join('-');
}
