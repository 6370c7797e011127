import t from 'tap';
import { folderWith } from '../../../testing/cli.js';
import { parseConfig } from './config.js';
import { readSymbols } from './symbols.js';
import { grantWishes } from './wishes.js';

const entries = {
  DETECTOR: 'bool "d"\n\tdepends on !TINY && (SMALL = n || NET)',
  TINY: 'bool "t"',
  SMALL: 'bool "s"',
  SELECTS_TINY: 'tristate "s"\n\tselect TINY',
  NET: 'bool "n"',
  VETH: 'tristate "v"\n\tdepends on NET',
  DEBUG_INFO_BTF: 'bool "b"',
  NEEDS_BTF: 'bool "n"\n\tdepends on DEBUG_INFO_BTF',
  HIDDEN: 'bool',
  VT: 'bool "v"',
  SELECTS_VT: 'bool "s"\n\tselect VT\n\tselect HIDDEN',
};
const Kconfig = Object.entries(entries)
  .map(([name, body]) => `config ${name}\n\t${body}\n`)
  .join('');
const symbols = readSymbols(folderWith(t, { Kconfig }), 'x86');
const stated = [
  { name: 'DETECTOR', value: 'y' },
  { name: 'VT', value: 'n' },
];
const granted = (wished, { config = '', keptOff = [] } = {}) =>
  grantWishes(wished, symbols, parseConfig(`CONFIG_DETECTOR=y\n${config}`), stated, new Set(keptOff)).map((it) =>
    it.join('='),
  );

t.test('a wish is granted as a module, with its dependencies', async (t) => {
  t.strictSame(granted(['VETH', 'VT', 'UNKNOWN', 'HIDDEN']), ['NET=y', 'VETH=m', 'VT=y']);
});

t.test("no wish undoes an option of the profile or the user's", async (t) => {
  t.strictSame(granted(['TINY', 'SMALL', 'SELECTS_TINY', 'SELECTS_VT']), []);
  t.strictSame(granted(['SMALL'], { config: 'CONFIG_NET=y' }), ['SMALL=y']);
  t.strictSame(granted(['VETH'], { keptOff: ['NET'] }), []);
});

t.test('BTF comes only if the user asks for it', async (t) => {
  t.strictSame(granted(['DEBUG_INFO_BTF', 'NEEDS_BTF']), []);
  t.strictSame(granted(['NEEDS_BTF'], { config: 'CONFIG_DEBUG_INFO_BTF=y' }), ['NEEDS_BTF=y']);
});
