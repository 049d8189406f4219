provides:
  - {method: GET, path: /v1/lockers, responses: {200: {body: {free: array}}}}
  - method: POST
    path: /v1/lockers
    request: {grams: integer}
    responses: {201: {body: {lockerId: string}}, 409: {body: {code: DEPOT_FULL}}}
  - {method: DELETE, path: "/v1/lockers/:lockerId", responses: {200: {body: {opened: boolean}}}}
