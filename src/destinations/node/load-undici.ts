import type * as Undici from 'undici';

let loading: Promise<typeof Undici> | undefined;

/** Loads undici by its file's name, because Bun answers the bare name with a partial package of its own. */
export function loadUndici(): Promise<typeof Undici> {
  loading ??= import('undici/index.js');
  return loading;
}
