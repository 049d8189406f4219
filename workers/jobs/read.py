"""The read job: files of a watched folder in, one run out."""

from mendloop.events.model.facts import ReportRead
from mendloop.workers.checks.evidence import observe
from mendloop.workers.jobs.orders import ReadOrder
from mendloop.workers.reports.model import EmptyError, NotAReportError, ReportError
from mendloop.workers.reports.read import merge, read_report
from mendloop.workers.reports.watched import holds_logs, on_disk
from mendloop.workers.system.layout import Layout
from mendloop.workers.system.masking import clean


def read(layout: Layout, order: ReadOrder) -> ReportRead:
    runs, refused = [], {}
    for path in order.paths:
        if not (file := on_disk(layout.root, path)).exists():
            refused[path] = "it was removed before it could be read"
            continue
        try:
            runs.append(read_report(file, layout.root, logs=holds_logs(path), confined=True, design=order.design))
        except (NotAReportError, EmptyError):  # the next run has emptied it, and the watcher takes it when that ends
            continue
        except (ReportError, OSError) as error:
            refused[path] = clean(str(error))[:500]
    if not runs:
        return ReportRead(refused=refused)
    run = merge(runs)
    source = run.folder or (order.paths[0] if len(order.paths) == 1 else order.paths[0].rpartition("/")[0])
    return ReportRead(run=observe(layout, run, source), refused=refused | run.problems)
