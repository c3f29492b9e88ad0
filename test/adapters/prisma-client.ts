import { PrismaPg } from '@prisma/adapter-pg';
import { getPrismaClient } from '@prisma/client/runtime/client';

const COMPILER = '@prisma/client/runtime/query_compiler_small_bg.postgresql';

/**
 * Prisma's real client, for a schema with no models. It is set up here as `prisma generate` would set it up, because
 * that command downloads programs from outside npm.
 */
export function openPrisma(connectionString: string) {
  const PrismaClient = getPrismaClient({
    previewFeatures: [],
    clientVersion: '7',
    engineVersion: '',
    activeProvider: 'postgresql',
    inlineSchema: 'datasource db {\n  provider = "postgresql"\n}\n',
    runtimeDataModel: { models: {}, enums: {}, types: {} },
    parameterizationSchema: { strings: [], graph: 'AAAA' },
    compilerWasm: {
      importName: './query_compiler_small_bg.js',
      getRuntime: () => import(`${COMPILER}.mjs`),
      async getQueryCompilerWasmModule() {
        const { wasm } = await import(`${COMPILER}.wasm-base64.mjs`);
        return new WebAssembly.Module(Buffer.from(wasm, 'base64'));
      },
    },
  });
  return new PrismaClient({ adapter: new PrismaPg({ connectionString }) });
}
