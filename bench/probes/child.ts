import { probes } from './catalog.ts';

const { name, args }: { name: keyof typeof probes; args: unknown[] } = JSON.parse(process.argv[2] ?? '');
const result = await Reflect.apply(probes[name], undefined, args);

process.send?.(result ?? 'done', () => process.exit(0));
