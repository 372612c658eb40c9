"""Types, and random expressions that have one defined value on every OpenCL device.

Signed arithmetic goes through unsigned types or has small operands. Floats stay finite and use only the operations that
must be correctly rounded. No expression has a side effect, so the order of evaluation does not matter.
"""

from dataclasses import dataclass, field
from random import Random

BITS = {"char": 8, "short": 16, "int": 32, "long": 64, "float": 32, "double": 64}
INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
SCALARS = ["char", "uchar", "short", "ushort", "long", "ulong", "float", "double"] + ["int", "uint"] * 3
WIDTHS = [1] * 22 + [2, 2, 2, 3, 3, 4, 4, 4, 8, 16]
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
INPUT_WORDS = 2048


@dataclass(frozen=True)
class Number:
    scalar: str
    width: int = 1

    def __str__(self) -> str:
        return self.scalar + (str(self.width) if self.width > 1 else "")

    @property
    def bits(self) -> int:
        return BITS[self.scalar.removeprefix("u")]

    @property
    def is_float(self) -> bool:
        return self.scalar in ("float", "double")

    @property
    def is_unsigned(self) -> bool:
        return self.scalar.startswith("u")

    @property
    def signed(self) -> "Number":
        return Number(INTEGERS[self.bits], self.width)

    @property
    def unsigned(self) -> "Number":
        return Number("u" + INTEGERS[self.bits], self.width)


@dataclass(frozen=True)
class Array:
    element: "Type"
    length: int


@dataclass(frozen=True)
class Record:
    name: str
    members: tuple["Type", ...]

    def __str__(self) -> str:
        return self.name


Type = Number | Array | Record
INT, UINT = Number("int"), Number("uint")


def declare(ty: Type, name: str) -> str:
    return declare(ty.element, f"{name}[{ty.length}]") if isinstance(ty, Array) else f"{ty} {name}"


@dataclass(frozen=True)
class Place:
    text: str
    ty: Type
    is_writable: bool = True
    is_private: bool = True


@dataclass(frozen=True)
class Function:
    name: str
    result: Number | Record
    parameters: list[Number | Record]


