KEEP_DAYS = 7
MAX_TRIES = 3


def setup(app):
    parcels = {}

    @app.post("/v1/parcels")
    def send(body):
        status, quote = app.call("tariff", "GET", f"/v1/quotes?grams={body['grams']}&zone={body['zone']}")
        if status in (404, 422):
            return status, quote
        status, locker = app.call("depot", "POST", "/v1/lockers", {"grams": body["grams"]})
        if status == 409:
            return 409, locker
        parcel = f"P{len(parcels) + 1}"
        parcels[parcel] = {"locker": locker["lockerId"], "digits": body["digits"], "state": "waiting", "tries": 0}
        return 201, {"parcelId": parcel, "price": quote["amount"], "keepDays": KEEP_DAYS}

    @app.get("/v1/parcels/<parcel>")
    def show(query, parcel):
        if parcel not in parcels:
            return 404, {"code": "NO_PARCEL"}
        return 200, {"state": parcels[parcel]["state"]}

    @app.post("/v1/parcels/<parcel>/collect")
    def collect(body, parcel):
        held = parcels[parcel]
        if held["state"] == "collected":
            return 410, {"code": "ALREADY_COLLECTED"}
        if held["tries"] >= MAX_TRIES:
            return 429, {"code": "BLOCKED"}
        if body["digits"] != held["digits"]:
            held["tries"] += 1
            return 403, {"code": "WRONG_DIGITS"}
        app.call("depot", "DELETE", f"/v1/lockers/{held['locker']}")
        held["state"] = "collected"
        return 200, {"state": "collected"}
