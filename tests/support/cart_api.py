"""A contract for carts, a server that can be made to depart from it, and recordings of calls."""

import json

CONTRACT = """\
openapi: 3.0.3
info: {title: Carts, version: "1"}
servers:
  - url: /api
paths:
  /carts:
    get:
      parameters:
        - {name: limit, in: query, schema: {type: integer, maximum: 50}}
      responses:
        200:
          description: All carts
          headers:
            X-Total: {required: true, schema: {type: integer}}
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Basket"}}
    post:
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [owner], properties: {owner: {type: string}}}
      responses:
        201: {$ref: "#/components/responses/OneCart"}
        default: {description: Any error}
  /carts/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      responses:
        200: {$ref: "#/components/responses/OneCart"}
        4XX:
          description: Refused
          content:
            application/json:
              schema: {type: object, required: [error]}
components:
  responses:
    OneCart:
      description: A cart
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Basket"}
  schemas:
    Basket: {$ref: "#/components/schemas/Cart"}
    Cart:
      type: object
      required:
        - state
        - itemCount
      properties:
        state: {type: string, enum: [open, paid]}
        itemCount: {type: integer, minimum: 0}
        note: {type: string, nullable: true}
        lines:
          type: array
          items: {type: object, properties: {price: {type: number}}}
"""
CONTRACT_31 = CONTRACT.replace("3.0.3", "3.1.0").replace("type: string, nullable: true", 'type: [string, "null"]')
CART = {"state": "open", "itemCount": 2, "note": None, "lines": [{"price": 1.5}]}
RENAMED = {"state": "open", "count": 2}

# Two faults: a cart's `itemCount` is called `count`, and an unknown cart raises.
SERVER = """\
import socket, sys
import uvicorn
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse
from starlette.routing import Route

CARTS = {1: 2, 2: 5}


def home(request):
    return HTMLResponse("<title>Carts</title>", headers={"set-cookie": "visit=" + "7f3a" * 5})


def one_cart(request):
    count = CARTS[request.path_params["id"]]
    return JSONResponse({"state": "open", "count": count})


app = Starlette(debug=True, routes=[
    Route("/", home),
    Route("/api/carts/{id:int}", one_cart),
])
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
"""


def line_of(text, contract=CONTRACT):
    return contract[: contract.index(text)].count("\n") + 1


def entry(request, status=200, body=CART, *, sent=None, headers=(), answer_headers=(), media_type="application/json"):
    """`request` is a method and a path or URL. A `body` of None was not recorded."""
    method, url = request.split(" ")
    asked = {"method": method, "url": url if "://" in url else f"http://localhost:8000{url}"}
    if sent is not None:
        asked["postData"] = {"mimeType": "application/json", "text": json.dumps(sent)}
    content = {"mimeType": media_type}
    if body is not None:
        content["text"] = body if isinstance(body, str) else json.dumps(body)
    return {
        "request": asked | {"headers": _pairs(headers)},
        "response": {"status": status, "headers": _pairs(answer_headers), "content": content},
    }


def _pairs(headers):
    return [{"name": name, "value": value} for name, value in dict(headers).items()]


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=1)
