"""Edits that turn a valid kernel into a wrong one. Each gives the text back if it finds no place."""

import re
from collections.abc import Callable
from random import Random

from launches import closing

TYPES = ["char", "uchar", "short", "int", "uint", "long", "ulong", "float", "double"]
TYPE = rf"\b(?:{'|'.join(TYPES)}|ushort|half|size_t)\d*\b"
NUMBERS = ["0", "1", "-1", "3", "64", "4097", "65536", "INT_MAX", "INT_MIN", "UINT_MAX", "(1L << 48)", "LONG_MIN"]
IDS = ["get_global_id(0)", "get_local_id(0)", "get_group_id(0)", "(get_local_id(0) & 1)"]
# Where Linux and valgrind put a program, its heap, its libraries and its stack, and where kernlens puts buffers.
ADDRESSES = ["0x108000", "0x4c00000", "0x555555554000", "0x7ffff7d00000", "0x7ffffffde000", "(2L << 48)", "0", "-8L"]
# One that has a line of its own, and declares nothing.
STATEMENT = r"(?<=[;{}]\n) +(?!\w+ [\w*(])[\w*(][^\n{}]*;"


def replace(text: str, random: Random, pattern: str, choices: list[str]) -> str:
    """One match becomes one of the choices, in which `@` is the match and `$` an awkward number."""
    places = list(re.finditer(pattern, text))
    if not places:
        return text
    place = random.choice(places)
    return put(text, random, place.start(), place.end(), choices)


def put(text: str, random: Random, start: int, end: int, choices: list[str]) -> str:
    number = random.choice([random.choice(NUMBERS), f"({random.choice(IDS)} * {random.choice(NUMBERS)})"])
    return text[:start] + random.choice(choices).replace("$", number).replace("@", text[start:end]) + text[end:]


def subscripts(text: str) -> list[tuple[int, int, int]]:
    """Where each starts, and its brackets. Those of declarations are left out."""
    uses = re.finditer(r"(?:[-+*/%=(,;{}<&|?:)\[]|return)\s*(\w+)\[", text)
    return [(use.start(1), use.end() - 1, closing(text, use.end() - 1)) for use in uses]


def index(text: str, random: Random) -> str:
    if not (places := subscripts(text)):
        return text
    _, start, end = random.choice(places)
    return put(text, random, start + 1, end, ["(@) + 1", "(@) - 1", "(@) + $", "(@) * $", "(@) ^ $", "(@) / 2", "$"])


def pointer(text: str, random: Random) -> str:
    if not (places := subscripts(text)):
        return text
    start, _, end = random.choice(places)
    addresses = ["(ulong)&@ + $", "(ulong)&@ ^ $", "(uint)(ulong)&@", f"{random.choice(ADDRESSES)} + 8 * {IDS[0]}"]
    return put(text, random, start, end + 1, [f"(*(__typeof__(&@))({address}))" for address in addresses])


def cast(text: str, random: Random) -> str:
    """Changes a cast, or reads and writes a buffer as a wider type."""
    spaces = {name: space for space, name in re.findall(r"(global|local|constant) [\w ]+\* ?(\w+)[,)]", text)}
    places = [place for place in subscripts(text) if text[place[0] : place[1]] in spaces]
    if not places or random.random() < 0.3:
        return replace(text, random, rf"{TYPE}(?= ?\*?\))", TYPES)
    start, bracket, end = random.choice(places)
    name, wide = text[start:bracket], random.choice(TYPES) + random.choice(["2", "3", "4", "16"])
    return f"{text[:start]}(({spaces[name]} {wide} *){name}){text[bracket : end + 1]}.y{text[end + 1 :]}"


def barrier(text: str, random: Random) -> str:
    calls = r"\b\w*(?:barrier|fence|wait_group_events)\([^;]*\);"
    guarded = [";", f"if ({IDS[3]}) @", f"if ({IDS[3]}) return; @", f"for (int m = 0; m < {IDS[1]}; m++) @"]
    if re.search(calls, text) and random.random() < 0.7:
        return replace(text, random, calls, [*guarded, "barrier(0);", "barrier($);"])
    return replace(text, random, STATEMENT, [f"@ if ({IDS[3]}) barrier(3);", "@ barrier(1);"])


def loop(text: str, random: Random) -> str:
    if random.random() < 0.3:
        return replace(text, random, r"(?<=; )(?:\w+\+\+|\+\+\w+|\w+ [-+*/<>]+= \w+)(?=\))", ["", "@, @"])
    return replace(text, random, r"(?<=; )\w+ [<>!]=? [^;\n]+(?=;[^;\n]*\))", ["@ + 1", "@ * $", "@ + $", "@ - 1", ""])


def condition(text: str, random: Random) -> str:
    return replace(text, random, r"(?<= )(?:[<>]=?|[=!]=)(?= )", ["<", "<=", ">", ">=", "==", "!="])


def arithmetic(text: str, random: Random) -> str:
    return replace(text, random, r"(?<=[\w)\]] )[-+*/%](?= )", ["/", "-", "* $ +", "* $ *", "/ $ +"])


def constant(text: str, random: Random) -> str:
    operand = r"(?<=[-+*/%<>=&^] )\d+(?![\w.])|get_\w+_(?:id|size)\(\d\)"
    return replace(text, random, operand, ["$", "(@ + 1)", "(@ - 1)"])


def argument(text: str, random: Random) -> str:
    """Of a built-in that takes addresses, counts or the numbers of work-items."""
    calls = list(
        re.finditer(r"\b(?:vload|vstore|async_|atom|sub_group|work_group|read_|write_|shuffle|wait)\w*\(", text)
    )
    if not calls:
        return text
    start = random.choice(calls).end() - 1
    end = closing(text, start)
    ends = [
        at
        for at in range(start, end)
        if text[at] == "," and text.count("(", start, at) == text.count(")", start, at) + 1
    ]
    at = random.choice([*ends, end])
    return put(text, random, at, at, [" + $", " - 1", " + 1"])


def statement(text: str, random: Random) -> str:
    if random.random() < 0.5:
        return replace(text, random, r"(?<=[\w\]]) = [^;,\n]*(?=;\n)", [""])
    return replace(
        text, random, STATEMENT, [f"if ({IDS[3]}) @", "@ @", f"while ({IDS[3]}) @", f"if ({IDS[3]}) return; @"]
    )


KINDS: list[Callable[[str, Random], str]] = [
    *[index, pointer, cast, barrier, loop] * 2,
    *[condition, arithmetic, constant, argument, statement],
]


def mutate(source: str, random: Random) -> tuple[str, list[str]]:
    """Makes two or three edits, and names their kinds."""
    wanted, made = random.randint(2, 3), list[str]()
    for kind in random.choices(KINDS, k=30):
        if len(made) < wanted and (changed := kind(source, random)) != source:
            source = changed
            made.append(kind.__name__)
    return source, made
