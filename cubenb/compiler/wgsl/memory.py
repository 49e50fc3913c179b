"""How arrays sit in WGSL memory, and the text that loads, stores and updates their elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from cubenb.compiler import ir
from cubenb.compiler.signature import Target
from cubenb.compiler.wgsl.text import Code, fill
from cubenb.dtypes import BOOL, F16, F32, U32, U64, DType

_NATIVE = {"store": "Exchange"} | {
    name: name.title() for name in ("add", "sub", "min", "max", "and", "or", "xor", "exchange")
}
_NATIVE_ON_FLOATS = {"add", "sub", "exchange", "store", "load"}
_UPDATES = {
    "add": "old + value",
    "sub": "old - value",
    "min": "select(old, value, value < old)",
    "max": "select(old, value, value > old)",
    "and": "old & value",
    "or": "old | value",
    "xor": "old ^ value",
}
_UPDATES_OF_BOOLS = {"min": "old & value", "max": "old | value", "xor": "old != value"}

Define = Callable[[str, str], str]
"""Adds a support function, from its name and its text, and gives back the name."""


@dataclass
class Memory:
    """A WGSL array of cells. A cell holds `width` scalars of type `carrier`, or several narrow elements."""

    name: str
    space: str
    carrier: DType
    width: int = 1
    atomic: bool = False

    @property
    def cell(self) -> str:
        scalar = self.carrier.name
        return (
            f"atomic<{scalar}>" if self.atomic else f"vec{self.width}<{scalar}>" if self.width > 1 else scalar
        )

    def cells(self, array: ir.Array) -> int:
        return -(-math.prod(array.extents) * array.lanes // (self.width * self.packing(array.dtype)))

    def packing(self, dtype: DType) -> int:
        """How many elements share a word."""
        return 1 if self.space == "local" else self.carrier.bits // dtype.bits

    def read(self, place: Code | str) -> Code:
        return fill(f"atomicLoad(&{self.name}[{{0}}])" if self.atomic else f"{self.name}[{{0}}]", place)

    def write(self, place: Code | str, value: Code | str) -> str:
        return (
            f"atomicStore(&{self.name}[{place}], {value});"
            if self.atomic
            else f"{self.name}[{place}] = {value};"
        )

    def load(self, dtype: DType, place: Code, define: Define) -> Code:
        """One cell, or one narrow element. `place` counts those."""
        if self.packing(dtype) == 1:
            return _reinterpret(self.read(place), self.carrier, dtype.loaded)
        name = f"cb_{self.name}_get_{dtype}"
        element = _decode(dtype, self.read("word_at").text)
        text = f"fn {name}(at: i32) -> {dtype.loaded} {{\n{self._locate(dtype)}    return {element};\n}}"
        return fill(define(name, text) + "({0})", place)

    def store(self, dtype: DType, place: Code, value: Code, define: Define) -> str:
        if self.packing(dtype) == 1:
            if dtype.loaded is not dtype:
                value = fill(
                    f"extractBits(i32({{0}}), 0u, {dtype.bits}u)"
                    if dtype.kind == "i"
                    else f"{{0}} & {dtype.high}",
                    value,
                )
            return self.write(place, _reinterpret(value, dtype.loaded, self.carrier))
        name = f"cb_{self.name}_set_{dtype}"
        text = (
            f"fn {name}(at: i32, value: {dtype.loaded}) {{\n{self._locate(dtype)}"
            f"    atomicAnd(&{self.name}[word_at], {_encode(dtype, '0xffffffffu', 'value')});\n"
            f"    atomicOr(&{self.name}[word_at], {_encode(dtype, '0u', 'value')});\n}}"
        )
        return f"{define(name, text)}({place}, {value});"

    def update(self, dtype: DType, action: str, place: Code, args: list[Code], define: Define) -> Code:
        """An atomic operation. What the device lacks is a compare-exchange loop on the word."""
        if action == "load":
            return self.load(dtype, place, define)
        if self.carrier is dtype and action in _NATIVE:
            return fill(f"atomic{_NATIVE[action]}(&{self.name}[{{0}}], {{1}})", place, args[0])
        packed, loaded = self.packing(dtype) > 1, dtype.loaded

        def with_element(value: str) -> str:
            return (
                _encode(dtype, "word", value)
                if packed
                else _reinterpret(Code(value), dtype, self.carrier).text
            )

        new = with_element((_UPDATES | (_UPDATES_OF_BOOLS if dtype is BOOL else {})).get(action, "value"))
        if action == "compare_exchange":
            new = f"select(word, {new}, {with_element('expected')} == word)"
        name = f"cb_{self.name}_atomic_{action}_{dtype}"
        parameters = ", ".join(f"{parameter}: {loaded}" for parameter in ("expected", "value")[-len(args) :])
        text = f"""fn {name}(at: i32, {parameters}) -> {loaded} {{
{self._locate(dtype)}    var word = {self.read("word_at")};
    var old: {loaded};
    loop {{
        old = {_decode(dtype, "word") if packed else _reinterpret(Code("word"), self.carrier, dtype)};
        let wanted = {new};
        if wanted == word {{ break; }}
        let outcome = atomicCompareExchangeWeak(&{self.name}[word_at], word, wanted);
        if outcome.exchanged {{ break; }}
        word = outcome.old_value;
    }}
    return old;
}}"""
        return fill(
            define(name, text) + "(" + ", ".join(f"{{{k}}}" for k in range(len(args) + 1)) + ")", place, *args
        )

    def _locate(self, dtype: DType) -> str:
        count = self.packing(dtype)
        if count == 1:
            return "    let word_at = at;\n"
        return f"    let word_at = u32(at) / {count}u;\n    let shift = u32(at) % {count}u * {dtype.bits}u;\n"


def _reinterpret(value: Code, source: DType, result: DType) -> Code:
    return value if source is result else fill(f"bitcast<{result}>({{0}})", value)


def _decode(dtype: DType, word: str) -> str:
    if dtype.kind == "i":
        return f"extractBits(i32({word}), shift, {dtype.bits}u)"
    bits = f"extractBits({word}, shift, {dtype.bits}u)"
    return (
        f"{bits} != 0u"
        if dtype is BOOL
        else f"f16(unpack2x16float({bits}).x)"
        if dtype is F16
        else f"i32({bits})"
    )


def _encode(dtype: DType, word: str, value: str) -> str:
    bits = f"pack2x16float(vec2(f32({value}), 0f))" if dtype is F16 else f"u32({value})"
    return f"insertBits({word}, {bits}, shift, {dtype.bits}u)"


def plan(name: str, accesses: list[ir.Access], target: Target) -> Memory:
    """The cells for a piece of memory, from everything that touches it."""
    space, dtype = accesses[0].array.space, accesses[0].array.dtype
    actions = {access.action for access in accesses if isinstance(access, ir.Atomic)}
    if dtype.loaded is not dtype or dtype is BOOL:
        return Memory(name, space, U32, atomic=not all(isinstance(access, ir.Load) for access in accesses))
    if not actions:
        lanes = (access.array.lanes for access in accesses)
        return Memory(name, space, dtype, math.gcd(2 if dtype.bits == 64 else 4, *lanes))
    has_float_atomics = dtype is F32 and space == "global" and "atomic-f32" in target.features
    if dtype.is_integer or (has_float_atomics and actions <= _NATIVE_ON_FLOATS):
        return Memory(name, space, dtype, atomic=True)
    return Memory(name, space, U64 if dtype.bits == 64 else U32, atomic=True)
