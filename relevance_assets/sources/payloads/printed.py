"""Lists and objects that were printed into a cell, by JSON, Python, numpy, LangChain or Node."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from relevance_assets.sources.reading import MAX_NESTING, MAX_PASSAGES, TOO_DEEP, BadValue

# Prose opens with brackets too: "[1] See...", "[Source: x]", "[[Wiki link]]".
_LIST = re.compile(
    r"""\s*+(?:array\()?(?:[\[(]\s*+\]\s*$|\[[\[(\s]*+(?:u?['"]|\{\s*['"]|[\w.]++\((?:\w+=|['"]))"""
    r"""|\[[\[\]\s]*+$|\[\s*(?:None|null|nan)\s*[,\]'"]|\(['"].*['"],?\)\s*$)""",
    re.DOTALL,
)
# The closing quote is optional so that a cut-off text is scanned once, not from every quote.
QUOTED = r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?"""
_TOKEN = re.compile(rf"({QUOTED}|[\w.+-]++|[\])}}])(\s*+)(?=(.?))", re.DOTALL)
# Outside quotes, what Python prints for an enum or an object: <ObjectType.TEXT: '1'>.
_REPR = re.compile(rf"({QUOTED})|<[\w.][^<>]{{0,200}}>", re.DOTALL)
_OBJECT = re.compile(r"""\s*+\{\s*+(?:\}\s*$|(?:"[^"]*+"|'[^']*+')\s*+:)""")
_JS_TEXT = rf"(?:{QUOTED}|`[^`]*+`?)"
_JAVASCRIPT = re.compile(
    rf"(?P<lines>{_JS_TEXT}(?: \+ *\n *{_JS_TEXT})*+)(?P<more>\.\.\. \d+ more characters?)?"
    r"|\b(?P<key>\w++):|\bundefined\b|\[[A-Z][^\]]{0,40}\]",
    re.DOTALL,
)
_MAX_TOKENS = 50 * MAX_PASSAGES
CLASS = "__class__"  # the key under which a printed object has the name of its class
_NAMES = {"true": True, "false": False}
_BROKEN = "this starts as a printed list or object, but is cut off or malformed. Export it as JSON."


def is_list(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and bool(_LIST.match(value)))


def is_object(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and bool(_OBJECT.match(value)))


def is_instance(value: object) -> bool:
    """Whether it was parsed from Name(field=...)."""
    return isinstance(value, dict) and CLASS in value


def unprinted(value: Any) -> Any:
    """A printed list as a list. Any other value as it is."""
    return parse(value) if isinstance(value, str) and is_list(value) else value


def if_whole(value: Any) -> Any:
    """The list that was printed. None for one that is broken, and for a plain text."""
    with suppress(BadValue):
        return unprinted(value) if is_list(value) else None
    return None


def parse(text: str) -> Any:
    """The value that was printed. Nothing in it is ever run."""
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    except ValueError:
        pass
    source = _REPR.sub(lambda match: match[1] or "None", text.strip())
    source, tokens = _TOKEN.subn(_with_comma, source, count=_MAX_TOKENS)
    if tokens == _MAX_TOKENS:
        raise BadValue(f"this list is past the limit of {MAX_PASSAGES:,} passages. Keep the top.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(source, mode="eval").body, 0)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise BadValue(_BROKEN) from None


def parse_javascript(text: str) -> Any:
    """An object as Node prints it, with bare keys and a text's lines apart. JSON is read too."""

    def as_json(match: re.Match[str]) -> str:
        if match["key"] or not match["lines"]:
            return f'"{match["key"]}":' if match["key"] else "null"
        if match[0].startswith('"') and "\n" not in match[0] and not match["more"]:
            return match[0]
        raw = "".join(line[1:-1] for line in re.findall(_JS_TEXT, match["lines"], re.DOTALL))
        whole = raw.encode("latin-1", "backslashreplace").decode("unicode-escape", "replace")
        return json.dumps(whole + (match["more"] or ""))

    with warnings.catch_warnings(action="ignore"):
        return parse(_JAVASCRIPT.sub(as_json, text))


def _with_comma(match: re.Match[str]) -> str:
    """numpy prints no commas, and Python would join neighbouring strings into one."""
    token, gap, following = match.groups()
    if token[0] in "'\"" and following in ("'", '"') and not gap:
        raise BadValue(_BROKEN)
    starts_a_value = following.isalnum() or following in tuple("'\"[{(.-")
    return token + ("," if gap and starts_a_value else "") + gap


def _value(node: ast.expr, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise BadValue(TOO_DEEP)
    depth += 1
    match node:
        case ast.Constant(value=value) if value is Ellipsis:
            raise BadValue(
                "numpy shortened this list with ..., so part of it is lost. "
                "Export it again as JSON Lines or Parquet."
            )
        case ast.Constant(value=value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            return -value
        case ast.Name(id=word) if word in ("true", "false", "null", "nan"):
            return _NAMES.get(word)
        case ast.Attribute(attr=word):  # datetime.timezone.utc
            return word
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return [_value(part, depth) for part in parts]
        case ast.Dict(keys=keys, values=parts):
            pairs = zip(keys, parts, strict=True)
            return {str(_value(key, depth)): _value(part, depth) for key, part in pairs if key}
        case ast.Call(args=[first, *_]):  # array([...], dtype=object), np.float64(0.5)
            return _value(first, depth)
        case ast.Call(func=name, keywords=keywords):  # Document(page_content='...')
            fields = {word.arg: _value(word.value, depth) for word in keywords if word.arg}
            return fields | {CLASS: getattr(name, "id", "")}
    raise BadValue(_BROKEN)
