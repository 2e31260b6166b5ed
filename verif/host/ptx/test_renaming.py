"""New names for a module's symbols."""

from dataclasses import replace

from gridloom.host.ptx import parse
from gridloom.host.ptx.renaming import with_symbols

MODULE = """.version 8.0
.target sm_75
.global .u32 {word};
.global .u64 pointer = {word};
.func {reader}() {{ .reg .u32 %r; ld.global.u32 %r, [{word}+4]; }}
.func hider() {{ .local .u32 word; st.local.u32 [word], 1; call {reader}; }}
"""


def test_a_symbol_is_renamed_wherever_nothing_hides_it():
    old, new = {"word": "word", "reader": "reader"}, {"word": "word$1", "reader": "reader$1"}
    module = parse(MODULE.format(**old))
    variables = tuple(with_symbols(one, new) for one in module.variables)
    functions = tuple(with_symbols(one, new) for one in module.functions)
    assert replace(module, variables=variables, functions=functions) == parse(MODULE.format(**new))
