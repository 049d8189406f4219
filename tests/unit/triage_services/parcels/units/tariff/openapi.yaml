openapi: 3.1.0
info: {title: tariff, version: "1"}
servers: [{url: "http://localhost/v1"}]
paths:
  /quotes:
    get:
      parameters: [{name: grams, in: query}, {name: zone, in: query}]
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/Quote"}}}}
        404: {$ref: "#/components/responses/Problem"}
        422: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Quote: {properties: {amount: {type: integer}}}
  responses:
    Problem: {content: {application/json: {schema: {properties: {code: {type: string}}}}}}
