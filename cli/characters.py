"""Characters and strings as literals, with the escapes of GHC's `show`."""

_CONTROLS = (
    "NUL SOH STX ETX EOT ENQ ACK a b t n v f r SO SI "
    "DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC FS GS RS US"
)
_ESCAPES = {**dict(enumerate(_CONTROLS.split())), 0x5C: "\\", 0x7F: "DEL"}


def show_char(char: str) -> str:
    return "'\\''" if char == "'" else f"'{_escaped(char)}'"


def show_string(text: str) -> str:
    pieces = []
    for k, char in enumerate(text):
        following = text[k + 1 : k + 2]
        pieces.append('\\"' if char == '"' else _escaped(char))
        # `\&` ends an escape that the next character would otherwise go on with.
        if (ord(char) > 0x7F and "0" <= following <= "9") or char + following == "\x0eH":
            pieces.append("\\&")
    return f'"{"".join(pieces)}"'


def _escaped(char: str) -> str:
    code = ord(char)
    return f"\\{_ESCAPES.get(code, code)}" if code in _ESCAPES or code > 0x7F else char
