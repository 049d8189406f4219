import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendloop.workers.triage.project.design import read_design
from mendloop.workers.triage.project.load import load_project

UNITS = '[{"id": "inn", "path": "inn"}]'
LAYOUTS = {
    "block.html": '<section data-unit-id="inn"><pre>GET /rooms/{id}\n 200 {"beds": "integer"}\n 404 {}</pre></section>',
    "rows.HTML": "<h2>inn</h2><table><tr><td>/rooms/:id<td>GET<td>200<td><p>beds: int</p>"
    "<tr><td>/rooms/:id<td>GET<td>404</table>",
    "terms.html": '<div id="unit-inn"><dl><dt>GET /rooms/&lt;id&gt;</dt><dd>HTTP 200: beds &ndash; integer</dd>'
    "<dd>HTTP 404</dd></dl></div>",
    "labels.md": "## The inn API\n- Method: GET\n- Path: `/rooms/{id}`\n#### 200\n`beds` (integer)\n#### 404\n",
    "prose.md": "## inn\n\nCall `GET /rooms/{id}`. It gives 200 with `beds`, an integer of at most 400.\n\nElse 404.\n",
    "chinese.md": "## inn（客房）\n\n调用GET /rooms/{id}，成功返回200，`beds`为整数；不存在返回404，每晚 500 元。\n",
    "typed.md": "## inn\n\n查房用 `GET /rooms/{id}`，返回 200 和整数 `beds`，没有则返回 404。\n",
    "shared.md": "# API\n\n| Unit | Call | Answers |\n|-|-|-|\n| inn | GET /rooms/{id} | 200 beds: integer<br>404 |\n",
}


def project_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_project(root, ["sdd/**"])


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_layout_declares_the_same_endpoint(tmp_path, name, encoding):
    saved = LAYOUTS[name].replace("\n", "\n" if encoding == "utf-8" else "\r\n").encode(encoding)
    project = project_of(tmp_path, {"units.json": UNITS, f"sdd/{name}": saved})
    [endpoint] = project.design.endpoints
    assert (endpoint.unit, endpoint.route, set(endpoint.responses)) == ("inn", ("GET", "/rooms/*"), {200, 404})
    assert endpoint.responses[200]["beds"].type == "integer"
    assert project.has_section("#unit-inn")
    assert not project.has_section("#unit-till")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("units.json", '{"units": 3}'),
        ("inn/contract.json", '{"provides": ['),
        ("inn/contract.json", '{"provides": [{"path": 5}]}'),
        ("inn/openapi.yaml", "paths: {/a: {get: 7}}"),
        ("inn/openapi.yaml", "paths: \t["),
        ("sdd/api.json", "[" * 5000),
        ("sdd/design.md", ""),
        ("sdd/design.html", "x" * 2_000_001),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named(tmp_path, name, content):
    [problem] = project_of(tmp_path, {"units.json": UNITS, name: content}).problems
    assert problem.startswith(f"{name}: ")


def test_a_paragraph_may_declare_two_routes_and_call_a_third():
    text = "1. `GET /a` gives 200. Use `PUT /b`, which gives 201. It asks till at `GET /c`, which gives 200."
    design = read_design("inn.md", text, ("inn", "till"))
    assert list(map(str, design.endpoints)) == ["GET /a", "PUT /b"]
    assert design.statements[0].text == "1. `GET /a` gives 200."


@pytest.mark.parametrize(
    "sent",
    [
        '"request": {"guest?": "string"}',
        '"request": {"query": {"guest": "string"}}',
        '"requestBody": {"content": {"application/json": {"schema": {"properties": {"guest": {"type": "string"}}}}}}',
    ],
)
def test_every_spelling_of_a_request_has_the_same_field(tmp_path, sent):
    contract = f'{{"provides": [{{"method": "POST", "path": "/a", {sent}}}]}}'
    [endpoint] = project_of(tmp_path, {"units.json": UNITS, "inn/contract.json": contract}).contract_of("inn").provides
    assert {name: field.type for name, field in endpoint.request.items()} == {"guest": "string"}


def test_a_schema_that_refers_to_itself_is_read(tmp_path):
    contract = """
    paths: {/a: {get: {responses: {200: {content: {application/json: {schema: {$ref: "#/Node"}}}}}}}}
    Node: {properties: {next: {$ref: "#/Node"}, size: {type: integer}}}
    """
    [endpoint] = (
        project_of(tmp_path, {"units.json": UNITS, "inn/openapi.yaml": contract}).units["inn"].contract.provides
    )
    assert set(endpoint.responses[200]) == {"next", "size"}


def test_nothing_outside_the_project_and_no_pipe_is_read(tmp_path):
    project_of(tmp_path, {"away/contract.json": '{"provides": []}', "away/a.py": "", "away/a.md": "GET /a 200"})
    (root := tmp_path / "project").joinpath("sdd").mkdir(parents=True)
    (root / "sdd/link.md").symlink_to(tmp_path / "away/a.md")
    os.mkfifo(root / "sdd/pipe.md")
    project = project_of(root, {"units.json": '[{"id": "away", "path": "../away"}]'})
    assert (project.units["away"].contract, project.files_of("away"), project.has_design) == (None, [], False)
    assert len(project.problems) == 3


def test_units_are_inferred_from_the_folders(tmp_path):
    names = "src/shop/__init__.py packages/ui/a.ts lib/b.js lib/node_modules/c/d.js tests/e.py notes/f.md setup.py"
    project = project_of(tmp_path, dict.fromkeys(names.split(), ""))
    assert {unit.id: unit.path for unit in project.units.values()} == {
        "lib": "lib",
        "ui": "packages/ui",
        "shop": "src/shop",
        ".": ".",
    }
    assert [project.unit_of(file) for file in ("src/shop/x.py", "library/x.py")] == ["shop", "."]
    assert project.files_of("lib") == ["lib/b.js"]


def test_an_edited_design_is_read_again(tmp_path):
    project_of(tmp_path, {"sdd/a.md": "GET /old 200"})
    assert [e.path for e in project_of(tmp_path, {"sdd/a.md": "GET /newer 200"}).design.endpoints] == ["/newer"]


PIECES = ["<pre>", "</pre>", "<tr>", "<td>", "</p>", "<h2>", "<!--", "<![", "\n", "\r\n", "## inn", "|", "```", "- "]
PIECES += ["GET /a/{b}", " 404 ", "{x: int}", "。", "<script>", "&", "\u2028"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["a.md", "a.html"]))
def test_every_statement_is_the_documents_own_text_on_its_line(pieces, name):
    text = "inn " + "".join(pieces)
    for statement in read_design(name, text, ("inn",)).statements:
        assert statement.source.text.split("\n")[0] in text.split("\n")[statement.source.line - 1]
