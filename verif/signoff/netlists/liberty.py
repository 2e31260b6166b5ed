"""A toy library of standard cells."""

import re

_GATES = {"INV": "!A", "BUF": "A", "NAND2": "!(A&B)", "NOR2": "!(A|B)"}


def liberty(unit: str = "ns") -> str:
    """Cells that take 0.1 ns and a little for their load; the flip-flop takes 0.3 and 0.2."""
    scale = {"ns": 1, "ps": 1000}[unit]

    def tables(names: list[str], template: str, ns: float, per_pf: float = 0) -> str:
        row = '"' + ", ".join(str((ns + per_pf * pf) * scale) for pf in (0, 0.005, 1)) + '"'
        return "".join(
            f"{name} ({template}) {{ values ({row}, {row}, {row}); }}\n" for name in names
        )

    def arc(pin: str, kind: str, ns: float) -> str:
        delays = tables(["cell_rise", "cell_fall"], "delay", ns, 2)
        slews = tables(["rise_transition", "fall_transition"], "delay", 0.1)
        return f'timing () {{ related_pin : "{pin}"; {kind};\n{delays}{slews}}}\n'

    def pin(name: str, more: str = "") -> str:
        return f"pin ({name}) {{ direction : input; capacitance : 0.002; {more} }}\n"

    axes = f'index_1 ("0, {scale}, {2 * scale}"); index_2 ("0, 0.005, 1");'
    text = f'library (toy) {{ delay_model : table_lookup; time_unit : "1{unit}";\n'
    text += "capacitive_load_unit (1, pf);\n"
    for edge in ("rise", "fall"):
        text += f"input_threshold_pct_{edge} : 50; output_threshold_pct_{edge} : 50;\n"
        text += f"slew_lower_threshold_pct_{edge} : 20; slew_upper_threshold_pct_{edge} : 80;\n"
    for name, first, second in (
        ("delay", "input_net_transition", "total_output_net_capacitance"),
        ("setup", "related_pin_transition", "constrained_pin_transition"),
    ):
        text += f"lu_table_template ({name}) {{ variable_1 : {first}; variable_2 : {second};\n"
        text += f"{axes} }}\n"
    for name, function in _GATES.items():
        inputs = re.findall("[AB]", function)
        sense = "timing_sense : " + ("negative_unate" if "!" in function else "positive_unate")
        text += f"cell ({name}) {{ area : {1 + len(inputs)};\n{''.join(map(pin, inputs))}"
        text += f'pin (Y) {{ direction : output; function : "{function}";\n'
        text += "".join(arc(each, sense, 0.1) for each in inputs) + "} }\n"
    setup = tables(["rise_constraint", "fall_constraint"], "setup", 0.2)
    text += 'cell (DFF) { area : 10; ff (S, SN) { next_state : "D"; clocked_on : "C"; }\n'
    text += pin("C", "clock : true;")
    text += pin("D", f'timing () {{ related_pin : "C"; timing_type : setup_rising;\n{setup}}}')
    text += 'pin (Q) { direction : output; function : "S";\n'
    return text + arc("C", "timing_type : rising_edge", 0.3) + "} }\n}\n"
