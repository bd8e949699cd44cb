openapi: 3.0.3
security: [{key: []}]
paths:
  /pets/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getPet
      summary: Read a pet.
      parameters:
        - {in: query, name: tags, style: form, explode: false, schema: {type: array, items: {type: string}}}
        - {in: header, name: X-Shop, required: true, schema: {type: string}}
    put:
      security: [{basic: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Pet"}, {required: [age]}]}}}
components:
  parameters:
    Id: {in: path, name: id, required: true, schema: {type: string, pattern: "^[a-z]+$"}}
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    basic: {type: http, scheme: basic}
  schemas:
    Pet:
      type: object
      required: [name]
      properties:
        name: {type: string, nullable: true, enum: [a, b], readOnly: false}
        age: {type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.5}
        mother: {oneOf: [{$ref: "#/components/schemas/Pet"}, {type: string}]}
