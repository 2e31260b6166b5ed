"""Changes that keep enough of a file's structure to get past its reader's first checks."""

import copy
import gzip
import io
import json
import math
import re
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Any

from .writers import toml_text

_NUMBERS = (
    *(0, 1, 2, 3, -1, -2),
    *((1 << bits) + off for bits in (5, 8, 10, 16, 24, 31, 32, 36, 63, 64) for off in (-1, 0)),
    -(1 << 63),
)
_TEXTS = ("", " ", ".", "a", "\0", "\n", "\ud800", "é", "²", "٣", "{", "{x}", "0", "x" * 300)
_VALUES: tuple[Any, ...] = (
    *(*_NUMBERS, *_TEXTS, 10**400, "9" * 5000),
    *(None, True, False, 0.5, -0.0, 1e308, 1e-320, math.inf, math.nan),
    *([], {}, [[]], [{}], [0], [""], [None], {"": 0}),
)
_WORDS = (
    *map(str, _NUMBERS),
    *_TEXTS,
    *("nan", "inf", "1e999", "1e-999", "1_0", "0x10", "1.5", "1,5", "1e", "-", "\r", "\ufeff"),
    *("9" * 30, "9" * 5000, "0x" + "f" * 5000, "[" * 2000, "(" * 2000, "{" * 2000, "-" * 2000),
    *('"', "'", "#", "\\", "\x85", "\x1c"),
)
_OPERANDS = (
    *map(str, _NUMBERS),
    *("~0xffffffffffffffff", "a+0xffffffffffffffff+1", "{" * 900 + "a" + "}" * 900),
    *("_", "0f7FC00000", "0d7FF0000000000000", "1.5", "[0]", "()", "%tid", "%tid.w", "%clock64"),
)
_SHAPES = ("[{0}]", "{{{0}}}", "{{{0}, {1}}}", "({0})", "({0}, {1})", "{0}|{1}", "!{0}", "{0}+4")
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
# What can stand for each other in PTX.
_MODIFIER, _OPCODE = r"\.[a-z]\w*(?:::\w+)*", r"(?<![\w.%$])[a-z]\w*(?=\.[a-z][\w.:]*[ \t])"
_OPERAND = r"(?<=[\s,\[{(<|@!])(?:%\w+(?:\.[xyz])?|[\w$]+|\[[^\]]*\])(?=[,;\]})>|])"
_STATEMENT = r"(?<=[;{:])\s*[@a-z.][^;\n]*;"
_MNEMONIC = r"(?<=[;{:\n])(?:\s*(?:@!?%?\w+\s+)?)([a-z]\w*(?:\.[\w:]+)*)(?=[ \t;])"
_PTX_PARTS = (*[_MODIFIER, _OPERAND, _STATEMENT] * 2, _OPERAND, _OPCODE)


