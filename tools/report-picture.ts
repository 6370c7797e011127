// Renews the README's picture of report.html, from a real `kernrig check` of the example module.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { chromium } from 'playwright-core';
import { withDir } from 'tmp-promise';
import { packageFile } from '../harness/base/package-files.js';
import { requireProgram } from '../harness/host/tools.js';

const width = 1000;
const executablePath = requireProgram('chromium');

async function renewPicture({ path: cwd }: { path: string }): Promise<void> {
  cpSync(packageFile('examples/memo'), cwd, { recursive: true });
  const args = ['check', '.', '--grep', 'write /dev/memo', '--config', packageFile('kernrig.yaml'), '--out', 'out'];
  const { exitCode } = await execa(packageFile('bin/kernrig.js'), args, { cwd, stdio: 'inherit', reject: false });
  if (exitCode !== 1) throw new Error(`kernrig check should find the example's defect, but it exited ${exitCode}`);

  await using browser = await chromium.launch({ executablePath, args: ['--disable-lcd-text'] });
  const page = await browser.newPage({ viewport: { width, height: 700 }, offline: true });
  await page.goto(pathToFileURL(join(cwd, 'out/report.html')).href);
  // The picture ends with the failure's steps, because the lines below them hold paths of this host.
  const failure = page.locator('.test').first();
  const [top, steps] = await Promise.all([failure.boundingBox(), failure.locator('.steps').boundingBox()]);
  if (!top || !steps) throw new Error('report.html shows no failure with its steps');
  const clip = { x: 0, y: top.y, width, height: steps.y + steps.height - top.y };
  await page.screenshot({ path: packageFile('docs/report.png'), fullPage: true, clip });
}

await withDir(renewPicture, { unsafeCleanup: true });
