import { Markup } from './markup.js';

export const style = new Markup(`
:root {
  color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif;
  --page: #fff; --ink: #1d2329; --faint: #59636e; --panel: #f5f7f9; --rule: #d8dee4; --link: #0a5cc2;
  --pass: #17702f; --fail: #b81f29; --skip: #7d5800; --error: #8a3fc4; --harm: #fff0ef;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111519; --ink: #e3e8ed; --faint: #9aa5b1; --panel: #1a2027; --rule: #323b45; --link: #74b4ff;
    --pass: #5fcf78; --fail: #ff8c87; --skip: #e0b341; --error: #cfa1fa; --harm: #331b1d;
  }
  .plots img { filter: invert(.92) hue-rotate(180deg); }
}
* { box-sizing: border-box; }
body { max-width: 84rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; background: var(--page); color: var(--ink); overflow-wrap: anywhere; }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
h1 { margin: 0 0 .4rem; font-size: 1.7rem; line-height: 1.25; }
h2 { margin: 2.2rem 0 .6rem; font-size: 1.2rem; }
h3 { margin: 1.1rem 0 .3rem; font-size: 1rem; }
p, ul { margin: .4rem 0; } small, .faint { color: var(--faint); font-weight: normal; }
code, pre { font: 12.5px/1.45 ui-monospace, "DejaVu Sans Mono", monospace; }
pre { margin: 0; white-space: pre-wrap; tab-size: 8; }
.box { margin: .5rem 0; padding: .6rem .8rem; border-radius: 6px; background: var(--panel); }
.box.harm { background: var(--harm); }
.pass { color: var(--pass); } .fail { color: var(--fail); } .skip { color: var(--skip); } .error { color: var(--error); }
.plain { color: var(--faint); }
.badge { flex: none; display: inline-block; min-width: 3.2rem; padding: 0 .45rem; border: 1px solid; border-radius: 1rem;
  font-size: 12px; font-weight: 600; text-align: center; white-space: nowrap; }
h3 .badge { white-space: normal; }
.bar { display: flex; gap: 2px; height: 6px; margin: .7rem 0; } .bar span { min-width: 6px; border-radius: 3px; background: currentColor; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.3rem; margin-top: .8rem; }

summary { cursor: pointer; }
.fold { margin: .4rem 0; } .fold > summary { color: var(--faint); }
.row { border-top: 1px solid var(--rule); }
.row > summary { display: flex; gap: .6rem; align-items: baseline; padding: .35rem .3rem; }
.row > summary::before { content: "▸"; color: var(--faint); } .row[open] > summary::before { content: "▾"; }
.row > summary:hover, .row:has(> :target) > summary { background: var(--panel); }
.row[open] > summary .name { font-weight: 600; } .row[open] > summary .gist { visibility: hidden; }
.row .gist { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.row .time { flex: none; }
.row > div { margin: 0 0 1.2rem 1.5rem; scroll-margin-top: 3rem; }

.wide { overflow-x: auto; }
table { margin: .3rem 0; border-collapse: collapse; font-size: 14px; overflow-wrap: normal; }
th, td { padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: baseline; }
th { color: var(--faint); font-weight: 600; vertical-align: bottom; }
.n { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.grid :is(td, th) + * { padding: .2rem .6rem; text-align: center; } .grid td a { display: block; font-weight: 700; }
.grid td:has(.fail, .error) { background: var(--harm); }
.stack td { padding-block: 0; border: 0; } .stack .at { color: var(--fail); font-weight: 700; }
.steps { width: 100%; table-layout: fixed; overflow-wrap: anywhere; } .steps th:first-child { width: 34%; }
.steps :is(td, th) { padding: .3rem .5rem; } .steps :is(td, th) + * { border-left: 1px solid var(--rule); }
.steps .at > :first-child { background: var(--harm); box-shadow: inset 3px 0 var(--fail); }
.steps td > pre { max-height: 26rem; overflow-y: auto; } mark { background: none; color: var(--fail); }
.source { white-space: pre; overflow-x: auto; } .source .ran { color: var(--pass); }
.source .missed { color: var(--fail); background: var(--harm); }
.plots img { display: block; max-width: 100%; margin: .6rem 0; border-radius: 6px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; margin: .8rem 0 0; font-size: 14px; align-items: baseline; }
dt { color: var(--faint); } dd { margin: 0; } dd code { user-select: all; }
@media (max-width: 40rem) { .row > div { margin-left: .3rem; } .row .gist { visibility: hidden; } }
`);
