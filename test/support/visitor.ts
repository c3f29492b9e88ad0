import type { HttpHandler } from '../../src/http/index.ts';

export const PASSWORD = 'correct horse battery';

/** Calls a fetch handler and keeps its cookies, as a browser does, except that it never lets one expire. */
export function visitor(handler: HttpHandler, always: Record<string, string> = {}, origin = 'http://reprise.test') {
  const cookies = new Map<string, string>();
  async function send(method: string, path: string, body?: unknown, given: Record<string, string> = {}) {
    const cookie = [...cookies].map((pair) => pair.join('=')).join('; ');
    const init = { method: method.toUpperCase(), headers: { cookie, ...always, ...given }, body: JSON.stringify(body) };
    const response = await handler(new Request(origin + path, init));
    const { status, headers } = response;
    for (const line of headers.getSetCookie()) {
      const [name, value] = line.split(/[=;]/);
      cookies.set(name, value);
    }
    const text = await response.text();
    return {
      status,
      headers,
      text,
      json: headers.get('content-type') === 'application/json' ? JSON.parse(text) : null,
    };
  }
  return {
    cookies,
    send,
    get: (path: string) => send('GET', path),
    signIn: (name: string, password = PASSWORD) => send('POST', '/v1/session', { name, password }),
    /** The status of asking who is signed in. */
    check: async () => (await send('GET', '/v1/session')).status,
  };
}

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
