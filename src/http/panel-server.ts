import { parseAccept } from 'hono/utils/accept';
import { RepriseError } from '../core/reprise-error.ts';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
  'x-content-type-options': 'nosniff',
  // Not no-referrer, under which a browser sends "Origin: null" with the panel's own writes.
  'referrer-policy': 'same-origin',
  vary: 'accept-encoding',
};

/**
 * The page uses relative URLs, so its own URL must end in a slash. Behind a proxy or router that strips the prefix,
 * only the browser knows whether it does, so a small script adds the slash. The script's URL is only a query string,
 * which reaches this handler with or without the slash.
 */
const SLASH_QUERY = '?add-slash';
const SLASH_SCRIPT =
  "if (!/\\/(index\\.html)?$/.test(location.pathname)) location.replace(location.href.replace(/(?=[?#])|$/, '/'));";

/** Answers a request for the page or one of its files, given its path below the base. Null for any other. */
export type Panel = (request: Request, path: string) => Promise<Response | null>;

/** One file of the built panel, ready to send. */
export interface PanelFile {
  readonly type: string;
  readonly etag: string;
  readonly bytes: Buffer;
  /** Left out where the host compresses replies itself. */
  readonly gzipped?: Buffer;
}

/** Where the built panel's files come from. */
interface PanelSource {
  find(path: string): Promise<PanelFile | undefined>;
  /** Makes a `PanelFile` from content that is generated at run time. */
  make(name: string, bytes: Buffer): Promise<PanelFile>;
  /** Advice for the error message that is sent when the panel's files are missing. */
  readonly advice: string;
}

/** Serves the built panel. Its files hold no data, so they need no credentials. */
export function servePanel({ find, make, advice }: PanelSource): Panel {
  return async (request, path) => {
    if ((request.method !== 'GET' && request.method !== 'HEAD') || path.startsWith('/v1/')) return null;
    const { pathname, search } = new URL(request.url);
    if (path === '/' && !pathname.endsWith('/')) {
      // The redirect is relative, because a proxy may have removed a prefix from the path.
      const location = `./${pathname.split('/').at(-1)}/${search}`;
      return new Response(null, { status: 302, headers: { location } });
    }
    if (path !== '/' && path !== '/index.html') {
      const file = await find(path);
      return file ? send(request, file, path.startsWith('/assets/')) : null;
    }
    const page = (await find('/index.html'))?.bytes.toString();
    if (page === undefined) throw new RepriseError('not_found', `The panel's files are missing. ${advice}`);
    if (search === SLASH_QUERY) return send(request, await make('slash.js', Buffer.from(SLASH_SCRIPT)), false);
    const withScript = page.replace(/<script|<\/head>/, `<script src="${SLASH_QUERY}"></script>$&`);
    return send(request, await make('index.html', Buffer.from(withScript)), false);
  };
}

function send(request: Request, { type, etag, bytes, gzipped = bytes }: PanelFile, hashedName: boolean): Response {
  const cacheControl = hashedName ? 'public, max-age=31536000, immutable' : 'no-cache';
  const headers = new Headers({ ...HEADERS, etag, 'cache-control': cacheControl });
  if (request.headers.get('if-none-match')?.includes(etag)) return new Response(null, { status: 304, headers });
  const accepted = parseAccept(request.headers.get('accept-encoding') ?? '');
  const compress = gzipped.length < bytes.length && accepted.some(({ type, q }) => type === 'gzip' && q > 0);
  const body = compress ? gzipped : bytes;
  if (compress) headers.set('content-encoding', 'gzip');
  headers.set('content-type', type);
  headers.set('content-length', String(body.length));
  return new Response(body, { headers });
}