class Mutator:
    """Each public method is for one family of formats.

    Parts of `seeds` are grafted in. `scramble` changes bytes with no regard to their structure.
    """

    def __init__(
        self, seed: int, seeds: Sequence[bytes], scramble: Callable[[bytes], bytes] | None = None
    ) -> None:
        self.random, self._seeds = Random(seed), seeds
        self._scramble = scramble or self._change_byte

    def text(self, data: bytes) -> bytes:
        """Tokens or lines are replaced, dropped or repeated. Gzip is opened, and closed again."""
        random = self.random
        if random.random() < 0.25:
            return self._scramble(data)
        if data.startswith(b"\x1f\x8b"):
            try:
                return gzip.compress(self.text(gzip.decompress(data)), 1, mtime=0)
            except (OSError, EOFError, zlib.error):
                return self._scramble(data)
        other = random.choice(self._seeds).decode("latin-1")
        if random.random() < 0.25:
            parts, grafts = (one.splitlines(True) for one in (data.decode("latin-1"), other))
        else:
            parts, grafts = _TOKEN.findall(data.decode("latin-1")), _TOKEN.findall(other)
        for _ in range(random.choice([1, 1, 2])):
            word = _encoded(random.choice(_WORDS)).decode("latin-1")
            graft = random.choice(
                [word, random.choice(parts or [""]), random.choice(grafts or [""])]
            )
            at = random.randrange(len(parts) + 1)
            parts[at : at + random.choice([0, 1, 1, 1, 2])] = [graft] * (random.random() < 0.85)
        return "".join(parts).encode("latin-1")

    def json(self, data: bytes) -> bytes:
        """Of one document, or of one on each line."""
        lines = data.split(b"\n") if b"}\n{" in data else [data]
        at = self.random.randrange(len(lines))
        lines[at] = self._document(lines[at], json.loads, json.dumps)
        return b"\n".join(lines)

    def toml(self, data: bytes) -> bytes:
        return self._document(data, tomllib.loads, toml_text)

    def ptx(self, data: bytes) -> bytes:
        """Mostly still PTX's syntax, with instructions that no assembler would take."""
        random, text = self.random, data.decode("latin-1")
        if random.random() < 0.05:
            return self.text(data)
        for _ in range(random.randint(1, 4)):
            pattern = random.choice(_PTX_PARTS)
            if not (found := list(re.compile(pattern).finditer(text, text.find("(")))):
                continue
            old, near = random.choice(found), random.choice(found)[0]
            new = random.choice([near, random.choice(self._ptx_parts[pattern] or [near])])
            if pattern == _STATEMENT and random.random() < 0.5:
                new = f"{old[0]} {self._instruction(re.findall(_OPERAND, text) or ['_'])}"
            elif pattern == _OPERAND:
                shaped = random.choice(_SHAPES).format(old[0], near)
                new = random.choice(
                    [near, new, shaped, random.choice(_OPERANDS), f"{old[0]}, {near}"]
                )
            elif pattern != _OPCODE:
                new = random.choice(["", new, new, old[0] + new])
            before = text[: old.start()]
            if pattern == _OPERAND and before.rstrip().endswith(",") and random.random() < 0.15:
                before, new = before.rstrip()[:-1], ""
            text = before + new + text[old.end() :]
        return text.encode("latin-1")

    def capture(self, data: bytes) -> bytes:
        """One member is changed, and the archive is made whole again."""
        if self.random.random() < 0.05:
            return self._scramble(data)
        try:
            members = members_of(data)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
            members = {}
        if len(members) < 4:
            members = members_of(self.random.choice(self._seeds))
        index, module, *_, blobs = members
        name = self.random.choice([index] * 6 + [module, blobs, blobs])
        change = self.json if name == index else self.ptx if name == module else self.words
        members[name] = change(members[name])
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return packed.getvalue()

    def words(self, data: bytes) -> bytes:
        """One word of 32 bits changes, so the length stays."""
        at = 4 * self.random.randrange(len(data) // 4 + 1)
        number = self.random.choice([self.random.choice(_NUMBERS), self.random.randrange(16)])
        word = (number % (1 << 32)).to_bytes(4, "little")
        return (data[:at] + word + data[at + 4 :])[: len(data)]

    def binary(self, data: bytes) -> bytes:
        return self.words(data) if self.random.random() < 0.7 else self._scramble(data)

    def _instruction(self, operands: Sequence[str]) -> str:
        """One of the seeds' mnemonics, with any operands."""
        random = self.random
        opcode, *modifiers = random.choice(self._ptx_parts[_MNEMONIC]).split(".")
        mnemonic = ".".join([opcode, *(one for one in modifiers if random.random() < 0.9)])
        shapes = random.choices([*["{0}"] * 16, *_SHAPES], k=random.randrange(6))
        chosen = (shape.format(*random.choices(operands, k=2)) for shape in shapes)
        return f"{mnemonic} {', '.join(chosen)};"

    def _change_byte(self, data: bytes) -> bytes:
        at = self.random.randrange(len(data) + 1)
        return data[:at] + self.random.randbytes(self.random.randrange(2)) + data[at + 1 :]

    def _document(
        self, data: bytes, load: Callable[[str], Any], dump: Callable[[Any], str]
    ) -> bytes:
        random = self.random
        if random.random() < 0.25:
            return self.text(data)
        other = random.choice(self._seeds)
        other = next(iter(members_of(other).values())) if other.startswith(b"PK") else other
        try:
            tree = load(data.decode())
            graft = load(other.decode()) if b"}\n{" not in other else tree
            if isinstance(tree, dict) and tree and graft:
                self._change(tree, graft)
                return _encoded(dump(tree))
        except (ValueError, RecursionError):
            pass
        return self.text(data)

    def _change(self, tree: Any, other: Any) -> None:
        random = self.random
        owner, key = random.choice(list(_places(tree)))
        places = list(_places(random.choice([tree, other])))
        # A value mostly makes sense under a key of the same name.
        source, name = random.choice([p for p in places if p[1] == key] or places)
        way = random.randrange(8)
        if way == 0:
            del owner[key]
        elif way <= 2:
            source, name = random.choice([p for p in places if type(p[0]) is type(owner)] or places)
            if isinstance(owner, list):
                owner.insert(key, copy.deepcopy(source[name]))
            else:
                owner[str(name)] = copy.deepcopy(source[name])
        elif way == 3:
            owner[key] = copy.deepcopy(source[name])
        elif way <= 5 and type(owner[key]) is int:
            owner[key] = random.choice(
                [owner[key] + random.randint(-4, 4), *random.sample(_NUMBERS, 1)]
            )
        else:
            owner[key] = copy.deepcopy(random.choice(_VALUES))

    @cached_property
    def _ptx_parts(self) -> dict[str, list[str]]:
        members = (members_of(one).values() if one[:2] == b"PK" else [one] for one in self._seeds)
        text = b"\n".join(t for texts in members for t in texts if b".version" in t).decode()
        return {
            pattern: sorted(set(re.findall(pattern, text))) for pattern in (*_PTX_PARTS, _MNEMONIC)
        }


def members_of(archive: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def _places(tree: Any) -> Iterator[tuple[Any, Any]]:
    """Each list and table in a tree, with each of its keys."""
    if isinstance(tree, dict | list):
        for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from _places(tree[key])


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
