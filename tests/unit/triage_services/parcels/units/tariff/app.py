ZONES = {"city": 300, "country": 550}


def setup(app):
    @app.get("/v1/quotes")
    def quote(query):
        grams = int(query["grams"])
        if query["zone"] not in ZONES:
            return 404, {"code": "UNKNOWN_ZONE"}
        if grams > 20000:
            return 422, {"code": "TOO_HEAVY"}
        return 200, {"amount": ZONES[query["zone"]] + grams * 35 // 1000}
