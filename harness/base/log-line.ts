const defaultLevel = 4;
const consolePrefix = /^(?:<(\d{1,4})>)?(?:\[ *(\d+)\.(\d{6})\])?(?:\[ *([TC]\d+)\])?/;
/** printk prints this when it takes over the console in mid-record, and then prints the record again. */
const replayNotice = '** replaying previous printk message **';
const syslogPrefix = /(?=<\d{1,4}>\[ *\d+\.\d{6}\])/;

/** Reads one record of /dev/kmsg. A facility other than 0 means that a program wrote it. */
export function parseKmsgRecord(record: string): { sequence: number; facility: number; lines: LogLine[] } {
  // The record's dictionary follows the first newline. Newlines in the message are escaped.
  const match = /^(\d+),(\d+),(\d+),([^;]*);([^\n]*)/.exec(record);
  if (!match) throw new Error(`not a record of /dev/kmsg: ${JSON.stringify(record.slice(0, 80))}`);
  const [, priority, sequence, time, fields = '', message = ''] = match;
  const [flag, ...extras] = fields.split(',');
  const caller = extras.find((field) => field.startsWith('caller='))?.slice('caller='.length);
  const lines = unescapeBytes(message)
    .split('\n')
    .map((text, index) => ({
      time: Number(time),
      level: Number(priority) & 7,
      ...(caller && { caller }),
      text,
      ...(index === 0 && flag === 'c' && { continued: true }),
    }));
  return { sequence: Number(sequence), facility: Number(priority) >> 3, lines };
}

function unescapeBytes(text: string): string {
  return text.replace(/(?:\\x[0-9a-f]{2})+/g, (run) => Buffer.from(run.replaceAll('\\x', ''), 'hex').toString());
}

/** Parses a serial console's output, and drops the lines that programs wrote to /dev/kmsg. */
export function parseConsole(text: string): LogLine[] {
  const lines: LogLine[] = [];
  let time = 0;
  let replaying = false;
  const rows = text.split('\n');
  if (rows.at(-1) === '') rows.pop();
  for (const row of rows.flatMap((whole) => splitRow(whole.replaceAll('\r', '')))) {
    const [prefix = '', priority, seconds, micros, caller] = consolePrefix.exec(row) ?? [];
    if (prefix === '') {
      if (row === replayNotice) replaying = true;
      else if (row !== '') lines.push({ time, level: defaultLevel, text: row, unprefixed: true });
      continue;
    }
    if (seconds !== undefined) time = Number(seconds) * 1e6 + Number(micros);
    while (replaying && lines.at(-1)?.time === time && lines.at(-1)?.caller === caller) lines.pop();
    replaying = false;
    const code = priority === undefined ? defaultLevel : Number(priority);
    if (code >> 3 !== 0) continue;
    const rest = row.slice(prefix.length);
    lines.push({
      time,
      level: code,
      ...(caller && { caller }),
      text: prefix.endsWith(']') ? rest.replace(/^ /, '') : rest,
    });
  }
  return lines;
}

/** Splits a row where the kernel started printing after a program's unfinished line. */
function splitRow(row: string): string[] {
  const start = row.search(syslogPrefix);
  return start <= 0 || consolePrefix.exec(row)?.[0] ? [row] : [row.slice(0, start), row.slice(start)];
}

/** Formats a line as dmesg does. */
export function formatLogLine(line: LogLine): string {
  const seconds = String(Math.floor(line.time / 1e6)).padStart(5);
  const micros = String(line.time % 1e6).padStart(6, '0');
  return `[${seconds}.${micros}]${line.caller ? `[${line.caller.padStart(6)}]` : ''} ${line.text}`;
}

export interface LogLine {
  /** Microseconds since boot. */
  time: number;
  /** The syslog level, from 0 (emergency) to 7 (debug). */
  level: number;
  /** `T123` for a task or `C1` for a CPU in an interrupt; absent without CONFIG_PRINTK_CALLER. */
  caller?: string;
  text: string;
  /** The line continues its caller's previous line, which another caller interrupted. */
  continued?: boolean;
  /** The line had no printk prefix on the console, so a program may have written it. */
  unprefixed?: boolean;
}
