"""Plausible wrong answers, as edits to the solutions: old text, new text, verdict and some of its words."""

MISTAKES = {
    "squares": [
        ("i * i", "i * 2", "wrong", "`out[1]` is 2, and should be 1"),
        ("out[i] = i * i", "for j in range(len(out)): out[j] = j * j", "budget", "only its own share"),
        ("out[i] = i * i", "for j in range(len(out)): out[j] = i * i", "race", "Give each unit an element"),
    ],
    "crossfade": [
        ("(1 - t) * a[i] + t * b[i]", "t * a[i] + (1 - t) * b[i]", "wrong", "should be"),
        ("out[i] = (1", "a[i] = (1", "changed-input", "`a` is an input"),
    ],
    "backwards": [
        ("len(x) - 1 - i", "len(x) - i", "out-of-bounds", "6"),
        ("len(x) - 1 - i", "-1 - i", "out-of-bounds", "-1"),
    ],
    "relu": [
        ("i < len(x)", "i <= len(x)", "out-of-bounds", "x"),
        ("i < len(x)", "i < len(x) and x[i] > 0", "unwritten", "starting at `out[1]`"),
        ("ABSOLUTE_POS", "UNIT_POS", "unwritten", "starting at `out[4]`"),
    ],
    "seating": [
        ("units[i] = UNIT_POS", "units[i] = i", "wrong", "`units[4]` is 4, and should be 0"),
        ("cubes[i] = CUBE_POS", "cubes[i] = i // 4", "wrong", "`cubes[3]` is 0, and should be 1"),
    ],
    "changes": [
        (" if i > 0 else x[i]", "", "out-of-bounds", "-1"),
        ("i > 0 else", "UNIT_POS > 0 else", "wrong", "`out[4]` is 0"),
    ],
    "folded": [
        ("ABSOLUTE_POS", "ABSOLUTE_POS_X", "unwritten", "starting at `out[4]`"),
        (
            "ABSOLUTE_POS",
            "ABSOLUTE_POS_X + ABSOLUTE_POS_Y * CUBE_COUNT_X",
            "unwritten",
            "starting at `out[8]`",
        ),
    ],
    "grid_stride": [
        (
            "ABSOLUTE_POS, len(x), CUBE_COUNT * CUBE_DIM",
            "len(x)",
            "budget",
            "10 global writes, and the budget is 3",
        ),
        ("CUBE_COUNT * CUBE_DIM", "CUBE_DIM", "budget", "global writes"),
    ],
    "downsample": [
        ("(stop - start)", "width", "wrong", "`out[2]`"),
        ("min(start + width, len(x))", "start + width", "out-of-bounds", "x"),
    ],
    "mystery": [
        ("x[i], 0", "x[i], 1", "wrong", "6 of 6 elements"),
        ("3 * n + 1", "n + 1", "wrong", "should be"),
    ],
    "lengths": [
        ("sqrt(x[i] * x[i] + y[i] * y[i])", "x[i] * x[i] + y[i] * y[i]", "wrong", "`out[0]`"),
        ("x[i] * x[i]", "x[i] ** 2", "refused", "line"),
        ("global_invocation_id", "local_invocation_id", "unwritten", "starting at `out[64]`"),
    ],
    "thirds": [
        ("quotient * 3 > x[i]", "x[i] < 0", "wrong", "is -2, and should be -1"),
        ("quotient, quotient - 1", "quotient - 1, quotient", "wrong", "8 of 8 elements"),
    ],
    "greyscale": [
        ("ABSOLUTE_POS_Y, ABSOLUTE_POS_X", "ABSOLUTE_POS_X, ABSOLUTE_POS_Y", "unwritten", "`out[0, 2]`"),
        (" and col < out.shape[1]", "", "out-of-bounds", "image"),
    ],
    "quarter_turn": [
        ("image.shape[0] - 1 - col, row", "col, row", "wrong", "`out[0, 0]`"),
        ("image.shape[0] - 1", "image.shape[1] - 1", "out-of-bounds", "image"),
    ],
    "dilate": [
        ("best = image[row, col]", "best = 0.0", "wrong", "is 0, and should be -"),
        ("dx in range(-1, 2)", "dx in range(-1, 1)", "wrong", "should be"),
    ],
    "pass_left": [
        ("sync_cube()", "pass", "race", "sync_cube()"),
        ("start + (UNIT_POS + 1) % CUBE_DIM", "(ABSOLUTE_POS + 1) % len(x)", "race", "another cube"),
    ],
    "gossip": [
        ("sync_cube()  # All have read", "# All have read", "race", "before line"),
        ("sync_cube()  # All have written", "# All have written", "race", "between line"),
    ],
    "window_sums": [
        (
            "tile[u + 3]",
            "(x[i + 3] if i + 3 < len(x) else 0.0)",
            "budget",
            "3 global reads, and the budget is 2",
        ),
        ("u < 3", "u < 2", "uninitialised", "nothing has written it"),
        (
            "    sync_cube()\n    if i < len(x):\n",
            "    if i < len(x):\n        sync_cube()\n",
            "source",
            "sync_cube",
        ),
    ],
    "block_max": [
        ("-np.inf", "0.0", "wrong", "is 0, and should be -"),
        ("sync_cube()", "pass", "race", "tile"),
    ],
    "tally": [
        ("atomic_add(counts, votes[i], 1)", "counts[votes[i]] += 1", "race", "atomic_add"),
        ("votes[i], 1)", "votes[i], votes[i])", "wrong", "`counts[0]` is 0"),
    ],
    "count_positive": [
        ("plane_elect()", "UNIT_POS == 0", "wrong", "`count[0]`"),
        ("plane_elect()", "UNIT_POS % 4 == 0", "wrong", "`count[0]`"),
        (
            "plane_elect():\n        atomic_add(count, 0, found)",
            "i < len(x) and x[i] > 0:\n        atomic_add(count, 0, 1)",
            "budget",
            "atomics",
        ),
    ],
    "dot_product": [
        ("atomic_add(out, 0, tile[0])", "out[0] += tile[0]", "race", "atomic_add"),
        ("while half > 0", "while half > 1", "wrong", "`out[0]`"),
    ],
    "records": [
        (
            "if u >= step:\n            best = max(best, tile[u - step])",
            "best = max(best, tile[u - step] if u >= step else 0.0)",
            "wrong",
            "is 0, and should be -",
        ),
        ("sync_cube()\n        step *= 2", "step *= 2", "race", "tile"),
        ("step *= 2", "step += 1", "budget", "shared reads"),
    ],
    "compact": [
        ("ranks[i] - 1", "ranks[i]", "out-of-bounds", "out"),
        ("x[i] > 0", "x[i] >= 0", "race", "out"),
    ],
    "plane_scan": [
        ("PLANE_DIM - 1", "31", "uninitialised", "totals"),
        ("range(PLANE_POS)", "range(PLANE_POS + 1)", "wrong", "`out[0]`"),
    ],
    "polynomial": [
        ("value * point", "value * x[i]", "budget", "global reads"),
        ("in coefficients", "in reversed(coefficients)", "wrong", "should be"),
    ],
    "leaky": [
        ("maximum(v, v / 10)", "v if v > 0 else v / 10", "source", "line"),
        ("maximum(v, v / 10)", "maximum(v, 0)", "wrong", "is 0, and should be -0."),
    ],
    "medians": [
        ("_ in range(width)", "_ in range(1)", "wrong", "should be"),
        ("j in range(width - 1)", "j in range(width)", "out-of-bounds", "row"),
    ],
    "row_sums": [
        ("atomic_add(out, CUBE_POS, total)", "out[CUBE_POS] += total", "race", "atomic_add"),
        ("UNIT_POS, x.shape[1], CUBE_DIM", "x.shape[1] if UNIT_POS == 0 else 0", "budget", "global reads"),
    ],
    "transpose": [
        ("(16, 17)", "(16, 16)", "budget", "8-way bank conflict"),
        (
            "CUBE_POS_X * 16 + y, CUBE_POS_Y * 16 + x",
            "CUBE_POS_Y * 16 + y, CUBE_POS_X * 16 + x",
            "wrong",
            "`out[0, 16]`",
        ),
    ],
    "cheapest": [
        ("else np.inf", "else 0.0", "wrong", "is 0, and should be"),
        ("sync_cube()\n    if row", "pass\n    if row", "race", "tile"),
    ],
    "life": [
        ("neighbours = -alive", "neighbours = 0", "wrong", "should be"),
        ("(row + dy) % height", "row + dy", "out-of-bounds", "board"),
        ("out[row, col] =", "board[row, col] =", "race", "board"),
    ],
    "ripple": [
        ("other[row, col] = 0", "pass", "wrong", "`other[0, 0]`"),
        ("pull = now[row - 1, col]", "pull = other[row - 1, col]", "race", "other"),
    ],
}
