"""Each loop transformation by itself: a loop before it and after it, and what it refuses."""

from dataclasses import replace
from textwrap import dedent

from arrlang.lang.dtypes import INT
from arrlang.lang.operands import Const, Var, as_size
from arrlang.lang.signature import Failure
from arrlang.loop_ir.analysis.contractions import panels
from arrlang.loop_ir.analysis.divergence import varying
from arrlang.loop_ir.analysis.nests import can_collapse
from arrlang.loop_ir.analysis.queries import every, walk
from arrlang.loop_ir.builder import Builder
from arrlang.loop_ir.nodes import Address, Allocate, Assign, Fail, For, Function, If, Loop, Store
from arrlang.loop_ir.printer import show
from arrlang.loop_ir.transform.code_motion import move_invariant_checks, move_invariants
from arrlang.loop_ir.transform.collapse import collapsed, collapsed_by_division
from arrlang.loop_ir.transform.distribute import distributed_fold, distributed_rows, independent
from arrlang.loop_ir.transform.interchange import in_order, perfect_nest
from arrlang.loop_ir.transform.pack import Packer
from arrlang.loop_ir.transform.split_range import split_range
from arrlang.loop_ir.transform.strip_mine import Partials, reduction_by, strip
from arrlang.loop_ir.transform.unroll import can_unroll, unrolled
from arrlang.loop_ir.transform.unroll_and_jam import can_jam, jammed
from arrlang.loop_ir.transform.version import specialised

A, B, OUT = (Var(name, None) for name in ("a", "b", "out"))
M, N, D = (Var(name, INT) for name in "mnd")
m, n, d = map(as_size, (M, N, D))


def text(code):
    lines = show(Function("f", A, OUT, list(code))).replace(": Int", "").splitlines()
    return dedent("\n".join(line.rstrip() for line in lines[1:]))


def assert_reads(code, expected):
    assert text(code) == dedent(expected).strip("\n")


def store(out, offset, value, base=OUT):
    out.emit(Store(Address(base, offset), value))


def total(out, name, count, term):
    """The sum of `term(k)`, which emits what it needs."""
    with out.each(name, count) as k:
        value = term(k)
    out.code[-1].reductions = [reduction_by("add", value, Const(0, INT))]
    return out.code[-1].results[0]


def check(out, condition):
    out.emit(If(condition, [Fail(Failure("Bad", ("bad",), None), ())]))


def copy_nest(source, width=lambda i: n):
    out = Builder()
    with out.each("i", m) as i, out.each("j", width(i)) as j:
        store(out, i * n + j, out.load(A, source(i, j), INT))
    return out.code[0], out.code[0].body[0]


def vector_sum(count):
    out = Builder()
    total(out, "k", count, lambda k: out.load(A, k, INT))
    return out.code[0]


def matrix_product(base=B):
    out = Builder()
    with out.each("i", m) as i, out.each("j", n) as j:

        def term(k):
            return out.compute("mul", out.load(A, i * d + k, INT), out.load(base, k * n + j, INT))

        store(out, i * n + j, total(out, "k", d, term))
    return out.code[0]


def test_code_motion_moves_arithmetic_and_leaves_loads():
    out = Builder()
    with out.each("i", n) as i:
        scale = out.compute("mul", m, d)
        store(out, i, out.compute("mul", scale, out.load(A, m, INT)))
    before = """
        loop i from 0 below n:
          t = mul m, d
          x = a[m]
          t_2 = mul t, x
          out[i] := t_2
    """
    assert_reads(out.code, before)
    after = """
        t = mul m, d
        loop i from 0 below n:
          x = a[m]
          t_2 = mul t, x
          out[i] := t_2
    """
    assert_reads(move_invariants(out.code[0]), after)


def test_code_motion_makes_a_shared_check_once_if_the_loop_runs():
    out = Builder()
    with out.each("i", n) as i:
        check(out, out.compute("lt", m, d))
        store(out, i, M)
    after = """
        t: Bool = lt 0, n
        if t:
          t_2: Bool = lt m, d
          if t_2:
            fail Bad
        loop i from 0 below n:
          out[i] := m
    """
    assert_reads(move_invariant_checks(out.code[0]), after)


def test_code_motion_keeps_checks_in_order():
    out = Builder()
    is_short = out.compute("lt", m, d)
    with out.each("i", n) as i:
        check(out, out.compute("lt", m, i))
        check(out, is_short)
    before = text(out.code[1:])
    assert text(move_invariant_checks(out.code[1])) == before


def test_interchange():
    outer, inner = copy_nest(lambda i, j: j * m + i)
    before = """
        loop i from 0 below m:
          loop j from 0 below n:
            x = a[i + j * m]
            out[i * n + j] := x
    """
    assert_reads([outer], before)
    loops, between = perfect_nest(outer)
    after = """
        loop j from 0 below n:
          loop i from 0 below m:
            x = a[i + j * m]
            out[i * n + j] := x
    """
    assert_reads([in_order(loops[::-1], between, inner.body)], after)


