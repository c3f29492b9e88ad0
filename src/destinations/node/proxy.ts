import { BlockList, isIP } from 'node:net';
import type * as Undici from 'undici';
import type { buildConnector, Dispatcher, EnvHttpProxyAgent } from 'undici';
import { basicCredentialsOf } from '../../core/destinations/webhook-options.ts';
import { retryableError } from '../faults.ts';
import { loadUndici } from './load-undici.ts';

/** As long as undici waits for a connection. */
const TUNNEL_TIMEOUT_MS = 10_000;

/** The values of `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. One that is not set is empty. */
export interface Proxies {
  readonly httpProxy: string;
  readonly httpsProxy: string;
  readonly noProxy: string;
}

/** The proxies for a URL, or null if it needs none. undici's agent then matches its name against `noProxy`. */
export function proxiesFor(url: URL, env: NodeJS.ProcessEnv): Proxies | null {
  const proxies = {
    httpProxy: readVariable(env, 'HTTP_PROXY'),
    httpsProxy: url.protocol === 'https:' ? readVariable(env, 'HTTPS_PROXY') : '',
    noProxy: readVariable(env, 'NO_PROXY'),
  };
  return (proxies.httpProxy || proxies.httpsProxy) && !isDirect(url, proxies.noProxy) ? proxies : null;
}

/**
 * Whether to connect without a proxy. This is true for loopback addresses, which a proxy cannot reach, and for the
 * address ranges in `NO_PROXY`, which undici does not read.
 */
function isDirect({ hostname }: URL, noProxy: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, '');
  if (!isIP(address)) return /(^|\.)localhost$/.test(hostname);
  const ranges = new BlockList();
  for (const entry of ['127.0.0.0/8', '::1', ...noProxy.split(/[,\s]+/)]) {
    const [, network = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(entry) ?? [];
    const bits = isIP(network) === 4 ? 32 : 128;
    if (isIP(network)) ranges.addSubnet(network, Math.min(Number(prefix ?? bits), bits), familyOf(network));
  }
  return ranges.check(address, familyOf(address));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}

/**
 * A dispatcher that sends each request through its proxy, unless `NO_PROXY` names its host. With `findTunnelTarget`,
 * every request goes through a tunnel to the address and port that it gives.
 */
export function openProxyAgent(
  undici: typeof Undici,
  proxies: Proxies,
  options: EnvHttpProxyAgent.Options = {},
  findTunnelTarget?: () => Promise<string>,
): EnvHttpProxyAgent {
  const httpProxy = proxyUrl('HTTP_PROXY', proxies.httpProxy);
  const open = (origin: string | URL, given: object): Dispatcher =>
    options.connections === 1 ? new undici.Client(origin, given) : new undici.Pool(origin, given);
  return new undici.EnvHttpProxyAgent({
    ...options,
    httpProxy,
    httpsProxy: proxyUrl('HTTPS_PROXY', proxies.httpsProxy),
    noProxy: proxies.noProxy,
    // Most proxies open tunnels only to port 443, so plain HTTP is handed to the proxy as it is.
    proxyTunnel: findTunnelTarget !== undefined,
    factory: (origin, given) => open(origin, origin === httpProxy ? namingProxy(given) : given),
    clientFactory(origin, given) {
      const client = open(origin, { ...namingProxy(given), headersTimeout: TUNNEL_TIMEOUT_MS });
      return findTunnelTarget ? tunnellingTo(findTunnelTarget, client) : client;
    },
  });
}

/** Makes a proxy's client ask for tunnels to the target that `findTarget` gives, whatever host the request names. */
function tunnellingTo(findTarget: () => Promise<string>, client: Dispatcher): Dispatcher {
  const connect = client.connect.bind(client);
  return Object.assign(client, {
    async connect(options: Dispatcher.ConnectOptions) {
      const target = await findTarget();
      return connect({ ...options, path: target, headers: { ...options.headers, host: target } as never });
    },
  });
}

/**
 * Wraps the `connect` option so that its errors name the proxy. Otherwise a failure to reach the proxy would look like
 * a failure of the receiver.
 */
function namingProxy(options: object): { connect: buildConnector.connector } {
  const { connect } = options as { connect: buildConnector.connector };
  return {
    connect: (target, callback) =>
      connect(target, (cause, socket) => {
        if (cause) callback(new Error('connecting to the proxy', { cause }), null);
        else callback(null, socket);
      }),
  };
}

/** The passwords of the proxies, and the header values that carry them. A proxy's error page may repeat a request's headers. */
export function secretsOfProxies(env: NodeJS.ProcessEnv): string[] {
  return ['HTTP_PROXY', 'HTTPS_PROXY'].flatMap((name) => {
    const url = parseProxyUrl(readVariable(env, name));
    return url ? [url.password, unescape(url.password), basicCredentialsOf(url)?.split(' ')[1] ?? ''] : [];
  });
}

function readVariable(env: NodeJS.ProcessEnv, name: string): string {
  return (env[name.toLowerCase()] || env[name] || '').trim();
}

/** As for curl, the scheme may be left out. */
function parseProxyUrl(value: string): URL | null {
  return URL.parse(value.includes('://') ? value : `http://${value}`);
}

/** Validates and normalises a proxy's URL. The error does not quote the value, which may contain a password. */
function proxyUrl(name: string, value: string): string {
  if (value === '') return value;
  const url = parseProxyUrl(value);
  if (url && /^https?:$/.test(url.protocol) && !/%(?![\da-f]{2})/i.test(url.href)) return url.href;
  throw retryableError(
    'ENETWORK',
    `${name} is not the URL of a proxy, such as http://proxy.example:3128. Percent-encode any password`,
  );
}

const fetchAgents = new Map<string, EnvHttpProxyAgent>();

/** `fetch`, through the proxy that the environment names. */
export async function fetchThroughProxy(url: string, init: RequestInit, env = process.env): Promise<Response> {
  const proxies = proxiesFor(new URL(url), env);
  if (!proxies) return fetch(url, init);
  const undici = await loadUndici();
  const key = JSON.stringify(proxies);
  const dispatcher = fetchAgents.get(key) ?? openProxyAgent(undici, proxies);
  fetchAgents.set(key, dispatcher);
  // Use the installed undici's `fetch`, because the dispatcher may not work with the undici that is built into Node.
  // The casts are needed only because the two declare different types.
  return (undici.fetch as unknown as typeof fetch)(url, { ...init, dispatcher } as unknown as RequestInit);
}
