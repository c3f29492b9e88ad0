import { getMimeType } from 'hono/utils/mime';
import { hashSecret } from '../access/secret.ts';
import { type Panel, type PanelFile, servePanel } from '../http/panel-server.ts';
import { ROUTES } from '../http/routes/index.ts';

/** The part of a static assets binding that Reprise uses. */
export interface AssetsBinding {
  fetch(url: string): Promise<{ readonly ok: boolean; arrayBuffer(): Promise<ArrayBuffer> }>;
}

/** Serves the panel from a Worker's static assets, with the same headers as from a folder. */
export function assetsPanel(assets: AssetsBinding | undefined): Panel {
  return servePanel({
    async find(path) {
      // Only a path with a file extension can be one of the panel's files, and a route of the API takes precedence.
      if (!getMimeType(path) || ROUTES.some((route) => route.path === path)) return undefined;
      const reply = await assets?.fetch(`https://assets.invalid${path}`);
      return reply?.ok ? make(path, Buffer.from(await reply.arrayBuffer())) : undefined;
    },
    make,
    advice: 'Give the Worker an assets binding to node_modules/reprise-queue/dist/panel.',
  });
}

async function make(name: string, bytes: Buffer): Promise<PanelFile> {
  // The name of a file under /assets holds a hash of its content already.
  const version = name.startsWith('/assets/') ? name : bytes.toString('latin1');
  return { type: getMimeType(name) ?? 'application/octet-stream', etag: `W/"${hashSecret(version)}"`, bytes };
}
