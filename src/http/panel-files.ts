import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { getMimeType } from 'hono/utils/mime';
import type { PanelFile } from './panel-server.ts';

/**
 * Every file in the folder, by its URL path; none if there is no such folder. Requests are only ever looked up in
 * this map, so no part of a URL reaches the file system.
 */
export async function readPanelFiles(folder: string): Promise<Map<string, PanelFile>> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch((error) => {
    if (error.code === 'ENOENT') return [];
    throw error;
  });
  const files = new Map<string, PanelFile>();
  for (const entry of entries.filter((entry) => entry.isFile())) {
    const path = join(entry.parentPath, entry.name);
    files.set(`/${relative(folder, path).replaceAll(sep, '/')}`, await panelFile(entry.name, await readFile(path)));
  }
  return files;
}

export async function panelFile(name: string, bytes: Buffer): Promise<PanelFile> {
  return {
    type: getMimeType(name) ?? 'application/octet-stream',
    // The ETag is weak because the plain file and the gzipped file share it.
    etag: `W/"${createHash('sha256').update(bytes).digest('base64url')}"`,
    bytes,
    gzipped: await promisify(gzip)(bytes),
  };
}
