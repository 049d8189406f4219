"""The tests that Rust keeps inside a source file."""

from tree_sitter import Parser

from mendloop.workers.gate.tricks.grammars import language

RUST_TESTS = "#[cfg(test)]"


def inline_test_spans(path: str, text: str) -> list[range]:
    """The bytes of each module that is compiled only for tests."""
    if not path.endswith(".rs") or RUST_TESTS not in text:
        return []
    spans, is_marked = [], False
    for item in Parser(language(".rs")).parse(text.encode(errors="replace")).root_node.named_children:
        if item.type == "attribute_item" or "comment" in item.type:
            is_marked |= item.text == RUST_TESTS.encode()
            continue
        if is_marked and item.type == "mod_item" and item.child_by_field_name("body"):
            spans.append(range(item.start_byte, item.end_byte))
        is_marked = False
    return spans


def without_tests(path: str, text: str) -> str:
    """Line numbers stay as they are."""
    data = text.encode(errors="replace")
    for span in reversed(inline_test_spans(path, text)):
        data = data[: span.start] + b"\n" * data.count(b"\n", span.start, span.stop) + data[span.stop :]
    return data.decode()
