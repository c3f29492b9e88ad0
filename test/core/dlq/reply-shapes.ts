/** The parts of a reply that differ from one job to the next. */
export interface Varying {
  id: string;
  time: string;
  n: number;
  /** A value from the payload. */
  echo: string;
}

type Shape = [name: string, reason: string | null, body: (varying: Varying) => unknown, status?: number];

const stripe = (error: object, { id }: Varying) => ({
  error: { ...error, request_log_url: `https://dashboard.stripe.com/logs/req_${id}`, type: 'invalid_request_error' },
});

const spring = ({ time, echo, n }: Varying, field: string) => ({
  timestamp: time,
  status: 400,
  error: 'Bad Request',
  errors: [
    {
      codes: [`Size.order.${field}`, 'Size'],
      arguments: [{ defaultMessage: field, code: field }, 25, 5],
      defaultMessage: 'size must be between 5 and 25',
      objectName: 'order',
      field,
      rejectedValue: echo,
      bindingFailure: false,
      code: 'Size',
    },
  ],
  message: "Validation failed for object='order'. Error count: 1",
  path: `/orders/${n}`,
});

/** Error replies in the forms that well-known APIs, frameworks and gateways use, each with a different fault. */
// biome-ignore format: one line for each reply is easier to compare
export const REPLY_SHAPES: Shape[] = [
  ['Stripe', 'currency: Invalid currency: <value> (invalid_request_error)', (v) => stripe({ message: `Invalid currency: ${v.echo}`, param: 'currency' }, v)],
  ['Stripe, an id', "customer: No such customer: '<value>' (resource_missing)", (v) => stripe({ code: 'resource_missing', message: `No such customer: 'cus_${v.id}'`, param: 'customer' }, v)],
  ['Stripe, a decline', 'Your card was declined. (lost_card)', (v) => stripe({ charge: `ch_${v.id}`, code: 'card_declined', decline_code: 'lost_card', message: 'Your card was declined.', payment_intent: { id: v.id, description: v.echo } }, v)],
  ['Stripe, another decline', 'Your card was declined. (do_not_honor)', (v) => stripe({ code: 'card_declined', decline_code: 'do_not_honor', message: 'Your card was declined.' }, v)],
  ['Stripe, a key', 'Invalid API Key provided: <id> (invalid_request_error)', (v) => stripe({ message: `Invalid API Key provided: sk_live_********${v.id.slice(-4)}` }, v)],
  ['GitHub', 'title: missing_field', () => ({ message: 'Validation Failed', errors: [{ resource: 'Issue', field: 'title', code: 'missing_field' }], documentation_url: 'https://docs.github.com/rest', status: '422' })],
  ['GitHub, a limit', 'API rate limit exceeded for user ID <n>. Include the request ID <id> and timestamp <time> UTC.', (v) => ({ message: `API rate limit exceeded for user ID ${v.n}. Include the request ID ${v.n % 9}4C0:3A2B:${v.n}F1:A0B1C2:65F1A2B3 and timestamp ${v.time.slice(0, 19).replace('T', ' ')} UTC.` })],
  ['Shopify', "title: can't be blank", () => ({ errors: { title: ["can't be blank"] } })],
  ['Shopify, a parameter', 'order: Required parameter missing or invalid', () => ({ errors: { order: 'Required parameter missing or invalid' } })],
  ['Shopify, a text', 'Not Found', () => ({ errors: 'Not Found' })],
  ['Shopify, GraphQL', 'input.email: Email has already been taken', () => ({ data: { customerCreate: { customer: null, userErrors: [{ field: ['input', 'email'], message: 'Email has already been taken' }] } } }), 200],
  ['Slack', 'channel_not_found', (v) => ({ ok: false, error: 'channel_not_found', req_id: v.id }), 200],
  ['Slack, a webhook', 'invalid_payload', () => 'invalid_payload'],
  ['Twilio', "The '<value>' number +<n> is not a valid phone number. (21211)", (v) => ({ code: 21211, message: `The 'To' number +1555${v.n} is not a valid phone number.`, more_info: 'https://www.twilio.com/docs/errors/21211', status: 400 })],
  ['Google', 'API key not valid: API_KEY_INVALID', (v) => ({ error: { code: 400, message: 'API key not valid.', status: 'INVALID_ARGUMENT', details: [{ '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: 'API_KEY_INVALID', domain: 'googleapis.com', metadata: { consumer: v.id } }, { '@type': 'type.googleapis.com/google.rpc.RequestInfo', requestId: v.id }] } })],
  ['Google, a field', 'events[<n>].time: Too old', (v) => ({ error: { code: 400, message: 'There was a problem with the request.', status: 'INVALID_ARGUMENT', details: [{ '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations: [{ field: `events[${v.n}].time`, description: 'Too old' }] }] } })],
  ['Microsoft Graph', 'Access token has expired. (InvalidAuthenticationToken)', (v) => ({ error: { code: 'InvalidAuthenticationToken', message: 'Access token has expired.', innerError: { date: v.time, 'request-id': v.id } } })],
  ['Azure, XML', 'The specified blob does not exist. (BlobNotFound)', (v) => `\ufeff<?xml version="1.0"?><Error><Code>BlobNotFound</Code><Message>The specified blob does not exist.\nRequestId:${v.id}\nTime:${v.time}</Message></Error>`],
  ['AWS, XML', 'Access Denied (AccessDenied)', (v) => `<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>AccessDenied</Code><Message>Access Denied</Message><RequestId>${v.id}</RequestId><HostId>${btoa(v.id)}</HostId></Error>`],
  ['AWS, JSON', 'Requested resource not found (ResourceNotFoundException)', () => ({ __type: 'com.amazonaws.dynamodb.v20120810#ResourceNotFoundException', message: 'Requested resource not found' })],
  ['AWS API Gateway', 'Endpoint request timed out', () => ({ Message: 'Endpoint request timed out' })],
  ['Xero', 'A validation exception occurred: Email address must be valid (ValidationException)', (v) => ({ ErrorNumber: 10, Type: 'ValidationException', Message: 'A validation exception occurred', Elements: [{ Type: 'ACCREC', Reference: v.id, Description: `For ${v.id} only`, ValidationErrors: [{ Message: 'Email address must be valid' }] }] })],
  ['Zendesk', 'status: Status closed prevents ticket update', () => ({ error: 'RecordInvalid', description: 'Record validation errors', details: { status: [{ description: 'Status closed prevents ticket update' }] } })],
  ['Xendit', 'amount: must be greater than <n>', (v) => ({ error_code: 'API_VALIDATION_ERROR', message: 'There was an error.', errors: [{ field: ['amount'], location: 'body', messages: [`must be greater than ${v.n}`], types: ['number.greater'] }] })],
  ['QuickBooks', 'Result Set Big Error : Report too large (10100)', (v) => ({ Fault: { Error: [{ Message: 'Result Set Big Error', Detail: 'Result Set Big Error : Report too large', code: '10100' }], type: 'ValidationFault' }, time: v.time })],
  ['Discord', 'embeds.<n>.title: This field is required (BASE_TYPE_REQUIRED)', (v) => ({ code: 50035, message: 'Invalid Form Body', errors: { embeds: { [v.n]: { title: { _errors: [{ code: 'BASE_TYPE_REQUIRED', message: 'This field is required' }] } } } } })],
  ['Elasticsearch', 'failed to parse: field name cannot be an empty string (illegal_argument_exception)', () => ({ error: { root_cause: [{ type: 'mapper_parsing_exception', reason: 'failed to parse' }], type: 'mapper_parsing_exception', reason: 'failed to parse', caused_by: { type: 'illegal_argument_exception', reason: 'field name cannot be an empty string' } }, status: 400 })],
  ['OData', 'Invalid value for mail (Request_BadRequest)', (v) => ({ 'odata.error': { code: 'Request_BadRequest', message: { lang: 'en', value: 'Invalid value for mail' }, requestId: v.id } })],
  ['names with a namespace', 'Bad Request: Enter a subsidiary. (USER_ERROR)', () => ({ title: 'Bad Request', status: 400, 'o:errorDetails': [{ detail: 'Enter a subsidiary.', 'o:errorCode': 'USER_ERROR' }] })],
  ['a message in an envelope', 'Currency not enabled', (v) => ({ success: false, data: { title: `Order ${v.id}`, message: 'Currency not enabled' } })],
  ['SOAP', 'Unknown account <n>', (v) => `<soap:Envelope><soap:Body><soap:Fault><faultcode>soap:Client</faultcode><faultstring>Unknown account ${v.n}</faultstring></soap:Fault></soap:Body></soap:Envelope>`],
  ['Salesforce', 'Required fields are missing: [Name] (REQUIRED_FIELD_MISSING)', () => [{ message: 'Required fields are missing: [Name]', errorCode: 'REQUIRED_FIELD_MISSING', fields: ['Name'] }]],
  ['OAuth', 'invalid_grant: Token has been revoked.', (v) => ({ error: 'invalid_grant', error_description: `Token has been revoked.\r\nTrace ID: ${v.id}` })],
  ['GraphQL', 'orders.<n>.total: Not authorised (FORBIDDEN)', (v) => ({ errors: [{ message: 'Not authorised', locations: [{ line: v.n, column: 3 }], path: ['orders', v.n, 'total'], extensions: { code: 'FORBIDDEN', requestId: v.id } }], data: null }), 200],
  ['JSON:API', '/data/attributes/name: Invalid attribute: Name is too short.', (v) => ({ errors: [{ id: v.id, status: '422', source: { pointer: '/data/attributes/name' }, title: 'Invalid attribute', detail: 'Name is too short.' }] })],
  ['RFC 9457', 'Not enough credit: The balance is <n>. (out-of-credit)', (v) => ({ type: 'https://example.com/problems/out-of-credit', title: 'Not enough credit', detail: `The balance is ${v.n}.`, instance: `/messages/${v.id}`, status: 403 })],
  ['RFC 9457, fields', '#/age: must be positive', () => ({ title: 'Not valid', errors: [{ detail: 'must be positive', pointer: '#/age' }] })],
  ['RFC 7807, fields', 'colour: must be green', () => ({ title: 'Not valid', 'invalid-params': [{ name: 'colour', reason: 'must be green' }] })],
  ['FastAPI', 'body.items.<n>.sku: Field required (missing)', (v) => ({ detail: Array.from({ length: 1 + (v.n % 60) }, (_, index) => ({ type: 'missing', loc: ['body', 'items', index, 'sku'], msg: 'Field required', input: { message: v.echo } })) })],
  ['FastAPI, a text', 'No customer named <value>', (v) => ({ detail: `No customer named ${v.echo}` })],
  ['Django REST', 'address.zip: This field is required.', () => ({ address: { zip: ['This field is required.'] } })],
  ['Rails', "email: is invalid; title: can't be blank", (v) => (v.n % 2 ? { email: ['is invalid'], title: ["can't be blank"] } : { title: ["can't be blank"], email: ['is invalid'] })],
  ['Rails, an exception', 'Internal Server Error', (v) => ({ status: 500, error: 'Internal Server Error', traces: { 'Full Trace': [{ id: v.n, trace: 'app/a.rb in call' }] } })],
  ['Laravel', 'items.<n>.qty: The items.<n>.qty field is required.', (v) => ({ message: `The items.0.qty field is required. (and ${v.n} more errors)`, errors: { 'items.0.qty': ['The items.0.qty field is required.'], [`items.${v.n}.qty`]: [`The items.${v.n}.qty field is required.`] } })],
  ['Laravel, a trace', 'Division by zero', (v) => ({ message: 'Division by zero', exception: 'DivisionByZeroError', trace: Array(80).fill({ file: `/app/${v.id}.php`, line: v.n }) })],
  ['NestJS', 'Bad Request: total must be a number', () => ({ statusCode: 400, message: ['total must be a number'], error: 'Bad Request' })],
  ['Fastify', "Bad Request: body must have required property 'sku' (FST_ERR_VALIDATION)", () => ({ statusCode: 400, code: 'FST_ERR_VALIDATION', error: 'Bad Request', message: "body must have required property 'sku'" })],
  ['Zod', 'customer.email: Invalid email (invalid_string)', () => ({ success: false, error: { issues: [{ code: 'invalid_string', path: ['customer', 'email'], message: 'Invalid email' }], name: 'ZodError' } })],
  ['Spring', 'name: size must be between <n> and <n> (Size)', (v) => spring(v, 'name')],
  ['Spring, another field', 'city: size must be between <n> and <n> (Size)', (v) => spring(v, 'city')],
  ['Spring, no details', 'Conflict', (v) => ({ timestamp: v.time, status: 409, error: 'Conflict', message: '', path: `/orders/${v.echo}` })],
  ['ASP.NET', '$.total: The JSON value could not be converted to System.Decimal. Path: $.total | LineNumber: <n> | BytePositionInLine: <n>.', (v) => ({ type: 'https://tools.ietf.org/html/rfc9110#section-15.5.1', title: 'One or more validation errors occurred.', status: 400, traceId: `00-${v.id}-00`, errors: { '$.total': [`The JSON value could not be converted to System.Decimal. Path: $.total | LineNumber: 0 | BytePositionInLine: ${v.n}.`] } })],
  ['ASP.NET, a field named Title', 'Title: The Title field is required.', (v) => ({ title: 'One or more validation errors occurred.', traceId: v.id, errors: { Title: ['The Title field is required.'] } })],
  ['nginx', '502 Bad Gateway', () => '<html>\r\n<head><title>502 Bad Gateway</title></head>\r\n<body>\r\n<center><h1>502 Bad Gateway</h1></center>\r\n<hr><center>nginx</center>\r\n</body>\r\n</html>'],
  ['Cloudflare', '<n>: Connection timed out', (v) => `<!DOCTYPE html>\n<!--[if lt IE 7]> <html class="no-js ie6"> <![endif]-->\n<head>\n<title>${v.id.toLowerCase()}.example.com | 522: Connection timed out</title>${'<meta charset="UTF-8" />'.repeat(200)}Ray ID: ${v.id}`],
  ['Cloudflare, a text', 'error code: 1020', () => 'error code: 1020'],
  ['Express', 'Cannot POST <path>', (v) => `<!DOCTYPE html>\n<html lang="en">\n<head>\n<title>Error</title>\n</head>\n<body>\n<pre>Cannot POST /hooks/${v.id}</pre>\n</body>\n</html>`],
  ['Tomcat', 'HTTP Status 404 – Not Found', () => '<!doctype html><html lang="en"><head><title>HTTP Status 404 &#8211; Not Found</title></head></html>'],
  ['Envoy', 'upstream connect error or disconnect/reset before headers. reset reason: overflow', () => 'upstream connect error or disconnect/reset before headers. reset reason: overflow'],
  ['Envoy, no hosts', 'no healthy upstream', () => 'no healthy upstream'],
  ['Kong', 'The upstream server is timing out', (v) => ({ message: 'The upstream server is timing out', request_id: v.id })],
  ['a text with an id', 'Try again in <n> seconds (request id: <id>)', (v) => `\nTry again in ${v.n} second${v.n === 1 ? '' : 's'} (request id: ${v.id})\n  at handle (${v.id})`],
  ['a text after a colon', 'Refused: too large', (v) => `Refused:\ntoo large\n${v.id}`],
  ['an empty body', null, () => ''],
  ['JSON with only ids', null, (v) => ({ id: v.id, at: v.time, customer: v.echo })],
  ['an id alone', null, (v) => `${v.n}`],
  ['a success', null, (v) => ({ id: v.id, message: 'Created', errors: [] }), 200],
  ['compressed bytes', null, (v) => `\u001f\ufffd\u0008\u0000${v.id}`],
];
