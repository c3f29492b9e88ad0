import { describe, expect, it } from 'vitest';
import { ROUTES } from '../../src/http/routes/index.ts';
import { apiClient } from '../support/api-client.ts';
import { ADMIN_TOKEN, useWorkerd } from './deploy.ts';

const deploy = useWorkerd({ withAssets: true });

const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };

describe('a visitor to a Worker on D1', () => {
  it('gets the panel with its security headers, and with no query', async () => {
    const { url, usages, change } = await deploy();
    const page = await fetch(url);
    expect(page.headers.get('content-security-policy')).toContain("default-src 'none'");
    const [path] = /assets\/[^"]+\.js/.exec(await page.text()) ?? [];
    const script = await fetch(`${url}/${path}`);
    expect(script.headers.get('content-type')).toContain('text/javascript');
    expect(script.headers.get('x-content-type-options')).toBe('nosniff');
    expect(await script.text()).toContain('import');
    await change();
    expect(usages.map(({ queries }) => queries)).toEqual([0, 0]);
    expect((await fetch(`${url}/assets/missing.js`, { headers })).status).toBe(404);
  });

  it('needs credentials, and every route answers within the limits', async () => {
    const { url, api } = await deploy();
    for (const { method, path, role } of ROUTES) {
      const target = url + path.replace(/\{\w+\}/g, 'google-ads');
      const call = async (headers = {}) => {
        const response = await fetch(target, { method: method.toUpperCase(), headers });
        await response.arrayBuffer();
        return response.status;
      };
      if (role !== 'open' && role !== 'writeKey') expect(await call(), path).toBe(401);
      expect(await call(headers), path).toBeLessThan(500);
    }
    expect((await api.get('/readyz')).status).toBe(200);
  });

  it('signs in with a password, several at once', async () => {
    const { url, api } = await deploy();
    const user = { name: 'operator', password: 'a long enough password' };
    expect((await api.post('/v1/admin/users', { ...user, role: 'operator' })).status).toBe(201);
    const signIn = (password: string) =>
      apiClient(url, null).post('/v1/session', { ...user, password }, { origin: url });
    const [right, wrong] = await Promise.all([signIn(user.password), signIn('not the right password')]);
    expect([right.status, wrong.status]).toEqual([200, 401]);
    const cookie = right.headers.getSetCookie().map((line) => line.split(';')[0]);
    expect((await fetch(`${url}/v1/admin/dlq`, { headers: { cookie: cookie.join('; ') } })).status).toBe(200);
  });

  it('is told only that the Worker cannot start, while the log says why', async () => {
    const { api, errors, change } = await deploy({ vars: { REPRISE_ADMIN_TOKEN: 'short' } });
    expect(await api.get('/v1/admin/dlq')).toMatchObject({ status: 500, json: { error: { code: 'invalid_config' } } });
    await change();
    expect(errors.splice(0)).toEqual([expect.stringContaining('adminToken')]);
  });
});
