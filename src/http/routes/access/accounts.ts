import {
  createdTokenSchema,
  newTokenSchema,
  newUserSchema,
  tokenSchema,
  userChangeSchema,
  userSchema,
} from '../../../core/access/accounts.ts';
import { found } from '../../found.ts';
import { type Route, route } from '../../route.ts';
import { wholeListRoute } from '../../whole-list-route.ts';

export const accountRoutes: readonly Route[] = [
  wholeListRoute({
    path: '/v1/admin/users',
    summary: 'Every user',
    role: 'admin',
    item: userSchema,
    list: ({ reprise }) => reprise.users.list(),
  }),
  route({
    method: 'post',
    path: '/v1/admin/users',
    summary: 'Add a user',
    role: 'admin',
    status: 201,
    body: newUserSchema,
    response: userSchema,
    run: ({ reprise, actor, body }) => reprise.users.as(actor).create(body),
  }),
  route({
    method: 'get',
    path: '/v1/admin/users/{id}',
    summary: 'One user, by id or name',
    role: 'admin',
    response: userSchema,
    run: ({ reprise, param }) => found('user', reprise.users.get(param('id'))),
  }),
  route({
    method: 'patch',
    path: '/v1/admin/users/{id}',
    summary: "Change a user's role or password, by id or name",
    role: 'admin',
    body: userChangeSchema,
    response: userSchema,
    run: ({ reprise, actor, param, body }) => reprise.users.as(actor).update(param('id'), body),
  }),
  route({
    method: 'delete',
    path: '/v1/admin/users/{id}',
    summary: 'Remove a user, by id or name',
    role: 'admin',
    response: userSchema,
    run: ({ reprise, actor, param }) => reprise.users.as(actor).remove(param('id')),
  }),
  wholeListRoute({
    path: '/v1/admin/tokens',
    summary: 'Every API token, with its last use',
    role: 'admin',
    item: tokenSchema,
    list: ({ reprise }) => reprise.tokens.list(),
  }),
  route({
    method: 'post',
    path: '/v1/admin/tokens',
    summary: 'Make an API token, and show it this once',
    role: 'admin',
    status: 201,
    body: newTokenSchema,
    response: createdTokenSchema,
    run: ({ reprise, actor, body }) => reprise.tokens.as(actor).create(body),
  }),
  route({
    method: 'get',
    path: '/v1/admin/tokens/{id}',
    summary: 'One API token, by id or name',
    role: 'admin',
    response: tokenSchema,
    run: ({ reprise, param }) => found('token', reprise.tokens.get(param('id'))),
  }),
  route({
    method: 'delete',
    path: '/v1/admin/tokens/{id}',
    summary: 'Revoke an API token, by id or name',
    role: 'admin',
    response: tokenSchema,
    run: ({ reprise, actor, param }) => reprise.tokens.as(actor).revoke(param('id')),
  }),
];
