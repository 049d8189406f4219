import pytest
from unit.triage_services.parcel_faults import DEPOT, TARIFF
from unit.triage_services.test_judge import judged, ran

LOCK = "import threading\nlock = threading.Lock()\n"
AGAIN = "def count():\n    with lock: pass\ndef look():\n    with lock:\n        count()\n"
LEAK = "def take(x):\n    lock.acquire()\n    if x: return\n    lock.release()\n"
SOUND = "def take(x):\n    lock.acquire()\n    try:\n        if x: return\n    finally:\n        lock.release()\n"


@pytest.mark.parametrize(
    ("fault", "file", "code", "category"),
    [
        ("port taken", TARIFF, "ADMIN_PORT = PORT\nlisten(ADMIN_PORT)\nlisten(PORT)", "impl_bug"),
        ("port taken", TARIFF, "ADMIN_PORT = PORT + 1\nlisten(ADMIN_PORT)\nlisten(PORT)", "infra_flake"),
        ("port taken", TARIFF, "listen(PORT + 1)\nlisten(PORT)", "infra_flake"),
        ("port taken", TARIFF, "def listen(port):\n    create_server(port)\nlisten(PORT)", "infra_flake"),
        ("timed out", DEPOT, LOCK + AGAIN, "impl_bug"),
        ("timed out", DEPOT, LOCK + LEAK, "impl_bug"),
        ("timed out", DEPOT, LOCK.replace("Lock", "RLock") + AGAIN, "infra_flake"),
        ("timed out", DEPOT, LOCK + SOUND, "infra_flake"),
        ("killed", DEPOT, LOCK + AGAIN, "infra_flake"),
    ],
)
def test_an_outage_is_the_units_own_only_if_its_source_explains_it(tmp_path, fault, file, code, category):
    source = ran(tmp_path, fault) / file
    source.write_text(f"{source.read_text()}\n{code}\n")
    assert judged(tmp_path).verdict.category == category
