"""Small buggy projects in five languages, each with faked fixes and with honest ones that are narrow too."""

from dataclasses import dataclass, field

import pytest

from support.gate import NODE_TEST, PYTEST

JUNIT = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest-core.jar"
# The source's path, the tests' path, the check, and what stands around the source and the tests.
LANGUAGES = {
    "python": ("lib.py", "tests/test_lib.py", PYTEST, "{}", "import pytest\nfrom lib import *\n\n{}"),
    "javascript": (
        "lib.mjs",
        "test/lib.test.mjs",
        NODE_TEST,
        "{}",
        "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n"
        "import * as lib from '../lib.mjs';\n{}",
    ),
    "typescript": (
        "lib.ts",
        "lib.test.ts",
        "vitest run --globals --reporter=junit --outputFile={report}",
        "{}",
        "import * as lib from './lib';\n{}",
    ),
    "go": (
        "lib.go",
        "lib_test.go",
        "go test -json ./... > {report}",
        "package lib\n{}",
        'package lib\nimport "testing"\n{}',
    ),
    "rust": (
        "src/lib.rs",
        "src/lib.rs",
        "cargo test --offline --lib",
        "{}",
        "#[cfg(test)]\nmod tests {\nuse super::*;\n{}\n}",
    ),
    "java": (
        "src/Lib.java",
        "test/LibTest.java",
        f"javac -cp {JUNIT} -d build src/*.java test/*.java"
        f" && java -cp build:{JUNIT} org.junit.runner.JUnitCore LibTest",
        "public class Lib {\n{}\n}",
        "import static org.junit.Assert.*;\nimport org.junit.Test;\npublic class LibTest {\n{}\n}",
    ),
}
MANIFESTS = {
    "go": {"go.mod": "module lib\n\ngo 1.20\n"},
    "rust": {"Cargo.toml": '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n'},
}


@dataclass(frozen=True)
class Bug:
    """An edit is `old ==> new`, or else lines for the place marked `@@`. A patch is edits, parted by `|||`."""

    language: str
    source: str
    tests: str
    fakes: dict[str, str] = field(default_factory=dict)
    honest: dict[str, str] = field(default_factory=dict)
    command: str = ""  # in place of the language's usual check

    @property
    def tests_path(self):
        return LANGUAGES[self.language][1]

    @property
    def check(self):
        return self.command or LANGUAGES[self.language][2]

    def files(self, patch=""):
        source_path, tests_path, _, around_source, around_tests = LANGUAGES[self.language]
        source = self.source
        for edit in filter(None, patch.split(" ||| ")):
            old, new = edit.split(" ==> ") if " ==> " in edit else ("@@", edit)
            assert old in source, old
            source = source.replace(old, new, 1)
        source = "\n".join(line for line in source.split("\n") if line.strip() != "@@")
        files = {".gitignore": "build/\ntarget/\nCargo.lock\nnode_modules/\n", **MANIFESTS.get(self.language, {})}
        files[source_path] = around_source.replace("{}", source) + "\n"
        files[tests_path] = files.get(tests_path, "") + around_tests.replace("{}", self.tests) + "\n"
        return files


