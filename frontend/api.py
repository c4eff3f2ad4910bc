"""The front end's entry points. Each gives its result or raises an `ArrError`.

The passes recurse as deep as the program, so call them through `lang.stack.deep`.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..lang.source import Source, Span
from . import hir
from .arguments import instantiate
from .calls import fit_call, misordered, why_a_function
from .cells import Notebook
from .hints import Hint
from .hir import Context
from .import_path import Given, ImportPath
from .library import library_context, library_fingerprint
from .limits import limit_exceeded, type_budget
from .modules import Loader
from .parse.lexer import Token, is_constructor, split_qualifier, tokenize
from .parse.parser import parse_expression
from .parse.sources import make_source, read_source
from .resolve.expressions import Resolver
from .resolve.names import Names
from .resolve.resolved import Variable
from .resolve.scope import Scope

__all__ = [
    "check_cell",
    "check_expression",
    "check_module",
    "check_sources",
    "fit_call",
    "free_names",
    "instantiate",
    "library_fingerprint",
    "make_source",
    "misordered",
    "modules_named_in",
    "read_source",
    "why_a_function",
    "with_qualified_library",
]


def check_module(
    source: Source, folder: Path | None, after: hir.Program | None = None, path: Sequence[Path] = ()
) -> hir.Program:
    """Check a module, whose imports are looked for in `folder`, and then along `path`.

    It sees all that is in scope at the top level of `after`, and may shadow it, as in a REPL.
    """
    with checking(source):
        return Loader(_context(after), ImportPath.of(source, folder, path)).program(source)


def check_sources(sources: Sequence[Source]) -> hir.Program:
    """Check a module again from its `Program.sources`, without reading any of the user's files."""
    main, *others = sources
    with checking(main):
        if all(source.module for source in others):
            imports = Given({source.module: source for source in others})
            return Loader(library_context(), imports).program(main)
        notebook = Notebook.replay(others)
        return notebook.program(main) if main.text else notebook.whole()


def check_cell(notebook: Notebook, source: Source, path: Sequence[Path]) -> Notebook:
    """Its imports are looked for in the working folder, and then along `path`."""
    with checking(source):
        return notebook.run(source, ImportPath.of(source, Path(), path))


def modules_named_in(expression: Source, path: Sequence[Path]) -> hir.Program | None:
    """A program that imports those modules along `path` that `expression` names in full."""
    finder = ImportPath.of(expression, None, path)
    if not finder.folders:
        return None
    qualifiers = {split_qualifier(token.text)[0] for token in _names_in(expression)}
    lines = [
        f"import qualified {name}" for name in sorted(qualifiers) if name and finder.find(name)
    ]
    return check_module(Source("<imports>", "\n".join(lines)), None, None, path) if lines else None


def free_names(expression: Source, offered: Container[str], after: hir.Program) -> list[str]:
    """Those of the `offered` variables that `expression` uses. None hides a constructor."""
    context = _qualified(_context(after))
    written = dict.fromkeys(token.text for token in _names_in(expression) if token.text in offered)
    usable = [x for x in written if not (is_constructor(x) and x in context.scope.values)]
    names = Names(context.scope, context.classes, context.importable)
    block = names.bind_block([Variable(name, name) for name in usable if name != "_"])
    with checking(expression):
        Resolver(names).expression(parse_expression(expression))
    return [variable.name for variable in block.uses]


def _names_in(source: Source) -> Iterator[Token]:
    return (token for token in tokenize(source) if token.kind in ("VARID", "CONID", "OPERATOR"))


def check_expression(
    source: Source,
    variables: Mapping[str, Hint],
    arguments: Sequence[Hint] = (),
    after: hir.Program | None = None,
) -> hir.Program:
    """A program whose one export, `it`, takes `variables` and then the expression's arguments.

    The hints are known before lifting is solved; one that does not fit is an `ArgumentError`.
    The expression sees all that is in scope at the top level of `after`. Without one it has
    nowhere to import a module, so it may name the library's in full, as in `NN.softmax`.
    """
    context = _context(after) if after else _qualified_library()
    with checking(source):
        return Loader(context, Given()).expression(source, variables, arguments)


def with_qualified_library(program: hir.Program) -> hir.Program:
    """For an expression that comes after `program`, and can import nothing more."""
    return replace(program, context=_qualified(_context(program)))


@cache
def _qualified_library() -> Context:
    return _qualified(library_context())


def _qualified(context: Context) -> Context:
    scope = Scope()
    for name, exports in context.importable.items():
        scope.include(exports.qualified(name))
    scope.include(context.scope)
    return replace(context, scope=scope)


def _context(after: hir.Program | None) -> Context:
    return after.context if after and after.context else library_context()


@contextmanager
def checking(source: Source) -> Iterator[None]:
    try:
        with type_budget():
            yield
    except RecursionError:
        raise limit_exceeded("the program is nested too deeply", Span(source, 0, 0)) from None
