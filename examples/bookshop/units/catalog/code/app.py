"""The catalog: books, prices and stock."""

from service import Json, Refusal, Service

BOOKS: dict[str, Json] = {
    "emma": {"title": "Emma", "price": 12, "copies": 7},
    "ulysses": {"title": "Ulysses", "price": 23, "copies": 5},
    "walden": {"title": "Walden", "price": 9, "copies": 0},
}
catalog = Service("catalog")


def find(book: str) -> Json:
    if book not in BOOKS:
        raise Refusal(404, {"error": "unknown_book"})
    return BOOKS[book]


@catalog.route("GET", "/books/{id}")
def describe(id: str) -> Json:
    book = find(id)
    return {"title": book["title"], "price": book["price"]}


@catalog.route("POST", "/quotes")
def quote(book: str, copies: int) -> Json:
    discount = 2 if copies > 3 else 0
    return {"subtotal": (find(book)["price"] - discount) * copies}


@catalog.route("GET", "/stock/{id}")
def stock(id: str) -> Json:
    return {"copies": find(id)["copies"]}


catalog.serve()
