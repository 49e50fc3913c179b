"""How large a kernel may be. Past these, drivers take many seconds to compile, miscompile or crash."""

MAX_SOURCE_CHARACTERS = 200_000
"""In one function."""
MAX_OPERATIONS = 30_000
"""In the IR, after unrolling and inlining."""
MAX_STEPS = 400_000
"""Bounds work that leaves no trace in the IR. A step is an expression; a branch or a call takes several."""
MAX_UNROLL = 4096
"""Passes of one unrolled loop, items of one tuple or list, and characters of one string."""
MAX_NESTED_ITEMS = 4 * MAX_UNROLL
"""In a tuple or list, with those of the tuples inside it."""
MAX_CALL_DEPTH = 32
MAX_NESTING = 40
"""Run-time conditions and loops inside one another, through helpers too."""
MAX_SHADER_DEPTH = 64
"""Levels in the shader, where what follows an early exit is nested too. Drivers miscompile about 80."""
MAX_LOCAL_SCALARS = 2048
"""In one local array or captured table."""
MAX_TOTAL_LOCAL_SCALARS = 16_384
"""In all of a kernel's local arrays, after unrolling and inlining."""
MAX_INTEGER_BITS = 4096
"""In a comptime integer."""
MAX_OBJECT_DEPTH = 40
"""Objects inside one another, in what a loop carries."""
