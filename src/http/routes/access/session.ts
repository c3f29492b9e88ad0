import { z } from 'zod';
import { type Cookies, changePassword, type SignedIn, signIn, signOut } from '../../../access/sessions.ts';
import { setUp } from '../../../access/setup.ts';
import { passwordChangeSchema, roleSchema, setupSchema, signInSchema } from '../../../core/access/accounts.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { INSIDE } from '../../../library/reprise.ts';
import type { Store } from '../../../store/store.ts';
import { readCookies, withCookies } from '../../cookies.ts';
import { respond } from '../../respond.ts';
import { type Call, type Route, route } from '../../route.ts';
import { CALLER_FIELDS } from '../../viewer-fields.ts';
import { signOnRoutes } from './sign-on.ts';

const callerSchema = z.object({
  kind: z
    .enum(['user', 'sso', 'token', 'external'])
    .describe('An sso caller came in by single sign-on. External is a user of the app that hosts Reprise'),
  name: z.string(),
  role: roleSchema,
  queues: z.array(z.string()).optional().describe('The only queues that you can reach'),
  group: z.string().optional().describe('The only group whose entries you can reach'),
});

export const sessionRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/session',
    summary: 'Who you are, and your role and scope',
    role: 'any',
    response: callerSchema.extend({
      redactedQueues: z.array(z.string()).optional().describe('The queues that hide fields from you, if there are any'),
    }),
    viewerFields: CALLER_FIELDS,
    run: async ({ caller, redaction }) => (redaction ? { ...caller, redactedQueues: redaction.queues } : caller),
  }),
  route({
    method: 'post',
    path: '/v1/session',
    summary: 'Sign in',
    role: 'open',
    needsAccounts: true,
    needsPasswords: true,
    body: signInSchema,
    response: callerSchema,
    run: (call) =>
      answer(call, (store, requestCookies) => signIn(store, call.body.name, call.body.password, requestCookies)),
  }),
  route({
    method: 'delete',
    path: '/v1/session',
    summary: 'Sign out',
    role: 'any',
    needsAccounts: true,
    response: callerSchema,
    viewerFields: CALLER_FIELDS,
    run: (call) =>
      answer(call.caller.kind === 'sso' ? call : asUser(call), async (store, requestCookies) => {
        if (call.caller.kind === 'sso') await call.signOn?.signOut(call.caller, requestCookies.session ?? '');
        else await signOut(store, requestCookies);
        return { caller: call.caller, cookies: { session: '' } };
      }),
  }),
  route({
    method: 'post',
    path: '/v1/password',
    summary: 'Change your own password, which ends your other sessions',
    role: 'any',
    needsAccounts: true,
    body: passwordChangeSchema,
    response: callerSchema,
    viewerFields: CALLER_FIELDS,
    run: (call) =>
      answer(asUser(call), (store, requestCookies) =>
        changePassword(store, call.body.currentPassword, call.body.newPassword, requestCookies),
      ),
  }),
  route({
    method: 'post',
    path: '/v1/setup',
    summary: 'Make the first admin with the code that the server printed, and sign in',
    role: 'open',
    needsAccounts: true,
    needsPasswords: true,
    body: setupSchema,
    response: callerSchema,
    run: (call) => answer(call, (store) => setUp(store, call.body)),
  }),
  ...signOnRoutes,
];

function asUser(call: Call): Call {
  if (call.caller.kind === 'user') return call;
  if (call.caller.kind === 'sso')
    throw new RepriseError('invalid_input', 'Change your password at your identity provider.');
  throw new RepriseError('invalid_input', 'A token has no session or password. An admin can revoke it.');
}

/** Answers with the caller, and gives the browser its cookies. */
async function answer(
  { reprise, request }: Call,
  act: (store: Store, requestCookies: Cookies) => Promise<SignedIn>,
): Promise<Response> {
  const { calls, runtime } = reprise[INSIDE].engine;
  const { caller, cookies } = await calls.during(() => act(runtime.store, readCookies(reprise, request)));
  return withCookies(reprise, request, respond(caller), cookies);
}
