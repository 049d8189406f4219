def setup(app):
    free = ["L1", "L2", "L3"]

    @app.get("/v1/lockers")
    def listing(query):
        return 200, {"free": sorted(free)}

    @app.post("/v1/lockers")
    def reserve(body):
        if not free:
            return 409, {"code": "DEPOT_FULL"}
        app.save("lockers")
        return 201, {"lockerId": free.pop(0)}

    @app.delete("/v1/lockers/<locker>")
    def release(body, locker):
        known = locker.startswith("L")
        if known:
            free.append(locker)
        return 200, {"opened": known}
