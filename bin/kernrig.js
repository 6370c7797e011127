#!/usr/bin/env node
import './node-version.js';

// An old Node would fail on a static import of the loader, or on a top-level await, before its version was checked.
import('./load-bundle.js').then(({ loadBundle }) => loadBundle(process.argv[2]).main(process.argv));
