// CORS headers for the routes that take a write key. These routes read no cookie, so pages of any site may call them.

export function allowAnyOrigin(response: Response): Response {
  response.headers.set('access-control-allow-origin', '*');
  response.headers.set('access-control-expose-headers', 'retry-after');
  return response;
}

/** The answer to a browser that asks whether it may post. */
export function preflight({ headers }: Request): Response {
  return allowAnyOrigin(
    new Response(null, {
      status: 204,
      headers: {
        'access-control-allow-methods': 'POST',
        'access-control-allow-headers': headers.get('access-control-request-headers') ?? 'authorization, content-type',
        'access-control-max-age': '86400',
        vary: 'access-control-request-headers',
      },
    }),
  );
}
