"""The shop: what visitors call. It asks the catalog on the routes that its contract names."""

from service import Json, Service

shop = Service("shop")


@shop.route("GET", "/titles/{id}")
def title(id: str) -> Json:
    return shop.ask("get_book", id=id)


@shop.route("POST", "/baskets")
def basket(book: str, copies: int) -> Json:
    subtotal = shop.ask("get_quote", book=book, copies=copies)["subtotal"]
    delivery = 0 if subtotal >= 50 else 4
    return {"subtotal": subtotal, "delivery": delivery}


@shop.route("GET", "/availability/{id}")
def availability(id: str) -> Json:
    return {"available": shop.ask("get_stock", id=id)["copies"] > 0}


shop.serve()
