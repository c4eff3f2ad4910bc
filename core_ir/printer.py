"""Core as text. Each node is written once, in the innermost loop that it depends on."""

from collections import defaultdict
from collections.abc import Sequence

from .nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Call,
    Check,
    Const,
    Counted,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Histogram,
    Index,
    Input,
    Invoke,
    Loop,
    Node,
    Op,
    Param,
    Polynomial,
    Project,
    Reduce,
    Regular,
    Scan,
    Search,
    Select,
    Size,
    Splice,
    Table,
    Update,
    While,
    reachable,
)


def show(function: Function) -> str:
    return _Printer(function).text()


class _Printer:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.names: dict[Node, str] = {}
        self.inside: dict[Loop | None, list[Node]] = defaultdict(list)
        nodes = reachable(function.roots)
        owners = {param: n for n in nodes if isinstance(n, Loop) for param in n.binders}
        for node in nodes:
            if not isinstance(node, Const | Table | Input | Param | Project | Polynomial):
                loops = [owners[param] for param in node.free]
                self.inside[min(loops, key=lambda loop: loop.id, default=None)].append(node)

    def text(self) -> str:
        function = self.function
        inputs = [
            f"{self.name(part)}: {part.dtype}" + f"[{self.list(part.shape)}]" * bool(part.rank)
            for argument in function.arguments
            for part in argument.parts
        ]
        lines = [f"function {function.name}({', '.join(inputs)}):", *self.block(None)]
        if function.preconditions:
            lines.append(f"  require {self.list(function.preconditions)}")
        return "\n".join([*lines, f"  return {self.list(function.results)}"])

    def name(self, node: Node) -> str:
        match node:
            case Const(value):
                return str(value)
            case Table(bits):
                return f"table{list(bits.shape)}"
            case Polynomial(poly):
                return f"({poly.show(self.name)})"
            case Project(loop, position):
                return f"{self.name(loop)}.{position}"
        if node not in self.names:
            stem = node.name if isinstance(node, Input) else "p" if isinstance(node, Param) else "v"
            is_own = isinstance(node, Input) and stem not in self.names.values()
            self.names[node] = stem if is_own else f"{stem}{len(self.names)}"
        return self.names[node]

    def list(self, nodes: Sequence[Node]) -> str:
        return ", ".join(map(self.name, nodes))

    def block(self, loop: Loop | None) -> Sequence[str]:
        lines = []
        for node in self.inside[loop]:
            head, *rest = self.loop(node) if isinstance(node, Loop) else [self.form(node)]
            lines += [f"{self.name(node)} = {head}", *rest]
        return ["  " + line for line in lines]

    def form(self, node: Node) -> str:
        operands = self.list(node.operands)
        match node:
            case Op(primitive):
                return f"{primitive.name}.{node.dtype} {operands}"
            case Call(routine):
                return f"{routine.name} {operands}"
            case ForeignCall(symbol):
                return f"ccall {symbol!r} {operands}"
            case Select(condition, then, otherwise):
                test, yes, no = map(self.name, (condition, then, otherwise))
                return f"if {test} then {yes} else {no}"
            case Check(condition, failure):
                return f"check {self.name(condition)} else {failure.code}"
            case After(effects, value):
                return f"{self.name(value)} after {self.list(effects)}"
            case Regular(array, axis):
                return f"regular {self.name(array)} {axis}"
            case Size(array, axis):
                return f"size {self.name(array)} {axis}"
            case Index(array, index):
                return f"{self.name(array)}[{self.name(index)}]"
            case ArrayLiteral():
                return f"[{operands}]"
            case Update(array, indices, value):
                return f"{self.name(array)} with [{self.list(indices)}] = {self.name(value)}"
            case Splice(array, starts, steps, block):
                place = f"from [{self.list(starts)}] by [{self.list(steps)}]"
                return f"{self.name(array)} with {self.name(block)} {place}"
            case Append(array, rows, at_front):
                return (
                    f"{self.name(array)} with {self.name(rows)} {'first' if at_front else 'last'}"
                )
        raise AssertionError(node)

    def loop(self, loop: Loop) -> Sequence[str]:
        if isinstance(loop, Invoke):
            return [f"call {loop.callee.name} {self.list(loop.operands)}"]
        head = type(loop).__name__.lower()
        if isinstance(loop, Counted):
            head += f" {self.name(loop.index)} < {self.name(loop.size)}"
        match loop:
            case Build(values=values):
                ends = [f"yield {self.list(values)}"]
            case FlatMap(keep=keep, values=values, spread=spread):
                ends = [f"yield {'each of ' * spread}{self.list(values)} if {self.name(keep)}"]
            case Search(test=test):
                ends = [f"stop if {self.name(test)}"]
            case Reduce(values=values):
                ends = [f"yield {self.list(values)}"]
            case Histogram(keep=keep, indices=indices, values=values, firsts=firsts):
                head += f" into {self.list(firsts)}"
                ends = [f"yield {self.list(values)} at [{self.list(indices)}] if {self.name(keep)}"]
            case Fold(state=state, firsts=firsts, nexts=nexts, outputs=outputs):
                head += f" with {self.list(state)} from {self.list(firsts)}"
                added = (
                    f" = combined with {self.list(loop.values)}" if isinstance(loop, Scan) else ""
                )
                ends = [f"next {self.list(nexts)}{added}"]
                if outputs:
                    each = ["each of " * (k in loop.spread) for k in range(len(loop.kinds))]
                    names = map(str.__add__, each[len(state) :], map(self.name, outputs))
                    ends.append(f"yield {', '.join(names)}")
            case While(state, firsts, condition, nexts):
                head += f" with {self.list(state)} from {self.list(firsts)}"
                ends = [f"next {self.list(nexts)} if {self.name(condition)}"]
        if isinstance(loop, Reduce | Histogram | Fold) and (monoid := loop.monoid):
            left, right, both = map(self.list, (monoid.lefts, monoid.rights, monoid.combined))
            units = f", with units {self.list(monoid.units)}" * bool(monoid.units)
            ends.append(f"combine ({left}) ({right}) -> {both}{units}")
        return [f"{head}:  -- {loop.origin.name}", *self.block(loop), *["  " + end for end in ends]]
