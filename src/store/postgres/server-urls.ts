// A database URL is written for psql. These functions turn it into what the `pg` package reads in the same way.

const VERIFYING_MODES = ['prefer', 'require', 'verify-ca', 'verify-full'];

/** One URL for each host of a URL that lists several, before the path or in `host=`. Any other URL is given back alone. */
export function splitHosts(url: string): string[] {
  const [, start = '', hosts = '', rest = ''] = /^(\w+:\/\/(?:[^/?#]*@)?)([^/?#]*)(.*)$/s.exec(url) ?? [];
  if (hosts.includes(',')) return hosts.split(',').map((host) => `${start}${host}${rest}`);
  const parameters = parametersOf(url);
  const names = parameters.get('host')?.split(',') ?? [];
  if (names.length < 2) return [url];
  const ports = parameters.get('port')?.split(',') ?? [];
  // A single port is for every host.
  return names.map((host, index) => withParameters(url, { host, port: ports[ports.length > 1 ? index : 0] ?? '' }));
}

/**
 * Adds parameters that state exactly how the server's certificate is verified. Without them, `pg` prints a warning for
 * most values of `sslmode`, will stop verifying for those values in a future version, and supports neither
 * `PGSSLROOTCERT` nor `sslrootcert=system`.
 */
export function withExplicitTls(url: string, environment: NodeJS.ProcessEnv): string {
  const parameters = parametersOf(url);
  // This is `pg`'s own setting, so whoever gives it has chosen its behaviour.
  if (parameters.has('uselibpqcompat')) return url;
  const mode = parameters.get('sslmode') ?? impliedMode(parameters) ?? environment.PGSSLMODE ?? '';
  const root = parameters.get('sslrootcert') ?? environment.PGSSLROOTCERT ?? '';
  const sslrootcert = root === 'system' ? '' : root;
  if (mode === 'verify-ca' && sslrootcert)
    return withParameters(url, { sslmode: mode, sslrootcert, uselibpqcompat: 'true' });
  return VERIFYING_MODES.includes(mode) ? withParameters(url, { sslmode: 'verify-full', sslrootcert }) : url;
}

/** The mode that `pg` takes from a URL's other TLS parameters, which then overrules `PGSSLMODE`. */
function impliedMode(parameters: URLSearchParams): string | null {
  if (['sslrootcert', 'sslcert', 'sslkey'].some((name) => parameters.has(name))) return 'verify-full';
  const ssl = parameters.get('ssl');
  return ssl === 'true' || ssl === '1' ? 'verify-full' : ssl;
}

function parametersOf(url: string): URLSearchParams {
  return new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]);
}

/** The last value of a parameter counts, so the rest of the URL can stay exactly as it was written. */
function withParameters(url: string, parameters: Record<string, string>): string {
  const start = url.replace(/#.*/s, '');
  // `pg` encodes a URL again if its password has a bare %, which would spoil an encoded slash.
  const added = new URLSearchParams(parameters).toString().replaceAll('%2F', '/');
  return `${start}${start.includes('?') ? '&' : '?'}${added}`;
}
