import type * as Undici from 'undici';

/** Loads undici by its file's name, because Bun answers the bare name with a partial package of its own. */
export function loadUndici(): Promise<typeof Undici> {
  return import('undici/index.js');
}
