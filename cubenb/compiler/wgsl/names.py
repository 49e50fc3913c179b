"""Users' names as WGSL identifiers: kept where WGSL allows, and never clashing."""

from __future__ import annotations

import re

_WORDS = """
alias break case const const_assert continue continuing default diagnostic discard else enable false fn for
if let loop override requires return struct switch true var while NULL Self abstract active alignas alignof
as asm asm_fragment async attribute auto await become binding_array cast catch class co_await co_return
co_yield coherent column_major common compile compile_fragment concept const_cast consteval constexpr
constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export
extends extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl
implements import inline instanceof interface layout lowp macro macro_rules match mediump meta mod module
move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective
null nullptr of operator package packoffset partition pass patch pixelfragment precise precision premerge
priv protected pub public readonly ref regardless register reinterpret_cast require resource restrict self
set shared sizeof smooth snorm static static_assert static_cast std subroutine super target template this
thread_local throw trait try type typedef typeid typename typeof union unless unorm unsafe unsized use using
varying virtual volatile wgsl where with writeonly yield array atomic bool ptr sampler sampler_comparison
storage uniform workgroup private function immediate read write read_write push_constant
acceleration_structure ray_query abs acos acosh all any asin asinh atan atan2 atanh bitcast ceil clamp cos
cosh cross degrees determinant distance dot exp exp2 floor fma fract frexp ldexp length log log2 max min mix
modf normalize pow radians reflect refract round saturate select sign sin sinh smoothstep sqrt step tan tanh
transpose trunc arrayLength countLeadingZeros countOneBits countTrailingZeros extractBits firstLeadingBit
firstTrailingBit insertBits inverseSqrt quantizeToF16 reverseBits storageBarrier launch Launch
"""
_RESERVED = frozenset(_WORDS.split())
_RESERVED_FORMS = re.compile(
    r"([fiu](8|16|32|64)|vec[234].?|mat[234]x[234].?|(atomic|subgroup|workgroup|texture)[A-Z]\w*|(un)?pack\d\w*)$"
    r"|texture_|cb_|(UNIT|CUBE|ABSOLUTE|PLANE)_"
)
_NOT_LETTERS = re.compile(r"[^0-9A-Za-zÀ-ÖØ-öø-ɏα-ωΑ-ΡΣ-ΩА-я]+")
"""Only Latin, Greek and Cyrillic letters stay, as WGSL and Python may differ on the rest of Unicode."""


class Namer:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        """A name that nothing else has."""
        stem = _NOT_LETTERS.sub("_", wanted).strip("_")
        if not stem or stem[0].isdigit() or _RESERVED_FORMS.match(stem):
            stem = f"v_{stem}".rstrip("_")
        name = stem + "_" if stem in _RESERVED else stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name
