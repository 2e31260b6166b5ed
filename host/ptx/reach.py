"""What a kernel can reach in its module."""

from ._syntax import Function, Instruction, Module, Name, Variable, layout


def reachable_functions(module: Module, kernel: str) -> list[Function]:
    """The kernel, and then each device function that it may call, directly or by address."""
    names = reachable_names(module, module.function[kernel])
    called = (f for f in module.functions if f.name in names and not f.kernel)
    return [module.function[kernel], *called]


def reachable_variables(module: Module, kernel: str) -> list[Variable]:
    """Those of the module's own that the kernel may name, or reach through an initializer."""
    names = reachable_names(module, module.function[kernel])
    return [variable for variable in module.variables if variable.name in names]


def launchable_kernels(module: Module) -> list[str]:
    """The kernels whose addresses are taken, and which a thread can therefore launch."""
    values = (value for variable in module.variables for value in variable.initializer or ())
    names = {value.text for value in values if isinstance(value, Name)}
    names.update(name for f in module.functions for one in f.instructions() for name in one.uses())
    return [kernel.name for kernel in module.kernels if kernel.name in names]


def static_shared_bytes(module: Module, kernel: str) -> int:
    """The shared memory that a block takes before any that its launch asks for."""
    variables = reachable_variables(module, kernel)
    variables += (v for function in reachable_functions(module, kernel) for v in function.variables)
    return layout(variable for variable in variables if variable.space == "shared")[1]


def reachable_names(module: Module, kernel: Function) -> set[str]:
    """All that a kernel mentions, and so on through initializers and device functions.

    A kernel that it launches is among them, but is not entered.
    """
    tables = {variable.name: variable.initializer or () for variable in module.variables}
    names = {name for step in kernel.instructions() for name in mentions(step)}
    fresh = list(names)
    while fresh:
        name = fresh.pop()
        found = {value.text for value in tables.get(name, ()) if isinstance(value, Name)}
        if (function := module.function.get(name)) and not function.kernel:
            found.update(used for step in function.instructions() for used in mentions(step))
        fresh += found - names
        names |= found
    return names


def mentions(step: Instruction) -> list[str]:
    """All of an instruction's names, less their components."""
    return [name.partition(".")[0] for name in (*step.defines(), *step.uses())]
