"""Typed HIR to Core: first-order, monomorphic and simplified.

Core
    nodes.py          the IR; `printer.py` writes it, and `verify.py` checks it
    build.py          the constructors of scalars and control, which are the simplifier
    bounds.py         what they can prove of `Int`s
    arrays.py         the constructors of arrays, and their sizes
    rewrite.py        the one traversal: a copy through those constructors
    loops.py          the constructors of loops with state
    rectangles.py     rows that must agree, and the inner sizes of an array without rows
    counting.py       arithmetic on sizes, which may be too large to count
    interpreter.py    the reference interpreter, for the tests

From HIR, by running the program at compile time
    entry.py          the pass: a definition, applied to its inputs
    specialise.py     the evaluator: expressions and definitions
    values.py         what it computes with: nodes, products, closures and jumps
    environment.py    what names and type variables stand for
    context.py        where it is: the user's call, the loop and the `fused` around it
    literals.py       written numbers, and whether they fit their types
    branches.py       a choice between two values
    matching.py       patterns, guards and comprehensions
    recursion.py      tail calls to loops
    shaping.py        shapes for the numbers that are used as arrays
    forms.py          maps, filters and folds of values, to loops of nodes
    builtins.py       the library's primitives, with `folds.py`, `axes.py` and `builtin_table.py`
    tallies.py        those that reduce several numbers for each element, as `mean` does
    methods.py        what a class method means at a type
    boundary.py       a type's values as scalars and arrays
    signatures.py     the sizes that a signature names, to checks
    shapes.py         size checks that must fail, to compile errors
    limits.py         programs too large to inline

Passes on Core
    prune.py          drops the results of loops that nothing needs
    balance.py        makes trees of long chains of branches
"""
