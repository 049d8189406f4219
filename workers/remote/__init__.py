"""Test runs on a host that cannot see the project.

A job stays with a worker beside the project, which borrows another host for its runs (`placement`, `host`). That host
fetches the snapshot (`objects`) and runs it in a workspace of its own (`mirror`). Its results count only as far as it
agrees with what was seen at home (`agreement`).
"""
