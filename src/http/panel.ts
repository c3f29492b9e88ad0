import { join } from 'node:path';
import { panelFile, readPanelFiles } from './panel-files.ts';
import { type Panel, type PanelFile, servePanel } from './panel-server.ts';

/** Serves the built panel from a folder, which it reads into memory at the first request. */
export function createPanel(folder?: string): Panel {
  let loading: Promise<Map<string, PanelFile>> | undefined;
  return servePanel({
    async find(path) {
      loading ??= readPanelFiles(folder ?? join(import.meta.dirname ?? '', '../../dist/panel'));
      const files = await loading.catch((error) => {
        loading = undefined;
        throw error;
      });
      return files.get(path);
    },
    make: panelFile,
    advice: 'In a clone, run npm run build. With a bundler, leave reprise-queue external.',
  });
}
