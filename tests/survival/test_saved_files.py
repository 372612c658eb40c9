"""Files as editors save them give the results of clean ones."""

from collections.abc import Callable
from typing import Any

import pytest
from harness import Folder

# `@` is a place for text in a comment. Each file ends with something that counts.
FILES = {
    "get.h": "// @\n#define NEXT(i) \\\n  ((i) + 1)\nint get(global int *p, int i) {\n  return p[NEXT(i)];\n}\n",
    "k.cl": """\
#include "get.h"
kernel void k(global int *a, global int *b) {
  /* @ */ b[get_global_id(0)] = get(a, get_global_id(0)) + BIAS;
  int hidden = a[-1];  // kernlens: ignore out-of-bounds
  int known = 1 / a[0];
}
""",
    "k.sim": "# options: -DBIAS=7\n# @\nk.cl\nk\n4 1 1\n4 1 1\n<size=16>  # @\n  0 1 2 3\n<size=16 noinit dump>\n",
    "known.txt": "version=1\n# @\nkind=division-by-zero  line=5\n",
    "tone.glsl": "// @\n#define TONE(x) \\\n  sqrt(x)\n",
    "k.frag": """\
#version 310 es
#include "tone.glsl"
precision highp float;  // @
in float x;
out float o;
void main() {
  o = TONE(x) /* @ */ * sin(x);
}
""",
}
FORMS: dict[str, Callable[[bytes], bytes]] = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "BOM": lambda text: b"\xef\xbb\xbf" + text,
    "tabs": lambda text: text.replace(b"  ", b"\t").replace(b"4 1 1", b"4\t1\t1"),
    "no final newline": lambda text: text.rstrip(),
    "blank lines at the end": lambda text: text + b"\n \n\n",
    "Latin-1": lambda text: text.replace(b"@", "Größe ÿé".encode("latin-1")),
    "UTF-8": lambda text: text.replace(b"@", "Größe 大小".encode()),
}


def results(folder: Folder, change: Callable[[bytes], bytes], place: str = "plain") -> list[Any]:
    for name, text in FILES.items():
        folder.write(f"{place}/{name}", change(text.encode()))
    sim = folder.run(f"kernlens sim '{place}/k.sim' --suppressions '{place}/known.txt' --report sim.json").expect(1)
    folder.run(f"kernlens check '{place}/k.cl' --build-options -DBIAS=7 --report check.json")
    found: list[Any] = [sim.stdout]
    for report in [folder.json("sim.json"), folder.json("check.json")]:
        for finding in report["findings"] + report["suppressed"]:
            places = [(it["file"].removeprefix(place), it["line"]) for it in finding["locations"]]
            found.append((finding["message"], places, finding in report["findings"]))
    for words in [f"'{place}/k.frag'", f"-DBIAS=7 -ta=tesla '{place}/k.cl'"]:
        found.append(folder.run(f"kernlens compile --core Mali-G76 {words}").expect(0).stdout)
    return found


def every_form(text: bytes) -> bytes:
    for form in ["tabs", "Latin-1", "no final newline", "CRLF", "BOM"]:
        text = FORMS[form](text)
    return text


def test_each_form_gives_the_results_of_the_clean_files(folder: Folder) -> None:
    clean = results(folder, lambda text: text)
    assert "b[2] = 10" in clean[0] and clean[1][1:] == ([("/get.h", 5), ("/k.cl", 3)], True)
    assert [is_shown for _, _, is_shown in clean[2:4]] == [False, False]
    for form, change in FORMS.items():
        assert results(folder, change) == clean, form
    assert results(folder, every_form, "Größe 大小 (2)") == clean


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("k.cl", "check k.cl"),
        ("k.sim", "sim k.sim"),
        ("known.txt", "sim k.sim --suppressions known.txt"),
        ("k.frag", "compile --core Mali-G76 k.frag"),
    ],
)
def test_utf_16_is_named(folder: Folder, name: str, line: str) -> None:
    folder.write(name, FILES[name].encode("utf-16"))
    folder.run(f"kernlens {line}").expect(2, "UTF-16")
