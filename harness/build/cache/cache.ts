import { existsSync, futimesSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digest } from '../../base/digest.js';
import { Memo } from '../../base/memo.js';
import { type Lock, lock, tryLock } from '../../host/lock.js';
import type { Progress } from '../../host/progress.js';
import { sweepAfterKill } from '../../host/sandbox/sweep.js';
import { type Manifest, verifiedManifest, writeManifest } from './manifest.js';

/** A build's result, which never changes once it is published. */
export interface Artifact<T> extends Manifest<T> {
  key: string;
  folder: string;
}

/** A folder to build in, locked until it is disposed of. */
export interface BuildTree extends Lock {
  folder: string;
}

/** Identifies an entry. `inputs` must hold everything that the result depends on. */
export interface Recipe {
  kind: string;
  label: string;
  inputs: unknown[];
  /** The key of an artifact in whose folder this one is kept, so that the two are copied and pruned together. */
  inside?: string;
}

/** Fills an empty folder, and returns the metadata to store with it. `key` is the one that the artifact will have. */
type Build<T> = (folder: string, key: string) => Promise<T>;

/** Raise it when a change to kernrig changes what the same inputs build. */
const format = 2;

/**
 * Holds immutable artifacts, published by rename, and reusable build trees. Each entry has two locks: its users share
 * `.use`, which prevents pruning, and its writer holds `.write`.
 */
export class Cache implements Disposable {
  readonly #artifacts = new Memo<Promise<Artifact<unknown>>>();
  readonly #inUse = new Memo<Promise<void>>();
  readonly #held: Lock[] = [];
  /** Whether this run has added anything. */
  grew = false;

  constructor(
    readonly folder: string,
    private readonly progress: Progress,
    private readonly signal: AbortSignal,
  ) {
    for (const name of ['artifacts', 'trees', 'locks', 'notes']) mkdirSync(join(folder, name), { recursive: true });
  }

  /** Finds an artifact, or builds it. */
  artifact<T>(recipe: Recipe, build: Build<T>): Promise<Artifact<T>> {
    const key = join(recipe.inside ?? '', this.nameOf(recipe));
    return this.#artifacts.of([key], () => this.#obtain(key, recipe.label, build)) as Promise<Artifact<T>>;
  }

  /** The artifact with a key, if the cache has it intact. */
  async find<T>(key: string): Promise<Artifact<T> | undefined> {
    const folder = join(this.folder, 'artifacts', key);
    await this.#use(key.replace(/\/.*/, ''));
    const manifest = verifiedManifest<T>(folder);
    return manifest && { ...manifest, key, folder };
  }

  /** Whether the cache has any artifact of a kind. */
  holds(kind: string): boolean {
    return readdirSync(join(this.folder, 'artifacts')).some((name) => new RegExp(`^${kind}-\\w+$`).test(name));
  }

  /** The path of a build tree, for reading without its lock. */
  treeFolder(recipe: Recipe): string {
    return join(this.folder, 'trees', this.nameOf(recipe));
  }

  /** Locks a build tree, which is in the state that its last user left. */
  async tree(recipe: Recipe): Promise<BuildTree> {
    await this.#use(this.nameOf(recipe));
    const held = await this.#write(this.nameOf(recipe), recipe.label);
    try {
      sweepAfterKill(held);
      return { ...held, folder: this.#labelled(recipe) };
    } catch (error) {
      held[Symbol.dispose]();
      throw error;
    }
  }

  /** A folder for short-lived files, which all runs share. Pruning removes what a killed run has left in it. */
  async scratchFolder(): Promise<string> {
    const recipe = { kind: 'scratch', label: 'short-lived files', inputs: [] };
    await this.#use(this.nameOf(recipe));
    return this.#labelled(recipe);
  }

  /** The path of a small memoised result, which may be deleted at any time. */
  note(topic: string, ...inputs: unknown[]): string {
    return join(this.folder, 'notes', `${topic}-${digest(format, ...inputs)}.json`);
  }

  [Symbol.dispose](): void {
    for (const held of this.#held.splice(0)) held[Symbol.dispose]();
  }

  protected nameOf({ kind, inputs }: Recipe): string {
    return `${kind}-${digest(format, ...inputs)}`;
  }

  #labelled(recipe: Recipe): string {
    const folder = this.treeFolder(recipe);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'label'), recipe.label);
    return folder;
  }

  #use(name: string): Promise<void> {
    return this.#inUse.of([name], async () => {
      const held = await lock(join(this.folder, 'locks', `${name}.use`), 'shared', this.signal);
      this.#held.push(held);
      futimesSync(held.fd, new Date(), new Date());
    });
  }

  async #write(name: string, label: string): Promise<Lock> {
    const path = join(this.folder, 'locks', `${name}.write`);
    const held = await tryLock(path);
    if (held) return held;
    using _waiting = this.progress.task(`waiting for another run that is working on ${label}`);
    return await lock(path, 'exclusive', this.signal);
  }

  async #obtain<T>(key: string, label: string, build: Build<T>): Promise<Artifact<T>> {
    const folder = join(this.folder, 'artifacts', key);
    const ready = await this.find<T>(key);
    if (ready) return ready;

    using _writing = await this.#write(key.replaceAll('/', '+'), label);
    const builtMeanwhile = await this.find<T>(key);
    if (builtMeanwhile) return builtMeanwhile;
    if (existsSync(folder)) this.progress.note(`the cached copy of ${label} is damaged; making it again`);
    const draft = `${folder}.draft`;
    for (const stale of [folder, draft]) await rm(stale, { recursive: true, force: true });
    mkdirSync(draft);
    this.grew = true;
    try {
      const facts = await build(draft, key);
      this.signal.throwIfAborted();
      const manifest = writeManifest(draft, label, facts);
      renameSync(draft, folder);
      return { ...manifest, key, folder };
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }
}