def test_interchange_refuses_a_triangle_and_a_sequential_loop():
    triangle, _ = copy_nest(lambda i, j: j, width=lambda i: i)
    assert perfect_nest(triangle)[0] == [triangle]
    outer, inner = copy_nest(lambda i, j: j)
    inner.is_sequential = True
    assert perfect_nest(outer)[0] == [outer]


def test_collapse():
    outer, inner = copy_nest(lambda i, j: i * n + j)
    assert can_collapse(outer, inner, walk(inner.body))
    after = """
        loop j from 0 below m * n:
          x = a[j]
          out[j] := x
    """
    assert_reads([collapsed(outer, inner, inner.body)], after)


def test_collapse_divides_where_the_indices_are_needed():
    (outer, inner), out = copy_nest(lambda i, j: j * m + i), Builder()
    assert not can_collapse(outer, inner, walk(inner.body))
    out.emit(collapsed_by_division(out, outer, inner))
    after = """
        t = max n, 0
        t_2 = max m, 0
        loop pair from 0 below t * t_2:
          t_3 = quot pair, t
          i = t_3
          t_4 = rem pair, t
          j = t_4
          x = a[i + j * m]
          out[i * n + j] := x
    """
    assert_reads(out.code, after)


def test_strip_mining():
    loop, out = vector_sum(n), Builder()
    before = """
        loop k from 0 below n:
          x = a[k]
          total = reduce x
    """
    assert_reads([loop], before)
    partials, count = Partials(loop, [Var("partials", None)]), out.parts(n, 8)
    with out.each("s", count) as s:
        out.emit(part := strip(out, loop, s, 8), *partials.store(part.results, s))
    after = """
        k = n + 7
        t = quot k, 8
        loop s from 0 below t:
          k_2 = 8 * s + 8
          t_2 = min k_2, n
          loop k_3 from 8 * s below t_2:
            x = a[k_3]
            part = reduce x
          partials[s] := part
        loop strip from 0 below t:
          x_2 = partials[strip]
          total = reduce x_2
    """
    assert_reads([*out.code, partials.combination(count)], after)


def test_index_set_splitting():
    out = Builder()
    with out.each("i", n) as i:
        store(out, i, M)
    ends, inside = out.code.pop(), [Store(Address(OUT, i), D)]
    split_range(out, ends, replace(ends, start=as_size(1), stop=n - 1, body=inside))
    after = """
        for side from 0 below 2 by 1:
          k = n * side - side
          k_2 = n * side + 1 - side
          t: Bool = lt k, k_2
          if t:
            loop i from n * side - side below n * side + 1 - side:
              out[i] := m
          t_2: Bool = eq side, 0
          k_3 = n - 1
          t_3: Bool = lt 1, k_3
          t_4: Bool = and t_2, t_3
          if t_4:
            loop i from 1 below n - 1:
              out[i] := d
    """
    assert_reads(out.code, after)


def test_unrolling():
    assert can_unroll([vector_sum(2)]) and not can_unroll([vector_sum(n)])
    counting = [Assign(Var("count", INT), vector_sum(2).index)]
    assert not can_unroll([replace(vector_sum(2), body=counting, is_sequential=True)])
    after = """
        total := 0
        k = 0
        x = a[0]
        total_2 := total
        total_3 := x
        total_4 = add total_2, total_3
        total := total_4
        k_2 = 1
        x_2 = a[1]
        total_5 := total
        total_6 := x_2
        total_7 = add total_5, total_6
        total := total_7
    """
    assert_reads(unrolled([vector_sum(2)], {}, {}), after)


def test_unroll_and_jam_shares_the_loads_that_rows_have_in_common():
    rows = matrix_product()
    before = """
        loop i from 0 below m:
          loop j from 0 below n:
            loop k from 0 below d:
              x = a[d * i + k]
              x_2 = b[j + k * n]
              t = mul x, x_2
              total = reduce t
            out[i * n + j] := total
    """
    assert_reads([rows], before)
    assert can_jam(rows, ()) and not can_jam(matrix_product(OUT), ())
    after = """
        k = m + 1
        t = quot k, 2
        loop i from 0 below t:
          k_2 = 2 * i
          k_3 = m - 1
          t_2 = min k_2, k_3
          i_2 = opaque t_2
          k_4 = 2 * i + 1
          k_5 = m - 1
          t_3 = min k_4, k_5
          i_3 = opaque t_3
          loop j from 0 below n:
            loop k_6 from 0 below d:
              x = a[d * i_2 + k_6]
              x_2 = a[d * i_3 + k_6]
              x_3 = b[j + k_6 * n]
              t_4 = mul x, x_3
              t_5 = mul x_2, x_3
              total = reduce t_4
              total_2 = reduce t_5
            out[i_2 * n + j] := total
            out[i_3 * n + j] := total_2
    """
    assert_reads(jammed(rows, 2), after)


