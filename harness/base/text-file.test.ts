import { join } from 'node:path';
import t from 'tap';
import { folderWith } from '../testing/cli.js';
import { readText } from './text-file.js';

const text = 'name: 世界\nrun: é\n';
const utf16 = (content) => Buffer.from(content, 'utf16le');
const read = (content) => readText(join(folderWith(t, { file: content }), 'file'));

const marked = `\ufeff${text.replaceAll('\n', '\r\n')}`;
for (const saved of [text, marked, utf16(marked), utf16(marked).swap16()]) t.equal(read(saved), text);
t.equal(read('\ufffd'), '\ufffd', 'a replacement character is valid UTF-8');

for (const unmarked of [utf16(text), utf16(text).swap16()])
  t.throws(() => read(unmarked), /file:1:[12]: a NUL byte: .*UTF-16 without a byte order mark/);
t.throws(() => read(Buffer.from('a\r\nrun: é\n', 'latin1')), /file:2:6: this is not valid UTF-8/);
t.throws(() => read(utf16(marked).subarray(0, -1)), /file:3:1: this is not valid/, 'UTF-16 that was cut short');
