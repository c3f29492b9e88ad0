# A starter configuration. docs/reference/configuration.md lists every option.
queues:
  orders:
    webhook:
      # `node examples/receiver.mjs` listens here. Until it does, deliveries fail, which is the point.
      url: "${ORDERS_URL:-http://127.0.0.1:7374/orders}"
      # Requests are signed when this is set: export ORDERS_SECRET="whsec_$(openssl rand -base64 32)"
      secret: "${ORDERS_SECRET:-}"
    # Short, so that you can watch. The default is [1m, 5m, 15m, 1h].
    retry: { delays: [1s, 2s, 4s] }
