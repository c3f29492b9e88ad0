import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';

it("the example delivers each customer's events in order, and the one who is down delays nobody", async () => {
  const { exited, output } = runProgram(
    [process.execPath, join(ROOT, 'examples/customer-webhooks.mjs')],
    tempFolder(),
    {},
  );
  expect([await exited, output.stderr]).toEqual([0, '']);
  const [before, after] = output.stdout.split('initech gives a new URL');
  const takenBy = (customer: string, text: string) =>
    text.match(new RegExp(`(?<=${customer} answered 200 to )\\w+`, 'g'));
  const inOrder = ['created', 'paid', 'shipped'];
  expect(before).toContain('globex answered 503 to created');
  expect([takenBy('acme', before), takenBy('globex', before), takenBy('initech', before)]).toEqual([
    inOrder,
    inOrder,
    null,
  ]);
  expect(takenBy('initech', after)).toEqual(inOrder);
});
