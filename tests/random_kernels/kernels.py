"""Random kernels with one defined result, whatever the order in which their work-items run.

Every variable is folded into the work-item's `hash` when its block ends, so that no wrong value goes unseen.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from values import INT, UINT, Array, Function, Number, Place, Record, Type, Values, declare

PARAMETERS = "global const uint *in, global uint *out, global int *counters, local ulong *tile, uint seed"
# Each counter has one operation, which commutes with itself.
COUNTERS = ["add", "sub", "min", "max", "or", "xor"]
# For each work-item: its hash, two words that it uses as variables, one that it shares, and one for atomics.
OUTPUT_WORDS = 5
PRELUDE = """
#pragma OPENCL FP_CONTRACT OFF
#define LINEAR(id, size) (uint)((id(2) * size(1) + id(1)) * size(0) + id(0))
#define FOLD(bits) hash = hash * 31 + (uint)(bits)
#define FOLD_WIDE(bits) hash = hash * 31 + (uint)((bits) % 4294967291ul)
"""


@dataclass(frozen=True)
class Context:
    depth: int
    # Whether the whole work-group gets here, so that a barrier may stand here.
    is_uniform: bool = False
    # The statements that may jump from here.
    exits: tuple[str, ...] = ()

    def divergent(self, *exits: str) -> "Context":
        return Context(self.depth - 1, False, self.exits + exits)


class Generator(Values):
    def __init__(self, seed: int) -> None:
        super().__init__(Random(seed))
        self.prefix, self.names = f"k{seed}", 0
        self.records: list[Record] = []
        self.updaters: list[tuple[str, Type]] = []

    def name(self, kind: str) -> str:
        self.names += 1
        return f"{kind}{self.names}"

    def plain_type(self) -> Number | Record:
        return self.random.choice(self.records) if self.records and self.chance(0.25) else self.number_type()

    def any_type(self) -> Type:
        if self.chance(0.75):
            return self.plain_type()
        row = Array(self.plain_type(), self.random.randint(1, 5))
        return Array(row, self.random.randint(2, 3)) if self.chance(0.2) else row

    def fold(self, text: str, ty: Type) -> str:
        if isinstance(ty, Array):
            i = self.name("i")
            return f"for (int {i} = 0; {i} < {ty.length}; {i}++) {{ {self.fold(f'{text}[{i}]', ty.element)} }}"
        if isinstance(ty, Record):
            return " ".join(self.fold(f"{text}.m{index}", member) for index, member in enumerate(ty.members))
        parts = [f"{text}.s{component:x}" for component in range(ty.width)] if ty.width > 1 else [text]
        macro = "FOLD_WIDE" if ty.bits == 64 else "FOLD"
        return " ".join(f"{macro}(as_{ty.unsigned.scalar}({part}));" for part in parts)

    def block(self, context: Context, *visible: Place, length: int = 0) -> str:
        outer = len(self.places)
        self.places += visible
        lines = [self.declaration() for _ in range(length // 2 or self.chance(0.3))]
        lines += [self.statement(context) for _ in range(length or self.random.randint(1, 2))]
        lines += [self.fold(place.text, place.ty) for place in self.places[outer:]]
        del self.places[outer:]
        return "{\n" + "\n".join(lines) + "\n}"

    def declaration(self) -> str:
        name, ty = self.name("v"), self.any_type()
        text = f"{declare(ty, name)} = {self.stored(ty)};"
        if isinstance(ty, Number) and self.chance(0.3):
            one, other = self.stored(ty, 1), self.stored(ty, 0)
            text = f"{ty} {name}; if {self.condition()} {name} = {one}; else {name} = {other};"
        elif isinstance(ty, Array) and isinstance(ty.element, Number) and self.chance(0.5):
            self.places.append(Place("fill", INT, is_writable=False))
            text = f"{declare(ty, name)}; for (int fill = 0; fill < {ty.length}; fill++) "
            text += f"{name}[fill] = {self.stored(ty.element, 1)};"
            self.places.pop()
        self.places.append(Place(name, ty))
        return text

    def statement(self, context: Context) -> str:
        simple: list[Callable[[Context], str]] = [self.assignment] * 4 + [self.copy, self.update, self.pun]
        simple += [self.jump] * 2 * bool(context.exits) + [self.atomic] * self.in_kernel
        nested = [self.branch, self.branch, self.loop, self.loop, self.switch, self.gotos, self.pointer]
        together = [self.exchange] * 3 + [self.local_atomic, self.uniform_flow, self.uniform_flow]
        return self.random.choice(simple + (nested + together * context.is_uniform) * (context.depth > 0))(context)

    def writable(self) -> Place:
        return self.random.choice([place for place in self.places if place.is_writable])

    def assignment(self, _: Context) -> str:
        text, ty = self.number_within(self.writable())
        if ty.width > 1 and self.chance(0.5):
            width = self.random.choice([width for width in (1, 2, 3, 4) if width <= ty.width])
            text, ty = self.swizzle(text, ty, width), Number(ty.scalar, width)
        operators = ["", "", "^", "+", "-"] if ty.is_unsigned else [""] if ty.is_float else ["", "", "^"]
        return f"{text} {self.random.choice(operators)}= {self.stored(ty, 3 - ty.is_float)};"

    def copy(self, context: Context) -> str:
        place = self.writable()
        while isinstance(place.ty, Array):
            place = self.step_into(place)
        makers = [function for function in self.functions if function.result == place.ty]
        return f"{place.text} = {self.call(self.random.choice(makers)) if makers else self.passed(place.ty)};"

    def addresses(self, ty: Type) -> list[str]:
        private = [place for place in self.places if place.is_writable and place.is_private]
        parts = [self.step_into(place) for place in private if not isinstance(place.ty, Number)]
        return [f"&{place.text}" for place in private + parts if place.ty == ty]

    def update(self, context: Context) -> str:
        calls = [f"hash ^= {name}({address});" for name, ty in self.updaters for address in self.addresses(ty)]
        return self.random.choice(calls) if calls else self.assignment(context)

    def pointer(self, context: Context) -> str:
        ty, name = self.writable().ty, self.name("p")
        while isinstance(ty, Array):
            ty = ty.element
        addresses = self.addresses(ty)
        if not addresses:
            return self.assignment(context)
        one, other = self.random.choices(addresses, k=2)
        target = f"{ty} *{name} = {self.condition()} ? {one} : {other};"
        return f"{{ {target} {self.block(replace(context, depth=context.depth - 1), Place(f'(*{name})', ty))} }}"

    def pun(self, _: Context) -> str:
        whole, part = Number("ulong"), Number(self.random.choice(["uchar", "short", "uint"]))
        name, parts = self.name("u"), Array(part, 64 // part.bits)
        changed = self.step_into(Place(f"{name}.parts", parts)).text
        return (
            f"{{ union {{ ulong whole; {declare(parts, 'parts')}; }} {name} = {{{self.number(whole, 1)}}}; "
            f"{changed} = {self.leaf(part)}; FOLD_WIDE({name}.whole); }}"
        )

    def jump(self, context: Context) -> str:
        return f"if {self.condition()} {self.random.choice(context.exits)};"

    def branch(self, context: Context) -> str:
        text = f"if {self.condition()} {self.block(context.divergent())}"
        return f"{text} else {self.block(context.divergent())}" if self.chance(0.5) else text

    def loop(self, context: Context) -> str:
        i, n = self.name("i"), self.name("n")
        start = f"int {n} = {self.number(UINT, 1)} % {self.random.randint(2, 6)}"
        body = self.block(context.divergent("break", "continue"), Place(i, INT, is_writable=False))
        forms = [
            f"for ({start}, {i} = 0; {i} < {n}; {i}++) {body}",
            f"{{ {start}, {i} = {n}; while ({i}-- > 0 && {self.condition(0)}) {body} }}",
            f"{{ {start}, {i} = -1; do {body} while (++{i} < {n}); }}",
        ]
        return self.random.choice(forms)

    def switch(self, context: Context) -> str:
        labels = self.random.sample(["default", *(f"case {value}" for value in range(5))], self.random.randint(2, 4))
        inner = replace(context.divergent("break"), depth=0)
        arms = [f"{label}: {self.block(inner)} {'break;' * self.chance(0.6)}" for label in labels]
        return f"switch ({self.number(UINT, 1)} % 6) {{\n" + "\n".join(arms) + "\n}"

    def gotos(self, context: Context) -> str:
        """A jump forwards out of any nesting, or a loop with two entries."""
        first, second, fuel = self.name("label"), self.name("label"), self.name("fuel")
        # PoCL 3.1 overflows its stack on a kernel that has such a loop, but not on a function that it calls.
        if self.in_kernel or self.chance(0.2):
            return f"{{ {self.block(context.divergent(f'goto {first}', f'goto {first}'), length=2)} {first}:; }}"
        return (
            f"{{ int {fuel} = 3; if {self.condition()} goto {second};\n{first}: {self.block(context.divergent())}\n"
            f"{second}: {self.block(context.divergent())} if ({fuel}-- > 0 && {self.condition()}) goto {first}; }}"
        )

    def atomic(self, _: Context) -> str:
        counter, value = self.random.randrange(len(COUNTERS)), self.number(INT, 1)
        own = "out + 4 * items + item"
        options = [f"atomic_{COUNTERS[counter]}(counters + {counter}, {value});"] * 3
        options += [f"FOLD(atomic_{self.random.choice([*COUNTERS, 'xchg'])}({own}, {value}));"]
        options += [f"FOLD(atomic_cmpxchg({own}, {self.condition()} ? *({own}) : 1, {value}));"]
        return self.random.choice(options)

    def exchange(self, _: Context) -> str:
        """Each work-item reads what another one of its group wrote."""
        other = self.random.choice(["lanes - 1 - lane", "(lane + 1) % lanes", f"{self.number(UINT, 1)} % lanes"])
        if self.chance(0.3):
            ty, cells, fence = UINT, "(out + 3 * items + group * lanes)", "GLOBAL"
        else:
            ty = self.random.choice([Number("uchar"), Number("short", 2), UINT, Number("float", 2), Number("long")])
            cells, fence = f"((local {ty} *)tile)", "LOCAL"
        barrier, got = f"barrier(CLK_{fence}_MEM_FENCE);", self.name("v")
        target, target_type = self.number_within(self.writable())
        return (
            f"{{ {cells}[lane] = {self.stored(ty)};\n{barrier}\n{ty} {got} = {cells}[{other}];\n{barrier}\n"
            f"{self.fold(got, ty)} {target} = {self.convert(got, ty, target_type)}; }}"
        )

    def local_atomic(self, _: Context) -> str:
        barrier, total = "barrier(CLK_LOCAL_MEM_FENCE);", "(local uint *)tile"
        return (
            f"if (lane == 0) *{total} = seed;\n{barrier}\n"
            f"if {self.condition()} atomic_{self.random.choice(COUNTERS)}({total}, {self.number(UINT, 1)});\n"
            f"{barrier}\nFOLD(*{total});\n{barrier}"
        )

    def uniform_flow(self, context: Context) -> str:
        i, inner = self.name("i"), replace(context, depth=context.depth - 1)
        body = self.block(inner, Place(i, UINT, is_writable=False))
        return f"for (uint {i} = 0; {i} < ({self.random.choice(['group', 'seed'])} + 1) % 3 + 1; {i}++) {body}"

    def helper(self) -> str:
        name = self.name(f"{self.prefix}_f")
        function = Function(name, self.plain_type(), [self.plain_type() for _ in range(self.random.randint(1, 3))])
        self.places = [Place(self.name("a"), ty) for ty in function.parameters]
        parameters = ", ".join(declare(place.ty, place.text) for place in self.places)
        self.places.append(Place("hash", UINT))
        body = self.block(Context(1, exits=(f"return {self.passed(function.result)}",)), length=2)
        text = f"{function.result} {name}({parameters}) {{\nuint hash = 1;\n{body}\n"
        if isinstance(function.result, Number):
            result = self.convert("hash", UINT, function.result)
        else:
            result = self.passed(function.result)
        self.functions.append(function)
        return f"{text}return {result};\n}}"

    def updater(self) -> str:
        """A function that changes what its parameter points at."""
        targets: list[Type] = [*self.records, INT, UINT]
        name, ty = self.name(f"{self.prefix}_f"), self.random.choice(targets)
        self.places = [Place("(*target)", ty)]
        body = self.block(Context(1, exits=("return hash",)), length=2)
        self.updaters.append((name, ty))
        return f"uint {name}({ty} *target) {{\nuint hash = 1;\n{body}\nreturn ~hash;\n}}"

    def program(self) -> str:
        lines = []
        for _ in range(self.random.randint(0, 2)):
            members = tuple(self.any_type() for _ in range(self.random.randint(1, 4)))
            self.records.append(Record(self.name(f"{self.prefix}_S"), members))
            fields = " ".join(f"{declare(ty, f'm{index}')};" for index, ty in enumerate(members))
            lines.append(f"typedef struct {{ {fields} }} {self.records[-1]};")
        lines += [self.random.choice([self.helper, self.updater])() for _ in range(self.random.randint(0, 2))]
        self.in_kernel = True
        self.places = [Place("(out + items + 2 * item)", Array(UINT, 2), is_private=False)]
        body = self.block(Context(2, is_uniform=True), length=self.random.randint(4, 7))
        for function in self.functions:
            result = self.name("v")
            body += f"\n{function.result} {result} = {self.call(function)}; {self.fold(result, function.result)}"
        return "\n".join(lines) + (
            f"\nkernel void {self.prefix}({PARAMETERS}) {{\n"
            "uint item = LINEAR(get_global_id, get_global_size), lane = LINEAR(get_local_id, get_local_size);\n"
            "uint group = LINEAR(get_group_id, get_num_groups), hash = 0;\n"
            "uint items = get_global_size(0) * get_global_size(1) * get_global_size(2);\n"
            "uint lanes = get_local_size(0) * get_local_size(1) * get_local_size(2);\n"
            f"{body}\nout[item] = hash;\n}}\n"
        )


def generate(seed: int) -> str:
    """The source of the kernel `k<seed>`. All its names at program scope start with that."""
    return Generator(seed).program()
