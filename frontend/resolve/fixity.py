"""Flat chains of operators to trees, by the algorithm of the Haskell report, section 10.6.

A minus sign with nothing on its left is a negation, and binds like a subtraction:

    - a + b * c    =>    (- a) + (b * c)
"""

from collections.abc import Callable, Sequence

from ..parse import syntax as s
from ..parse.lexer import syntax_error

FixityOf = Callable[[s.Name], s.Fixity]

_NEGATION = s.Fixity("infixl", 6)
_LOOSEST = s.Fixity("infix", -1)


def associate(chain: s.Chain, fixity_of: FixityOf) -> s.Expr:
    tree = _Reader(chain.items, fixity_of).expression(None, _LOOSEST)
    tree.span = chain.span
    return tree


def section_operand(section: s.Section, fixity_of: FixityOf) -> s.Expr:
    """The operand of `(e op)` or `(op e)`, which must group as if it were in parentheses."""
    hole, operator = s.Name(section.span, "_"), s.Operator(section.operator)
    if section.operand_is_left:
        items = [*section.operand, operator, hole]
    else:
        items = [hole, operator, *section.operand]
    tree = _Reader(items, fixity_of).expression(None, _LOOSEST)
    if not isinstance(tree, s.Binary) or tree.operator is not section.operator:
        raise syntax_error(
            f"`{section.operator.text}` binds tighter than an operator in this section's operand",
            section.span,
            "put the operand in parentheses",
        )
    return tree.left if section.operand_is_left else tree.right


class _Reader:
    def __init__(self, items: Sequence[s.Expr | s.Operator], fixity_of: FixityOf) -> None:
        self._unread = list(reversed(items))
        self._fixity_of = fixity_of

    def expression(self, before: s.Name | None, outer: s.Fixity) -> s.Expr:
        """Read as much as binds tighter than the operator `before`, whose fixity is `outer`."""
        left = self._operand(before, outer)
        while self._unread:
            item = self._unread[-1]
            assert isinstance(item, s.Operator)
            fixity = self._fixity_of(item.name)
            if fixity.precedence < outer.precedence:
                break
            if before and fixity.precedence == outer.precedence:
                if fixity != outer or fixity.associativity == "infix":
                    raise syntax_error(
                        f"{_describe(before, outer)} and {_describe(item.name, fixity)} "
                        "cannot be chained",
                        item.name.span,
                        "add parentheses; to make two comparisons, join them with `&&`",
                    )
                if fixity.associativity == "infixl":
                    break
            self._unread.pop()
            right = self.expression(item.name, fixity)
            left = s.Binary(left.span.to(right.span), item.name, left, right)
        return left

    def _operand(self, before: s.Name | None, outer: s.Fixity) -> s.Expr:
        item = self._unread.pop()
        if not isinstance(item, s.Operator):
            return item
        if before and outer.precedence >= _NEGATION.precedence:
            raise syntax_error(
                f"a minus sign cannot follow `{before.text}` directly",
                item.name.span,
                f"put the negated operand in parentheses, as in `a {before.text} (-b)`",
            )
        operand = self.expression(item.name, _NEGATION)
        return s.Negate(item.name.span.to(operand.span), operand)


def _describe(operator: s.Name, fixity: s.Fixity) -> str:
    return f"`{operator.text}` ({fixity.associativity} {fixity.precedence})"
