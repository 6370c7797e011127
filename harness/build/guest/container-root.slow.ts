import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { build } from '../../library/index.js';
import { assertPassed, folderWith, kernrig, runPaths } from '../../testing/cli.js';
import { startPodman } from '../../testing/podman.js';
import { importImage, importSmallImage, smallImageSuite } from '../../testing/small-image.js';

const { env, podman, stop } = await startPodman({ withBaseImage: false });
t.teardown(stop);
Object.assign(process.env, env);

const name = 'localhost/kernrig-test:latest';
const kernel = 'prebuilt';
const options = ['--kernel', kernel, '--jobs', '1'];
const config = packageFile('kernrig.yaml');

const shellIn = (t, image, line, env = {}) =>
  kernrig(['shell', '--config', config, ...options, '--userland', `image:${image}`, '--', line], {
    cwd: folderWith(t),
    env,
  });

t.test("an image's files keep their owners and variables, and are converted once", async (t) => {
  await importSmallImage(t, podman, name);
  const run = await runPaths(t, ['image.yaml'], options, { cwd: folderWith(t, smallImageSuite(name)) });
  assertPassed(t, run);
  t.match(run.stderr, 'making the userland of the image');
  t.equal(await podman('ps', '--all', '--quiet'), '', 'no container is left');

  const shell = await shellIn(t, name, 'which-one');
  t.match(shell, { exitCode: 0, stdout: /^first$/ });
  t.notMatch(shell.stderr, 'making the userland');

  await using rig = await build({ config, kernel, jobs: 1, userland: { image: name } });
  await using machine = await rig.start();
  t.match(await machine.run('cat /home/app/note'), { stdout: 'from the image' });
});

t.test("a name that has moved to another image gives that image, and one with no shell gets busybox's", async (t) => {
  await importImage(t, podman, folderWith(t, { only: 'a file\n' }), name);
  const line = 'read text </only; test ! -e /home/app && sudo sh -c "echo $text"';
  t.match(await shellIn(t, name, line), { exitCode: 0, stdout: /^a file$/ });
});

t.test('an image that cannot be used is refused with the cause', async (t) => {
  await importImage(t, podman, folderWith(t, { only: '' }), name, '--arch=arm64');
  t.match(await shellIn(t, name, 'true'), { exitCode: 2, stderr: /is for arm64, and the guest needs one for amd64/ });
  t.match(await shellIn(t, 'localhost/none', 'true'), { exitCode: 3, stderr: /no image localhost\/none; to fix it/ });
  t.match(await shellIn(t, name, 'true', { DOCKER_HOST: `unix://${folderWith(t)}/none` }), {
    exitCode: 3,
    stderr: /this userland is a container, and no container engine answers/,
  });
  t.match(await shellIn(t, 'a b', 'true'), { exitCode: 2, stderr: /--userland must name an image/ });
});
