import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { chromium } from 'playwright-core';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { requireProgram } from '../../host/tools.js';
import { folderWith, kernrig } from '../../testing/cli.js';
import { hostile, metric, result, resultsOf } from '../../testing/sample-results.js';

// These need the host's `chromium` and `xmllint`. With SCREENSHOTS=FOLDER they leave a picture of each page there.

const browser = await chromium.launch({ executablePath: requireProgram('chromium'), timeout: 0 });
t.teardown(() => browser.close());
const fixture = packageFile('harness/results/fixtures/version-1');

/** The least contrast of any text that is shown, as WCAG measures it. It runs in the page. */
function leastContrast() {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (value) => (value <= 10.3 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => sum + weight * linear(channels(colour)[at]), 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  const hasText = (element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const shown = [...document.body.querySelectorAll('*')].filter(
    (element) => hasText(element) && element.checkVisibility(),
  );
  const ratios = shown.map((element) => luminance(getComputedStyle(element).color) / luminance(behind(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}

/** Renders stored results, opens the page far from its folder, and checks what must hold of any page. */
async function open(t, name, cwd, ...args) {
  await kernrig(['report', ...args, '--out', 'out'], { cwd });
  t.equal(
    (await execa('xmllint', ['--noout', join(cwd, 'out/junit.xml')], { reject: false })).exitCode,
    0,
    'junit.xml is XML',
  );
  const alone = join(folderWith(t), 'report.html');
  copyFileSync(join(cwd, 'out/report.html'), alone);
  const page = await browser.newPage({ viewport: { width: 1280, height: 1400 } });
  page.setDefaultTimeout(300_000);
  t.teardown(() => page.close());
  const events = [];
  for (const event of ['dialog', 'console', 'pageerror']) page.on(event, (it) => events.push(`${event} ${it}`));
  page.on('request', (request) => events.push(request.url()));
  await page.goto(pathToFileURL(alone).href);
  t.strictSame(events, [pathToFileURL(alone).href], 'it loads nothing else, and runs nothing');

  const backgrounds = [];
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    t.ok((await page.evaluate(leastContrast)) >= 4.5, `all text can be read in ${colorScheme}`);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
  t.not(backgrounds[0], backgrounds[1]);
  for (const width of [400, 1280]) {
    await page.setViewportSize({ width, height: 1400 });
    t.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `it fits ${width} pixels`);
  }
  return page;
}

t.test('a real run', async (t) => {
  const page = await open(t, 'run', folderWith(t), fixture);
  const first = page.locator('.test').first();
  t.match(await first.innerText(), /warns[\s\S]*greeter\/greeter.c:\d+ +WARN\(1[\s\S]*set_warn \[greeter_test\]/);
  const row = first.locator('.steps tr', { hasText: 'write 1 byte' });
  const [step, log] = await Promise.all([0, 1].map((at) => row.locator('td').nth(at).boundingBox()));
  t.ok(step.y === log.y && step.x < log.x, 'a step is beside its log');
  t.match(await row.locator('mark').allInnerTexts().then(String), 'greeter was told to warn');
  t.ok(
    await page
      .locator('.plots img')
      .first()
      .evaluate((image) => image.naturalWidth > 100),
    'the plot is drawn',
  );
});

t.test('1,000 tests in each of four cells', async (t) => {
  const [warns, wrong] = JSON.parse(readFileSync(join(fixture, 'results.json'), 'utf8')).tests;
  const cells = ['next-20261224', 'v6.12.122'].flatMap((kernel) =>
    ['gcc', 'clang'].map((toolchain) => ({ kernel, toolchain })),
  );
  const tests = cells.flatMap((cell, column) =>
    Array.from({ length: 1000 }, (_, at) => {
      const [suite, name] = [`suite ${Math.floor(at / 100)}`, `test ${at}`];
      const own = { id: name, suite, file: `${suite}.yaml`, name, cell };
      if (at % 150 === 149 && column < 2) return { ...warns, ...own, log: 'warns.log' };
      return result(name, at % 333 === 7 && column === 3 ? 'skip' : 'pass', { ...own, log: 'other.log' });
    }),
  );
  const logs = {
    'run/warns.log': readFileSync(join(fixture, warns.log)),
    'run/other.log': readFileSync(join(fixture, wrong.log)),
  };
  const cwd = folderWith(t, { 'run/results.json': JSON.stringify(resultsOf(tests, { cells })), ...logs });
  const page = await open(t, 'many', cwd, 'run');
  t.equal(await page.locator('.test').count(), 4000);
  t.equal(await page.locator('main > section').first().locator('.test').count(), 12, 'the failures come first');
  t.equal(await page.locator('#matrix > .grid tbody tr').count(), 9, 'the matrix shows the rows that differ');
  await page.locator('#matrix a.skip').last().click();
  await page.waitForFunction(() => document.querySelector(':target')?.checkVisibility());
  t.match(await page.locator(':target').innerText(), 'it is a skip', 'a mark opens its test');
});

t.test('a comparison, with hostile text everywhere', async (t) => {
  const finding = {
    kind: hostile,
    title: hostile,
    report: hostile,
    file: hostile,
    line: 1,
    source: hostile,
    step: 1,
    count: 2,
    stack: [{ function: hostile }],
  };
  const run = (status, cost) =>
    resultsOf([
      result(hostile, status, {
        message: hostile,
        log: 'log',
        again: hostile,
        notes: [hostile],
        findings: status === 'fail' ? [finding] : [],
      }),
      result('timed', 'pass', { metrics: [{ ...metric(cost, 'instructions'), unit: hostile.slice(0, 25) }] }),
    ]);
  const cwd = folderWith(t, {
    'base/results.json': JSON.stringify(run('pass', 100)),
    'new/results.json': JSON.stringify(run('fail', 120)),
    'new/log': `# ${hostile}`,
  });
  const page = await open(t, 'comparison', cwd, 'new', '--base', 'base');
  t.match(await page.locator('#changes').innerText(), /broke\s+s › <script>alert/);
  t.match(await page.locator('#comparisons').innerText(), /slower\s+s › timed\s+call\s+100\s+120\s+\+20\.0%/);
});
