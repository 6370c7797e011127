import { digest } from '../base/digest.js';
import { UsageError } from '../base/errors.js';
import { axes } from '../spec/project/cell.js';
import { suggest } from '../spec/yaml/problems.js';

/** The inputs of action.yml. One that was not given is empty. */
export type Inputs = Partial<Record<string, string | null>>;

const commands = ['run', 'check', 'validate', 'matrix', 'report'];
const options = [...axes, 'shard'];

/** Splits text at white space outside quotes. Nothing in it is expanded, as no shell ever sees it. */
export function splitWords(text: string): string[] {
  const quoted = /'([^']*)'|"([^"]*)"/g;
  if (/['"]/.test(text.replace(quoted, ''))) throw new UsageError(`the input "args" has a quote that is not closed`);
  return (text.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((word) => word.replace(quoted, '$1$2'));
}

/** The command that the inputs ask for, and its words. */
export function commandOf(inputs: Inputs): { name: string; words: string[] } {
  const name = inputs.command?.trim() || 'run';
  if (!commands.includes(name))
    throw new UsageError(`the input "command" cannot be "${name}"${suggest(name, commands)}`);
  const flags = options.flatMap((option) => (inputs[option]?.trim() ? `--${option}=${inputs[option].trim()}` : []));
  return { name, words: [...flags, ...splitWords(inputs.args ?? '')] };
}

/** What to call the uploaded results. Steps that differ in their job, its place in a matrix or any input get different names. */
export function artifactName(inputs: Inputs, job = '', index = ''): string {
  if (inputs.name) return inputs.name;
  const readable = [job, ...options.map((option) => inputs[option])].join(' ').match(/[\w.]+/g) ?? [];
  return ['kernrig', readable.join('-').slice(0, 100), digest(job, index, inputs).slice(0, 8)]
    .filter(Boolean)
    .join('-');
}
