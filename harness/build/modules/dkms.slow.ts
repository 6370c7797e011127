import t from 'tap';
import { runCheck } from '../../testing/check.js';
import { dkmsFolders } from '../../testing/dkms-packages.js';

// Debian's DKMS packages under a `check` with no option for the kernel. A defect that a load reveals is the package's own
// affair, and so is not judged here.

/** Every module of these loads. */
const loading = [
  'acpi-call',
  'apfs',
  'digimend',
  'dpdk-kmods',
  'evdi',
  'langford',
  'mstflint',
  'rtpengine-kernel',
  'v4l2loopback',
  'vhba',
  'vpoll',
  'xpadneo',
  'ddcci',
  'eoip',
  'leds-alix',
  'openrazer-driver',
  'reform2-lpc',
  'xtrx',
  'yt6801',
];

/** These build, and find none of their hardware. */
const refusing = ['bbswitch', 'tp-smapi'];

/** The cause for each of the rest. */
const failing = {
  // dm_io() has gained an argument.
  'dm-writeboost': /too few arguments to function 'dm_io'/,
  rapiddisk: /too few arguments to function 'dm_io'/,
  'iptables-netflow': /sockaddr_unsized.*\n.*--kernel debian:6\.12/,
  // The kernel's <crypto/streebog.h> hides the package's header of that name.
  'gost-crypto': /streebog_generic\.c:\d+:\d+: error/,
  // It dumps memory as it loads, and has no default for where to.
  'lime-forensics': /EINVAL/,
};

const folders = await dkmsFolders(t, [...loading, ...refusing, ...Object.keys(failing)]);

/** For each module of a package, or for its failed build, what kept it from loading. */
async function obstacles(t, name) {
  const { tests, stderr } = await runCheck(t, [folders[name], '--grep', 'load and unload']);
  t.not(tests.length, 0, 'there are results', { stderr });
  t.notOk(
    tests.some(({ status }) => status === 'error'),
    'and no error',
    { stderr },
  );
  return tests.flatMap(({ status, failures = [], message }) => {
    const stopped = failures.find(({ kind }) => kind !== 'finding');
    return stopped || status === 'skip' ? { errno: stopped?.errno, message } : [];
  });
}

for (const name of loading) {
  t.test(`${name} loads`, async (t) => t.strictSame(await obstacles(t, name), []));
}

for (const name of refusing) {
  t.test(`${name} refuses for lack of hardware`, async (t) => {
    const found = await obstacles(t, name);
    t.not(found.length, 0);
    for (const { errno, message } of found) t.match(errno ?? message, /ENODEV|ENXIO/, { message });
  });
}

for (const [name, cause] of Object.entries(failing)) {
  t.test(`${name} does not load, and the message says why`, async (t) => {
    t.match((await obstacles(t, name)).map(({ message }) => message).join('\n'), cause);
  });
}
