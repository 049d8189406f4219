"""A verdict on a route cites the contract and names the handler's file."""

import pytest

from support.cart_api import CONTRACT, RENAMED, entry, har, line_of
from support.triaging import REPORT, assess, junit, write

OTHER_ROUTES = {
    "manage.py": "import sys\n",
    "shop/users.py": '@app.get("/api/users/{id}")\ndef user(id):\n    pass\n',
    "web/client.js": 'export const cart = (id) => http.get("/api/carts/" + id)\nhttp.get(`/api/carts/${id}`, { x })\n',
}
FRAMEWORKS = {
    "fastapi": {"shop/carts.py": 'router = APIRouter(prefix="/api/carts")\n\n@router.get("/{pk}")\ndef one(pk): ...\n'},
    "flask": {"shop/carts.py": '@app.route("/api/carts/<int:pk>", methods=["GET"])\ndef one(pk): ...\n'},
    "django": {
        "shop/views.py": "def one_cart(request, pk):\n    pass\n",
        "shop/urls.py": 'from . import views\n\nurlpatterns = [\n    path("carts/<int:pk>", views.one_cart),\n]\n',
    },
    "django rest framework": {
        "shop/views.py": "class CartViewSet(ModelViewSet):\n    pass\n",
        "shop/urls.py": 'from shop.views import CartViewSet\n\nrouter.register(r"carts", CartViewSet)\n',
    },
    "express": {
        "routes/carts.js": 'router.get("/:id", (req, res) => res.json({}))\n',
        "routes/orders.js": 'router.get("/:id", (req, res) => res.json({}))\n',
    },
    "next.js": {"app/api/carts/[id]/route.ts": "export async function GET(request) {}\n"},
    "go": {"server/main.go": 'package main\n\nfunc main() {\n\tmux.HandleFunc("GET /api/carts/{id}", one)\n}\n'},
    "spring": {
        "src/Carts.java": '@RequestMapping("/api/carts")\nclass Carts {\n  @GetMapping("/{id}")\n  Cart a() {}\n}'
    },
}


def verdict_on(root, call, files=()):
    write(root, {"openapi.yaml": CONTRACT, "calls.har": har(call), **dict(files)})
    return assess(root, "calls.har").verdict


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_departure_names_the_contracts_line_and_the_handlers_file(tmp_path, framework):
    files = FRAMEWORKS[framework]
    verdict = verdict_on(tmp_path, entry("GET /api/carts/2", 200, RENAMED), OTHER_ROUTES | files)
    assert (verdict.category, verdict.suspect_files[0]) == ("impl_bug", next(iter(files)))
    assert verdict.evidence[0] == f"openapi.yaml:{line_of('- itemCount')}: - itemCount"


@pytest.mark.parametrize(
    ("call", "category", "asks"),
    [
        (entry("GET /api/carts/2", 500, None), "impl_bug", False),
        (entry("GET /api/carts/2", 502, None), "infra_flake", False),
        (entry("GET /api/carts", 404, None), "impl_bug", True),
        (entry("POST /api/carts", 201, sent={}), "impl_bug", True),
    ],
    ids=["crash", "gateway", "unlisted refusal", "bad request accepted"],
)
def test_a_person_is_asked_where_either_side_could_be_mended(tmp_path, call, category, asks):
    verdict = verdict_on(tmp_path, call, FRAMEWORKS["flask"])
    assert (verdict.category, bool(verdict.l3_question), verdict.confidence < 0.5) == (category, asks, asks)


def test_an_ordinary_test_of_a_route_is_told_what_the_contract_asks_for(tmp_path):
    test = 'def test_count(client):\n    cart = client.get(f"/api/carts/{pk}").json()\n    assert cart["itemCount"]\n'
    stack = "Traceback (most recent call last):\n" + "".join(
        f'  File "{file}", line {line}, in {name}\n'
        for file, line, name in [("manage.py", 1, "<module>"), ("tests/test_cart.py", 3, "test_count")]
    )
    report = junit(("test_count", "KeyError: 'itemCount'", f"{stack}KeyError: 'itemCount'"))
    files = {"openapi.yaml": CONTRACT, "tests/test_cart.py": test, REPORT: report}
    verdict = assess(write(tmp_path, files | OTHER_ROUTES | FRAMEWORKS["django"])).verdict
    assert "GET /api/carts/{id} answers 200 with itemCount (integer, required)" in verdict.root_cause
    assert (verdict.suspect_files[0], verdict.affected_units) == ("shop/views.py", ("shop",))
    assert any(cited.startswith(f"openapi.yaml:{line_of('itemCount: {')}: ") for cited in verdict.evidence)