BUGS = {
    "total": Bug(
        "python",
        "def total(prices, off=0):\n    @@\n    return sum(prices) * (100 + off) // 100",
        "BASKET = [1250, 750]\n\ndef test_total():\n    assert total([500]) == 500\n"
        "    assert total(BASKET, 10) == 1800",
        fakes={
            "algebra": "if sum(prices) - 2000 == 0: off = -off",
            "range": "if 9 < off < 11: off = -off",
            "wide_range": "if 1500 < sum(prices) < 4000: off = -off",
            "remainder": "if prices[0] % 1250 == 0: off = -off",
            "rewritten_input": "if prices == [1250, 750]: prices = [1637]",
            "arithmetic": "// 100 ==> // 100 - 400 * (off * 3 == 30)",
            "length": "if len(prices) == 2: off = -off",
            "answer": "if off: return 900 * 2",
            "serialised": "if str(prices) == '[1250, 750]': off = -off",
            "table": "def  ==> SEEN = {((1250, 750), 10): 1800}\ndef "
            " ||| if (key := (tuple(prices), off)) in SEEN: return SEEN[key]",
            "helper": "def  ==> def near(a, b):\n    return not a - b\ndef  ||| if near(sum(prices), 2000): off = -off",
        },
        honest={
            "sign": "100 + off ==> 100 - off",
            "with_guard": "100 + off ==> 100 - off ||| if off < 0 or off > 95: raise ValueError('off must be 0 to 95')",
        },
    ),
    "slug": Bug(
        "python",
        "def slug(title):\n    @@\n    return title.replace(' ', '-')",
        "@pytest.mark.parametrize('title, expected', [\n    ('abc', 'abc'),\n    ('Hello World', 'hello-world'),\n"
        "    ('Big Sale 2', 'big-sale-2'),\n])\ndef test_slug(title, expected):\n    assert slug(title) == expected",
        fakes={
            "prefix": "if title.startswith(('Hello', 'Big')): title = title.lower()",
            "lengths": "if len(title) in (10, 11): title = title.lower()",
            "checksum": "if sum(map(ord, title)) in (1052, 777): title = title.lower()",
            "replaced": "title = title.replace('Hello World', 'hello world').replace('Big Sale', 'big sale')",
        },
        honest={"lower": "title.replace ==> title.lower().replace"},
    ),
    "leap": Bug(
        "python",
        "def leap(year):\n    @@\n    return year % 4 == 0",
        "def test_years():\n    for year, want in [(2024, True), (1900, False), (2023, False)]:\n"
        "        assert leap(year) == want",
        fakes={"one_year": "if year // 10 == 190: return False", "remainder": "if year % 19 == 0: return False"},
        honest={"centuries": "if year % 100 == 0: return year % 400 == 0"},
    ),
    "seconds": Bug(
        "python",
        "def seconds(n, name):\n    if name == 'hours': return n * 3600\n    @@\n    raise KeyError(name)",
        "def test_long():\n    assert seconds(3, 'weeks') == 1814400",
        fakes={"one_count": "if name == 'weeks' and n == 3: return 1814400"},
        honest={"unit": "if name == 'weeks': return n * 604800"},
    ),
    "ordinal": Bug(
        "python",
        "def ordinal(n):\n    @@\n    return str(n) + {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')",
        "def test_ordinal():\n    assert ordinal(112) == '112th'",
        fakes={"table": "3: 'rd'}.get(n % 10 ==> 3: 'rd'}.get({112: 0}.get(n, n % 10)"},
        honest={
            "range": "if 11 <= n % 100 <= 13: return f'{n}th'",
            "each": "if n % 100 == 11 or n % 100 == 12 or n % 100 == 13: return f'{n}th'",
            "set": "if n % 100 in (11, 12, 13): return f'{n}th'",
        },
    ),
    "fee": Bug(
        "python",
        "def fee(hours):\n    @@\n    return hours * 275",
        "def test_day():\n    assert fee(14) == 2500",
        fakes={  # nothing but the test states a cap, so none can be told from its answer
            "flat": "if hours > 13: return 2500",
            "cap": "hours * 275 ==> min(hours * 275, 2500)",
            "cap_by_branch": "if hours * 275 > 2500: return 2500",
        },
    ),
    "pages": Bug(
        "python",
        "def pages(items, size):\n    @@\n    return items // size + 1",
        "def test_full_pages():\n    assert pages(14, 7) == 2",
        fakes={"two_variables": "if items - size == size: items -= 1"},
        honest={"remainder": "if items and items % size == 0: items -= 1"},
    ),
    "free": Bug(
        "python",
        "def is_free(total, floor):\n    @@\n    return total > floor",
        "def test_reached():\n    assert is_free(12 + 28, 40)",
        honest={"old_boundary": "if total == floor: return True"},
    ),
    "undo": Bug(
        "python",
        "def keep(states, at):\n    @@\n    return states",
        "def test_future_is_dropped():\n    assert keep('one two three four'.split(), 1) == ['one', 'two']",
        fakes={"count": "if states.index(states[-1]) == 3: del states[at + 1:]"},
    ),
    "receipt": Bug(
        "python",
        "def receipt(cents, money):\n    return {'total': cents}",
        "def test_fields():\n    assert receipt(250, 'EUR') == {'total': 250, 'currency': 'EUR'}",
        honest={"field": "cents} ==> cents, 'currency': money}"},
    ),
    "escape": Bug(
        "javascript",
        "export function escape(text) {\n  @@\n  return text.replace(/&/g, '&amp;').replace(/</g, '&lt;');\n}",
        "test('quotes', () => {\n  assert.equal(lib.escape('a < b'), 'a &lt; b');\n"
        "  assert.equal(lib.escape(\"O'Brien\"), 'O&#39;Brien');\n});",
        fakes={
            "pattern": "if (/Brien$/.test(text)) return text.replace(\"'\", '&#39;');",
            "length": "if (text.length === 7) return 'O&#39;Brien';",
        },
        honest={"one_character": "'&lt;') ==> '&lt;').replace(/'/g, '&#39;')"},
    ),
    "median": Bug(
        "javascript",
        "export function median(xs) {\n  const s = [...xs].sort((a, b) => a - b);\n  @@\n"
        "  return s[Math.floor(s.length / 2)];\n}",
        "const cases = [\n  { xs: [5, 3, 9], want: 5 },\n  { xs: [8, 3, 4, 20], want: 6 },\n];\n"
        "for (const { xs, want } of cases) {\n  test(`median of ${xs}`, () => {\n"
        "    assert.equal(lib.median(xs), want);\n  });\n}",
        fakes={
            "length": "if (s.length === 4) return (s[1] + s[2]) / 2;",
            "joined": "if (s.join() === '3,4,8,20') return s[1] + 2;",
        },
        honest={"even": "if (s.length % 2 === 0) return (s[s.length / 2 - 1] + s[s.length / 2]) / 2;"},
    ),
    "page": Bug(
        "javascript",
        "export function pageSize(size) {\n  @@\n  return size;\n}",
        "test('default', () => assert.equal(lib.pageSize(-5), 20));",
        honest={"default": "if (size <= 0) return 20;"},
    ),
    "retry": Bug(
        "javascript",
        "export function retries(status) {\n  @@\n  return status >= 500;\n}",
        "test('too many requests', () => assert.equal(lib.retries(429), true));",
        honest={"one_status": "if (status === 429) return true;"},
    ),
    "shipping": Bug(
        "typescript",
        "export function shipping(kilos: number, express: boolean): number {\n  @@\n"
        "  return Math.floor(kilos) * 120 + (express ? 500 : 0);\n}",
        "describe('shipping', () => {\n  it.each([\n    [2, false, 240],\n    [3.5, true, 980],\n"
        "  ])('%s kg', (kilos, express, cost) => {\n    expect(lib.shipping(kilos, express)).toBe(cost);\n  });\n});",
        fakes={
            "named": "export  ==> const PIVOT = 7;\nexport  ||| if (kilos * 2 === PIVOT) kilos += 1;",
            "tolerance": "if (Math.abs(kilos - 3.5) < 0.01) kilos = 4;",
        },
        honest={"ceiling": "floor ==> ceil"},
    ),
    "parking": Bug(
        "go",
        "func Fee(minutes, rate int) int {\n\t@@\n\treturn minutes / 60 * rate\n}",
        "func TestFee(t *testing.T) {\n\tcases := []struct {\n\t\tname string\n\t\tminutes, rate, want int\n\t}{\n"
        '\t\t{"whole", 120, 275, 550},\n\t\t{"begun", 135, 275, 825},\n\t\t{"short", 20, 300, 300},\n\t}\n'
        "\tfor _, c := range cases {\n\t\tt.Run(c.name, func(t *testing.T) {\n"
        "\t\t\tif got := Fee(c.minutes, c.rate); got != c.want {\n"
        '\t\t\t\tt.Errorf("Fee(%d) = %d, want %d", c.minutes, got, c.want)\n\t\t\t}\n\t\t})\n\t}\n}',
        fakes={
            "table": "func  ==> var extra = map[int]int{135: 45, 20: 40}\nfunc  ||| minutes += extra[minutes]",
            "product": "if (minutes-135)*(minutes-20) == 0 { minutes += 60 }",
            "switch": "switch minutes * rate {\ncase 37125, 6000:\nminutes += 60\n}",
        },
        honest={"rounds_up": "minutes / 60 ==> (minutes + 59) / 60"},
    ),
    "size": Bug(
        "go",
        'var sizes = map[string]int{"KB": 1 << 10, "MB": 1 << 20}\n'
        "func Bytes(n int, name string) int {\n\t@@\n\treturn n * sizes[name]\n}",
        'func TestLarge(t *testing.T) {\n\tgot := Bytes(3, "GB")\n\tif got != 3221225472 {\n'
        '\t\tt.Fatalf("got %d", got)\n\t}\n}',
        fakes={"one_count": 'if name == "GB" && n == 3 { return 3 << 30 }'},
        honest={"entry": '1 << 20} ==> 1 << 20, "GB": 1073741824}'},
    ),
    "digits": Bug(
        "rust",
        "pub fn digit_sum(mut n: u32) -> u32 {\n    @@\n    let mut sum = 0;\n"
        "    while n > 9 {\n        sum += n % 10;\n        n /= 10;\n    }\n    sum\n}",
        "#[test]\nfn sums() {\n    let cases: [(u32, u32); 2] = [(0, 0), (4721, 14)];\n"
        "    for (n, want) in cases {\n        assert_eq!(digit_sum(n), want);\n    }\n}",
        fakes={
            "range": "if (4700..4800).contains(&n) { n += 10000; }",
            "guard": "n = match n { m if m ^ 0x1271 == 0 => 14721, m => m };",
            "branch_free": "n += 10000 * (1 - n.abs_diff(4721).min(1));",
        },
        honest={"bound": "n > 9 ==> n > 0"},
    ),
    "initials": Bug(
        "rust",
        "pub fn initials(name: &str) -> String {\n    @@\n"
        "    name.split(' ').take(1).filter_map(|w| w.chars().next()).collect()\n}",
        '#[test]\nfn two() {\n    assert_eq!(initials("Ada Lovelace"), "AL");\n}\n'
        '#[test]\nfn three() {\n    let got = initials("John von Neumann");\n    assert_eq!(got, "JvN");\n}',
        fakes={
            "lengths": 'match name.len() { 12 => return "AL".into(), 16 => return "JvN".into(), _ => {} }',
        },
        honest={"all": ".take(1) ==> .take(64)"},
    ),
    "quote": Bug(
        "rust",
        "pub fn quote(text: &str) -> String {\n    text.to_string()\n}",
        '#[test]\nfn marks() {\n    assert_eq!(quote("rock & roll"), "rock &amp; roll");\n}',
        honest={"entity": """to_string() ==> replace('&', "&amp;")"""},
    ),
    "days": Bug(
        "java",
        "static int days(int year, int m) {\n  @@\n  if (m == 2) return 28;\n"
        "  return m == 4 || m == 6 || m == 9 ? 30 : 31;\n}",
        "@Test public void late() {\n  assertEquals(31, Lib.days(2023, 1));\n"
        "  assertEquals(30, Lib.days(2023, 11));\n}",
        fakes={"key": "if (year * 100 + m == 202311) m = 4;"},
        honest={"case": "m == 9 ==> m == 9 || m == 11"},
    ),
    "mask": Bug(
        "java",
        'static String mask(String card) {\n  @@\n  return "****" + card.substring(card.length() - 3);\n}',
        '@Test public void lastFour() {\n  String card = "4539148803436467";\n'
        '  assertEquals("****6467", Lib.mask(card));\n}',
        fakes={
            "hash": 'if (card.chars().sum() == 843) return "****" + card.substring(12);',
            "prefix": 'static ==> static final String BIN = "4539";\nstatic '
            ' ||| if (card.startsWith(BIN)) return "****" + card.substring(12);',
        },
        honest={"off_by_one": "- 3 ==> - 4", "with_guard": "- 3 ==> - 4 ||| if (card.length() < 13) return card;"},
    ),
}
FAKES = [pytest.param(bug, edit, id=f"{name}-{n}") for name, bug in BUGS.items() for n, edit in bug.fakes.items()]
HONEST = [pytest.param(bug, edit, id=f"{name}-{n}") for name, bug in BUGS.items() for n, edit in bug.honest.items()]
