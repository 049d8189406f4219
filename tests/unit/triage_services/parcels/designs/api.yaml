openapi: 3.0.3
info: {title: Parcel lockers, version: "1", description: Amounts are in cents and weights in grams.}
tags:
  - name: tariff
    description: The base amount is 300 in the city and 550 in the country. Each kilogram adds 35 cents, rounded down.
  - name: depot
    description: The depot has the lockers L1, L2 and L3.
  - name: desk
    description: The desk gets a price, then reserves a locker. Staff check the records weekly.
paths:
  /v1/quotes:
    get:
      tags: [tariff]
      responses:
        "200": {description: The price, content: {application/json: {schema: {properties: {amount: {type: integer}}}}}}
        "404": {description: UNKNOWN_ZONE}
        "422": {description: TOO_HEAVY above 20000 grams}
  /v1/lockers:
    get:
      tags: [depot]
      description: The free lockers. Lockers are listed in ascending order.
      responses:
        "200": {content: {application/json: {schema: {properties: {free: {type: array}}}}}}
    post:
      tags: [depot]
      requestBody: {content: {application/json: {schema: {properties: {grams: {type: integer}}}}}}
      responses:
        "201": {content: {application/json: {schema: {properties: {lockerId: {type: string}}}}}}
        "409": {description: DEPOT_FULL when none is free}
  /v1/lockers/{lockerId}:
    delete:
      tags: [depot]
      summary: Frees the locker at once
      responses:
        "200": {content: {application/json: {schema: {properties: {opened: {type: boolean}}}}}}
  /v1/parcels:
    post:
      tags: [desk]
      description: Sends a parcel. A parcel is kept for 7 days.
      responses:
        "201":
          content:
            application/json:
              schema: {properties: {parcelId: {type: string}, price: {type: integer}, keepDays: {type: integer}}}
        "404": {description: UNKNOWN_ZONE}
        "409": {description: DEPOT_FULL}
        "422": {description: TOO_HEAVY}
  /v1/parcels/{id}:
    get:
      tags: [desk]
      responses:
        "200": {description: The state starts as waiting, content: {application/json: {schema: {properties: {state: {type: string}}}}}}
        "404": {description: NO_PARCEL}
  /v1/parcels/{id}/collect:
    post:
      tags: [desk]
      description: Opens the locker. After three wrong tries the parcel is blocked.
      responses:
        "200": {content: {application/json: {schema: {properties: {state: {type: string}}}}}}
        "403": {description: WRONG_DIGITS}
        "429": {description: BLOCKED}
        "410": {description: ALREADY_COLLECTED}
