"""Derivatives of a Core graph, which the specialiser takes when it meets `jvp` or `vjp`.

assumptions.py     takes out the checks of sizes, which are tried ahead
steady_states.py   assumes likewise that a loop's state keeps its shape
extremes.py        assumes that one element wins an extreme, and goes back through that one
preparation.py     expands rules, and makes folds of the loops that have no rule of their own
inlining.py        an array that a loop reads only in part is computed where it is read
triangles.py       a sum over a triangle becomes one over its square
activity.py        which nodes lie between the variables and the results
slopes.py          the derivatives of the scalar primitives, for both modes
forward.py         tangents
reverse.py         adjoints, as lists of `contributions.py`
steps.py           the loops and the tests inside which a contribution or a check runs
transposition.py   from contributions to arrays: an affine read becomes a sum, any other a scatter
tapes.py           what a loop stores so that its contributions can leave it
reuse.py           what the way back through a map loads from the way there
residuals.py       what a fold stores for the way back
checkpoints.py     a long fold keeps only some of its states
failures.py        the checks of a function whose value is not needed
calls.py           a call of a procedure becomes a call of its derivative
erasure.py         takes the marks away at the end
patching.py        copies of only a part of a graph
"""
