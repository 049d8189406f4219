"""Faults for the parcel project: name -> (category, units to rewrite, edits, outage)."""

TARIFF, DEPOT, DESK = (f"units/{unit}/app.py" for unit in ("tariff", "depot", "desk"))
TARIFF_API, DEPOT_API, DESK_API = "units/tariff/openapi.yaml", "units/depot/contract.yaml", "units/desk/contract.json"


def bug(unit, old, new):
    return "impl_bug", {unit}, [(f"units/{unit}/app.py", old, new)], None


def mismatch(units, *edits):
    return "contract_mismatch", set(units.split()), edits, None


def gap(*edits):
    return "spec_ambiguous", set(), edits, None


def outage(kind, unit):
    return "infra_flake", set(), (), (kind, unit)


def everywhere(old, new, *files):
    return [(file, old, new) for file in files]


def reworded(chinese, english):
    return [("sdd/tables.md", *chinese), *everywhere(*english, "sdd/prose.html", "sdd/api.yaml")]


FAULTS = {
    "wrong base price": bug("tariff", "550", "500"),
    "limit off by one": bug("tariff", "> 20000", ">= 20000"),
    "rounds the wrong way": bug("tariff", "grams * 35 // 1000", "round(grams * 35 / 1000 + 0.1)"),
    "import fails": bug("tariff", "ZONES = ", "import zone_tables\nZONES = "),
    "answer lacks its field": bug("depot", '{"lockerId":', '{"id":'),
    "crashes when full": bug("depot", "if not free:", "if False:"),
    "list reversed": bug("depot", "sorted(free)", "sorted(free)[::-1]"),
    "never frees": bug("depot", "free.append(locker)", "pass"),
    "wrong constant": bug("desk", "KEEP_DAYS = 7", "KEEP_DAYS = 14"),
    "one try too many": bug("desk", ">= MAX_TRIES", "> MAX_TRIES"),
    "no check for a missing parcel": bug("desk", "if parcel not in parcels:", "if False:"),
    "forgets to call": bug("desk", 'app.call("depot", "DELETE"', '("depot", "DELETE"'),
    "calls with the wrong id": bug("desk", "{held['locker']}", "{parcel}"),
    "calls a misspelt route": bug("desk", '"POST", "/v1/lockers"', '"POST", "/v1/locker"'),
    "provider renames a field": mismatch("tariff", *everywhere("amount", "cents", TARIFF, TARIFF_API)),
    "consumer renames a field": mismatch("desk", *everywhere("lockerId", "locker_id", DESK, DESK_API)),
    "provider changes a type": mismatch(
        "tariff",
        (TARIFF_API, "integer", "string"),
        (TARIFF, '"amount": Z', '"amount": "%d" % (Z'),
        (TARIFF, "1000}", "1000)}"),
    ),
    "provider changes a status": mismatch("depot", *everywhere("409", "400", DEPOT, DEPOT_API)),
    "provider changes a method": mismatch("depot", (DEPOT, "app.delete", "app.put"), (DEPOT_API, "DELETE", "PUT")),
    "consumer changes a path": mismatch("desk", *everywhere("/v1/quotes", "/v1/quote", DESK, DESK_API)),
    "front changes a status": mismatch("desk", *everywhere("410", "409", DESK, DESK_API)),
    "front changes an error code": mismatch("desk", *everywhere("NO_PARCEL", "NOT_FOUND", DESK, DESK_API)),
    "both change a status": mismatch("tariff desk", *everywhere("422", "413", TARIFF, TARIFF_API, DESK, DESK_API)),
    "vague limit": gap(
        (DESK, "TRIES = 3", "TRIES = 5"), *reworded(("三次", "多次"), ("three wrong", "too many wrong"))
    ),
    "no order given": gap(
        (DEPOT, "sorted(free)", "sorted(free)[::-1]"),
        *reworded(("空闲柜格按编号升序排列。", ""), ("Lockers are listed in ascending order.", "")),
    ),
    "no rounding given": gap(
        (TARIFF, "grams * 35 // 1000", "round(grams * 35 / 1000 + 0.1)"),
        *reworded(("，不足一分的部分向下取整", ""), (", rounded down", "")),
    ),
    "no period given": gap(
        (DESK, "DAYS = 7", "DAYS = 14"), *reworded(("包裹保管 7 天。", ""), ("A parcel is kept for 7 days.", ""))
    ),
    "two periods given": gap(
        (DESK, "DAYS = 7", "DAYS = 14"),
        *reworded(
            ("每周核对。", "每周核对。包裹保管满 14 天后退回。"), ("weekly.", "weekly. Parcels are kept 14 days.")
        ),
    ),
    "no second pick-up given": gap(
        (DESK, 'return 410, {"code": "ALREADY_COLLECTED"}', 'return 200, {"state": "collected"}'),
        (DESK_API, '"410": {"code": "ALREADY_COLLECTED"}, ', ""),
        ("sdd/tables.md", "重复取件返回 410 `ALREADY_COLLECTED`。", ""),
        ("sdd/prose.html", "Collecting again gets 410 <code>ALREADY_COLLECTED</code>.", ""),
        ("sdd/api.yaml", '"410": {description: ALREADY_COLLECTED}', ""),
    ),
    "port taken": outage("port", "tariff"),
    "never launched": outage("absent", "tariff"),
    "killed": outage("killed", "depot"),
    "timed out": outage("slow", "depot"),
    "disk full": outage("disk", "depot"),
    "database away": outage("database", "depot"),
}
