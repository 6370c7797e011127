#!/usr/bin/env node
import './node-version.js';

// An old Node would fail on a static import of the bundle, or on a top-level await, before its version was checked.
import('../bundle/main.js').then(({ main }) => main(process.argv));
