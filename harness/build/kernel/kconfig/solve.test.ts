import t from 'tap';
import { folderWith } from '../../../testing/cli.js';
import { parseConfig } from './config.js';
import { Solver } from './solve.js';
import { readSymbols } from './symbols.js';

const Kconfig = `
config BUS
	tristate "Bus"
config COMPILE_TEST
	bool "Compile test"
menuconfig MENU
	bool "Menu"
if MENU
config CORE
	tristate "Core"
	depends on BUS
config DRIVER
	tristate "Driver"
	depends on CORE && (COMPILE_TEST || SOME_SOC || PORTS)
config FEATURE
	bool "Feature"
	depends on DRIVER
config SLOTS
	int "Slots"
	default 4
endif
config PORTS
	def_bool FIRMWARE
config FIRMWARE
	bool "Firmware"
config LIBRARY
	tristate
	default USER
config HAVE_TRICK
	bool
config USER
	tristate "User"
	select LIBRARY
	select HAVE_TRICK
config NEEDS_LIBRARY
	tristate "Needs library"
	depends on LIBRARY
config NEEDS_TRICK
	bool "Needs trick"
	depends on HAVE_TRICK
config LOOP_A
	bool "A"
	depends on LOOP_B
config LOOP_B
	bool "B"
	depends on LOOP_A
config NOT_WITH_BUS
	bool "Not with bus"
	depends on !BUS
menu "Hidden"
	visible if FIRMWARE
config HIDDEN
	tristate "Hidden"
endmenu
`;

t.test('an option brings its dependencies', async (t) => {
  const symbols = readSymbols(folderWith(t, { Kconfig }), 'x86');
  const solver = (config = '', off = []) => new Solver(symbols, parseConfig(config), new Set(off));
  const want = (name, level, ...rest) => {
    const changes = solver(...rest).want(name, level);
    return changes && Object.fromEntries(changes);
  };
  t.strictSame(want('CORE', 'm'), { MENU: 'y', BUS: 'm', CORE: 'm' }, 'a module needs only modules');
  t.strictSame(want('CORE', 'y', 'CONFIG_BUS=m'), { MENU: 'y', BUS: 'y', CORE: 'y' }, 'a built-in needs built-ins');
  t.strictSame(want('BUS', 'm', 'CONFIG_BUS=y'), {}, 'nothing is lowered');
  t.strictSame(
    want('FEATURE', 'y'),
    { MENU: 'y', BUS: 'm', CORE: 'm', FIRMWARE: 'y', DRIVER: 'm', FEATURE: 'y' },
    'an alternative that works is taken, and not COMPILE_TEST',
  );
  t.strictSame(want('SLOTS', 'm'), { MENU: 'y' }, 'a number');
  t.strictSame(want('LIBRARY', 'm'), { LIBRARY: 'm' }, 'a library is selected directly');
  t.strictSame(want('NEEDS_LIBRARY', 'm'), { USER: 'm', NEEDS_LIBRARY: 'm' }, 'but as a dependency through a user');
  t.strictSame(
    ['BUS', 'LIBRARY', 'HIDDEN'].map((name) => solver().hasPrompt(name)),
    [true, false, false],
  );
  t.equal(want('NEEDS_TRICK', 'y'), undefined, "an architecture's feature cannot be had");
  t.equal(want('LOOP_A', 'y'), undefined, 'a cycle');
  t.equal(want('NOT_WITH_BUS', 'y', 'CONFIG_BUS=y'), undefined, 'nothing is turned off');
  t.equal(want('CORE', 'm', '', ['BUS']), undefined, 'an option that the user turned off stays off');
  t.equal(want('UNKNOWN', 'm'), undefined);
});