@dataclass
class Values:
    random: Random
    places: list[Place] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    in_kernel: bool = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def number_type(self) -> Number:
        return Number(self.random.choice(SCALARS), self.random.choice(WIDTHS))

    def literal(self, ty: Number) -> str:
        if ty.is_float:
            return f"({ty})({self.random.randint(-4000, 4000) / 16}f)"
        edge = (1 << self.random.choice([ty.bits - 1, self.random.randrange(ty.bits)])) - self.random.randrange(2)
        bits = self.random.choice([edge, self.random.randrange(9), self.random.getrandbits(ty.bits)])
        return f"({ty})(({ty.scalar}){bits}ul)"

    def step_into(self, place: Place) -> Place:
        """One element or member of an array or a struct."""
        if isinstance(place.ty, Array):
            index = str(self.random.randrange(place.ty.length))
            if self.chance(0.4):
                index = f"{self.leaf(UINT)} % {place.ty.length}"
            return Place(f"{place.text}[{index}]", place.ty.element, place.is_writable, place.is_private)
        assert isinstance(place.ty, Record)
        member = self.random.randrange(len(place.ty.members))
        return Place(f"{place.text}.m{member}", place.ty.members[member], place.is_writable, place.is_private)

    def number_within(self, place: Place) -> tuple[str, Number]:
        while not isinstance(place.ty, Number):
            place = self.step_into(place)
        return place.text, place.ty

    def swizzle(self, text: str, ty: Number, width: int) -> str:
        picked = self.random.sample(range(ty.width), width)
        return f"{text}.s" + "".join(f"{component:x}" for component in picked)

    def convert(self, text: str, source: Number, ty: Number) -> str:
        if source.width > ty.width:
            text = self.swizzle(f"({text})", source, ty.width)
        elif source.width < ty.width:
            one = self.swizzle(f"({text})", source, 1) if source.width > 1 else text
            text = f"({Number(source.scalar, ty.width)})({one})"
        if source.scalar == ty.scalar:
            return text
        if ty.is_float and not source.is_float:
            text = f"convert_{Number('char', ty.width)}({text})"
        elif source.is_float and not ty.is_float:
            text = f"convert_{Number('short', ty.width)}_sat({text})"
        saturates = not ty.is_float and self.chance(0.1)
        return f"convert_{ty}{'_sat' * saturates}({text})" if ty.width > 1 or saturates else f"({ty})({text})"

    def leaf(self, ty: Number) -> str:
        if self.in_kernel and self.chance(0.25):
            axis, stride = self.random.randrange(3), self.random.randrange(4)
            query = self.random.choice(["global_id", "global_id", "local_id", "group_id", "local_size"])
            options = [f"(uint)get_{query}({axis})", "item", "lane", "seed", f"in[item * {stride} + {axis}]"]
            return self.convert(self.random.choice(options), UINT, ty)
        if not self.places or self.chance(0.15):
            return self.literal(ty)
        return self.convert(*self.number_within(self.random.choice(self.places)), ty)

    def condition(self, depth: int = 1) -> str:
        kind, ty = self.random.randrange(8), self.number_type()
        if kind < 2 and depth > 0:
            return f"({self.condition(depth - 1)} {'&&' if kind else '||'} !{self.condition(depth - 1)})"
        if kind < 5:
            return f"({self.number(UINT, depth)} % {self.random.randint(2, 5)} != 0)"
        test = f"({self.number(ty, depth)} {self.random.choice(COMPARISONS)} {self.leaf(ty)})"
        return f"({self.random.choice(['any', 'all'])}{test})" if ty.width > 1 else test

    def stored(self, ty: Type, depth: int = 2) -> str:
        """A value or an initialiser for a variable. Floats are kept small, so that no expression overflows."""
        if isinstance(ty, Number):
            value = self.number(ty, depth)
            return f"clamp({value}, ({ty})(-250), ({ty})(250))" if ty.is_float else value
        parts = [ty.element] * ty.length if isinstance(ty, Array) else list(ty.members)
        # What an initialiser leaves out is zero.
        return "{" + ", ".join(self.stored(part, 0) for part in parts[: self.random.randint(1, 3)]) + "}"

    def passed(self, ty: Number | Record) -> str:
        if isinstance(ty, Number):
            return self.stored(ty, 0)
        matching = [place.text for place in self.places if place.ty == ty]
        return self.random.choice(matching) if matching else f"({ty}){self.stored(ty)}"

    def call(self, function: Function) -> str:
        return f"{function.name}({', '.join(map(self.passed, function.parameters))})"

    def number(self, ty: Number, depth: int) -> str:
        if depth <= 0 or self.chance(0.15):
            return self.leaf(ty)
        kind = self.random.randrange(16)
        if kind == 0 and self.functions:
            function = self.random.choice(self.functions)
            if isinstance(function.result, Number):
                return self.convert(self.call(function), function.result, ty)
        if kind == 1:
            return f"({ty})({self.condition(0)} ? {self.number(ty, depth - 1)} : {self.leaf(ty)})"
        if kind == 2:
            source = Number(self.random.choice(SCALARS), ty.width)
            return self.convert(self.number(source, depth - 1), source, ty)
        if kind == 3 and self.in_kernel:
            words, at = Number("uint", ty.width), f"{self.number(UINT, depth - 1)} % {INPUT_WORDS // 16}"
            return self.convert(f"vload{ty.width}({at}, in)" if ty.width > 1 else f"in[{at}]", words, ty)
        a, b = self.number(ty, depth - 1), self.number(ty, depth - 1)
        if kind < 8 and ty.width > 1:
            return self.vector(ty, a, b)
        return self.real(ty, a, b) if ty.is_float else self.integer(ty, a, b)

    def vector(self, ty: Number, a: str, b: str) -> str:
        test, head = f"{self.leaf(ty)} {self.random.choice(COMPARISONS)} {a}", Number(ty.scalar)
        options = [f"select({b}, {self.leaf(ty)}, {test})", f"(({test}) ? {b} : {self.leaf(ty)})"]
        options.append(f"convert_{ty}({test})")
        if ty.width <= 4:
            options.append(f"({ty})({self.leaf(head)}, {self.convert(a, ty, Number(ty.scalar, ty.width - 1))})")
        if ty.width != 3:
            options.append(f"({ty})(({a}).odd, ({b}).lo)")
            options.append(f"shuffle2({a}, {b}, {self.leaf(ty.unsigned)})")
        return self.random.choice(options)

    def real(self, ty: Number, a: str, b: str) -> str:
        options = [f"({a} {operator} {b})" for operator in "+-*"]
        options += [f"{function}({a})" for function in ("-", "fabs", "floor", "trunc")]
        options.append(f"fma({a}, {self.leaf(ty)}, {b})")
        if ty.scalar == "double":
            options += [f"({a} / (fabs({b}) + 1))", f"sqrt(fabs({a}))"]
        return f"({self.random.choice(options)})"

    def integer(self, ty: Number, a: str, b: str) -> str:
        kind, choice = self.random.randrange(10), self.random.choice
        small = f"({ty})({self.random.randint(1, 9)})"
        if kind < 3:
            # A narrow scalar would be promoted to `int`, where a product can overflow.
            wide = UINT if ty.width == 1 and ty.bits < 32 else ty.unsigned
            wrapped = f"{self.retype(a, ty, wide)} {choice(['+', '+', '-', '*', '<<'])} {self.retype(b, ty, wide)}"
            return self.retype(f"({wrapped})", wide, ty)
        if kind < 5:
            text = choice([f"{a} & {b}", f"{a} | {b}", f"{a} ^ {b}", f"{a} >> {b}", f"{a} >> {small}", f"~{a}"])
        elif kind == 5:
            divisor = f"(({b} & ({ty})(63)) + ({ty})(2))"
            text = f"{a} {choice('/%')} {choice([small, divisor, divisor if ty.is_unsigned else '-' + divisor])}"
        elif kind < 8:
            a, b = (f"({operand} >> {ty.bits // 2 + 1})" for operand in (a, b))
            text = f"{a} {choice('+-*')} {b} + {small}"
        elif kind == 8:
            text = f"{choice(['min', 'max', 'rotate', 'hadd', 'rhadd', 'add_sat', 'sub_sat', 'mul_hi'])}({a}, {b})"
        else:
            text = choice([f"clz({a})", f"popcount({a})", f"bitselect({a}, {b}, {self.leaf(ty)})"])
        return f"(({ty})({text}))"

    def retype(self, text: str, source: Number, ty: Number) -> str:
        return text if source == ty else f"(({ty})({text}))" if ty.width == 1 else f"as_{ty}({text})"