def test_jammed_rows_each_have_their_part_of_a_plain_loop():
    out = Builder()
    with out.each("i", m) as i, out.loop("side", 0, as_size(2)) as side:
        store(out, i * 2 + side, Const(1, INT))
    (loop,) = every(For, jammed(out.code[0], 3))
    assert len({s.address for s in every(Store, [loop])}) == 3


def test_packing():
    rows = matrix_product()
    assert panels(matrix_product(OUT)) == []  # that operand changes while it is read
    (panel,) = panels(rows)
    packer = Packer(panel, as_size(0), n, n)
    frees = packer.pack(unroll=1, has_cheap_masks=False, reader=panel.depth[-1])
    after = """
        panel: address := null
        t: Bool = lt 0, m
        if t:
          scratch: address = allocate Int[d, n]
          panel := scratch
          loop j from 0 below n:
            loop k from 0 below d:
              x = b[j + k * n]
              panel[j + k * n] := x
        loop i from 0 below m:
          loop j_2 from 0 below n:
            loop k_2 from 0 below d:
              x_2 = panel[j_2 + k_2 * n]
              x_3 = a[d * i + k_2]
              t_2 = mul x_3, x_2
              total = reduce t_2
            out[i * n + j_2] := total
        release panel
    """
    assert_reads([*packer.code, rows, *frees], after)


def test_versioning():
    (outer, _), out = copy_nest(lambda i, j: j), Builder()
    out.emit(specialised(out, outer, N, 3, [outer]))
    after = """
        t: Bool = eq n, 3
        if t:
          loop i from 0 below m:
            loop j from 0 below 3:
              x = a[j]
              out[3 * i + j] := x
        else:
          loop i from 0 below m:
            loop j from 0 below n:
              x = a[j]
              out[i * n + j] := x
    """
    assert_reads(out.code, after)


def fold(step):
    out = Builder()
    state = out.mutable("s", M)
    with out.each("i", n, is_sequential=True) as i:
        out.emit(Assign(state, step(out, state, i)))
    return out.code[-1]


def test_distribution_of_a_fold():
    def step(out, state, i):
        x = out.load(A, i, INT)
        return out.compute("sub", out.compute("mul", x, x), state)

    loop = fold(step)
    before = """
        loop i from 0 below n:
          x = a[i]
          t = mul x, x
          t_2 = sub t, s
          s := t_2
    """
    assert_reads([loop], before)
    after = """
        block: address = local Int[16]
        k = n + 15
        t = quot k, 16
        loop block_2 from 0 below t:
          k_2 = 16 * block_2 + 16
          t_2 = min k_2, n
          loop i from 16 * block_2 below t_2:
            x = a[i]
            t_3 = mul x, x
            block[i - 16 * block_2] := t_3
          loop i_2 from 16 * block_2 below t_2:
            t_4 = block[i_2 - 16 * block_2]
            t_5 = sub t_4, s
            s := t_5
    """
    assert_reads(distributed_fold(loop, independent(loop), 16), after)


def test_distribution_leaves_a_load_behind_the_check_that_guards_it():
    def step(out, state, i):
        check(out, out.compute("lt", state, i))
        return out.load(A, i, INT)

    assert independent(fold(step)) == []


def test_distribution_of_rows():
    out = Builder()
    with out.each("i", m) as i:
        scale = total(out, "k", d, lambda k: out.load(A, i * d + k, INT))
        with out.each("j", n) as j:

            def term(k):
                return out.compute("mul", scale, out.load(B, k * n + j, INT))

            store(out, i * n + j, total(out, "k", d, term))
    rows = out.code.pop()
    assert distributed_rows(out, replace(rows, is_sequential=True), as_size(4), 4) is None
    blocks, steps = distributed_rows(out, rows, as_size(4), 4)
    assert [type(step) for step in steps] == [Loop, Loop]
    after = """
        k = m + 3
        t = quot k, 4
        loop block from 0 below t:
          total: address = local Int[4]
          k_2 = m - 4 * block
          t_2 = min 4, k_2
          loop row from 0 below t_2:
            loop k_3 from 0 below d:
              x = a[4 * block * d + d * row + k_3]
              total_2 = reduce x
            total[row] := total_2
          loop row_2 from 0 below t_2:
            total_3 = total[row_2]
            loop j from 0 below n:
              loop k_4 from 0 below d:
                x_2 = b[j + k_4 * n]
                t_3 = mul total_3, x_2
                total_4 = reduce t_3
              out[4 * block * n + j + n * row_2] := total_4
    """
    assert_reads([*out.code, blocks], after)


def test_only_the_lanes_of_a_vector_share_a_block():
    pointer, block = Var("p", None), Var("block", None)
    code = [Allocate(pointer, block, INT, (n,), None)]
    assert varying(code, []) == {pointer, block}
    assert varying(code, [], in_vector=True) == {pointer}
