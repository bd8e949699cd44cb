openapi: 3.0.3
info: {title: Shop, version: "1"}
paths:
  /api/{action}/{order_id}:
    parameters:
      - {in: path, name: action, required: true, schema: {type: string}}
      - {in: path, name: order_id, required: true, schema: {type: string}}
    get:
      operationId: look
    post:
      operationId: act
      summary: Act on an order.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {payment: {type: string}}}
