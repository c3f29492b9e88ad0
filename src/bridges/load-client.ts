import { property } from '../core/jobs/read-thrown.ts';
import { RepriseError } from '../core/reprise-error.ts';

/** Loads a broker's client, which is an optional peer dependency. If it is missing, the error says how to install it. */
export function loadClient<Client>(option: string, packageName: string, toInstall: string = packageName): Client {
  // With an import of the client, or of `createRequire`, bundlers would require the package of every app.
  const load = process.getBuiltinModule('node:module').createRequire(import.meta.url);
  try {
    load.resolve(packageName);
  } catch (error) {
    if (property(error, 'code') !== 'MODULE_NOT_FOUND') throw error;
    throw new RepriseError(
      'invalid_config',
      `The option "${option}" needs the package ${packageName}. Install it beside Reprise: npm install ${toInstall}`,
    );
  }
  return load(packageName);
}
